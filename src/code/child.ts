// The inside of a child that runs a bundle's code, one call at a time.

import { AsyncLocalStorage } from "node:async_hooks";
import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Place } from "../bundle/diagnostics/codes.ts";
import { isWithin } from "../bundle/files.ts";
import { LONGEST_TIMER_MS } from "../system/waiting.ts";
import type { Progress } from "../wire/events.ts";
import { describeError } from "../wire/failure.ts";
import {
  type ChildQuestion,
  type CodeReply,
  type CodeRequest,
  MAX_HOOK_MS,
  type ParentAnswer,
} from "./messages.ts";
import { declarationOf, parseInput, runTool, toolOf } from "./tool.ts";

const MAX_RESULT_LENGTH = 32 * 1024 * 1024;

interface CodeCall {
  stopping: AbortController;
  readonly isOver: boolean;
  /** Does nothing once the call is over, so that its leftovers cannot answer for the next one. */
  reply(reply: CodeReply): void;
}

function progressOf(value: string | Progress): Progress {
  if (typeof value !== "object") return { message: String(value) };
  const { completed, total, message } = value;
  return {
    ...(Number.isFinite(completed) && { completed }),
    ...(Number.isFinite(total) && { total }),
    ...(message !== undefined && { message: String(message) }),
  };
}

const unanswered = new Map<number, PromiseWithResolvers<unknown>>();
let lastQuestion = 0;

async function askParent(question: ChildQuestion, call: CodeCall): Promise<unknown> {
  if (call.isOver) throw new Error(`ctx.${question.type} was used after the call had ended`);
  const awaited = Promise.withResolvers<unknown>();
  unanswered.set(++lastQuestion, awaited);
  call.reply({ ...question, id: lastQuestion });
  return awaited.promise;
}

function takeAnswer(answer: ParentAnswer): void {
  const awaited = unanswered.get(answer.id);
  unanswered.delete(answer.id);
  if ("error" in answer) awaited?.reject(new Error(answer.error));
  else awaited?.resolve(answer.value);
}

const loaded = new Set<string>();

/** A file's top level runs in the bundle's folder, where what earlier calls left running must not write. */
async function load(root: string, { file, cwd, originals }: CodeRequest): Promise<void> {
  if (originals) (await import("./originals.ts")).importOriginals(root, originals);
  const path = join(root, file);
  try {
    if (loaded.has(path)) return;
    process.chdir(root);
    try {
      // Nothing else runs meanwhile.
      require(path);
    } catch {
      // Only `import` can load a file with a top-level `await`.
      await import(path);
    }
    loaded.add(path);
  } finally {
    if (cwd && existsSync(cwd)) process.chdir(cwd);
  }
}

async function perform(root: string, request: CodeRequest, call: CodeCall): Promise<unknown> {
  await load(root, request);
  const { default: exported, timeout } = await import(join(root, request.file));
  const isHook = request.kind === "hook" || (request.kind === "describe" && request.isHook);
  if (timeout !== undefined) {
    const limit = isHook ? MAX_HOOK_MS : LONGEST_TIMER_MS;
    if (!(Number.isInteger(timeout) && timeout > 0 && timeout <= limit)) {
      throw new Error(`"timeout" must be a number of milliseconds from 1 to ${limit}`);
    }
    if (request.kind === "tool" || request.kind === "hook") call.reply({ type: "timeout", ms: timeout });
  }

  if (isHook) {
    if (typeof exported !== "function") throw new Error("its default export must be a function");
    return request.kind === "hook" ? exported(request.event) : undefined;
  }
  const tool = toolOf(exported);
  if (request.kind === "describe") return declarationOf(tool);
  if (request.kind === "check") return (await parseInput(tool, request.input)).problem;
  return runTool(tool, request.input, {
    signal: call.stopping.signal,
    progress: (value) => call.reply({ type: "progress", progress: progressOf(value) }),
    workspace: request.cwd,
    user: request.user,
    ask: (question) => askParent(question, call),
  });
}

function resultOf(value: unknown): CodeReply {
  if (value === undefined) return { type: "result" };
  const json = JSON.stringify(value);
  if (json === undefined) throw new Error(`it returned a ${typeof value}, which is not JSON`);
  if (json.length > MAX_RESULT_LENGTH) throw new Error("it returned more than 32 MiB");
  return { type: "result", value };
}

/** Such an import works in the bundle's own folder, and in no copy of it. */
function outwardImport(root: string, error: unknown): string | undefined {
  if (!(error instanceof ResolveMessage) || !error.specifier.startsWith(".")) return undefined;
  if (isWithin(root, join(dirname(error.referrer), error.specifier))) return undefined;
  return `"${error.specifier}" lies outside the bundle, and \`ab dev\`, archives and plugins have only what is inside. Move it into the bundle.`;
}

/** The innermost of the bundle's own files that an error names. */
function placeOf(root: string, error: unknown): Place | undefined {
  const { referrer, position, stack = "" } = Object(error);
  const frames = [...`${stack}`.matchAll(/[ (](\/.*?):(\d+):\d+\)?$/gm)].map(([, file, line]) => ({
    file,
    line,
  }));
  const places = [position, { file: referrer }, ...frames].flatMap((place) => (place?.file ? place : []));
  const own = places.find(
    ({ file }) => isWithin(root, file) && !relative(root, file).includes("node_modules"),
  );
  return own && { file: relative(root, own.file), line: own.line > 0 ? Number(own.line) : undefined };
}

function errorOf(root: string, error: unknown): CodeReply {
  console.error(error);
  // Several syntax errors come as one, whose own message only counts them.
  const cause = error instanceof AggregateError ? (error.errors[0] ?? error) : error;
  const line = (cause as { position?: { line: number } } | undefined)?.position?.line;
  return {
    type: "error",
    message: outwardImport(root, cause) ?? describeError(cause) + (line ? ` (line ${line})` : ""),
    place: placeOf(root, cause),
  };
}

/** Answers the parent's requests for the bundle in the current folder, until the parent stops this process. */
export function serveCode(toParent: NonNullable<typeof process.send>): Promise<never> {
  const send = toParent.bind(process);
  // Libraries that find this function take it for their supervisor's.
  process.send = undefined;
  const root = process.cwd();
  const exit = process.exit.bind(process);
  const origin = new AsyncLocalStorage<CodeCall>();
  let current: CodeCall | undefined;

  process.on("message", (request: CodeRequest | ParentAnswer) => {
    if (request.kind === "answer") return takeAnswer(request);
    const call: CodeCall = {
      stopping: new AbortController(),
      get isOver() {
        return current !== call;
      },
      reply(reply) {
        if (call.isOver) return;
        if (reply.type === "result" || reply.type === "error") current = undefined;
        if (call.stopping.signal.aborted && !current) exit();
        send(reply);
      },
    };
    current = call;
    origin
      .run(call, () => perform(root, request, call))
      .then(resultOf)
      .catch((error) => errorOf(root, error))
      .then(call.reply);
  });

  // A callback that throws or exits fails the call that set it up, and never a later one.
  const blame = (error: unknown): void => {
    const reply = errorOf(root, error);
    origin.getStore()?.reply(reply);
  };
  process.exit = (code) => {
    const caller = origin.getStore();
    if (caller && caller !== current) throw new Error("process.exit was called after the call had ended");
    return exit(code);
  };
  process.on("uncaughtException", blame);
  process.on("unhandledRejection", blame);
  process.on("SIGTERM", () => (current ? current.stopping.abort() : exit()));
  process.on("disconnect", () => exit());
  return new Promise(() => {});
}
