// One child that runs a bundle's code, seen from outside.

import { type VariableMasks, variableMasks } from "../bundle/variable-masks.ts";
import { signalGroup } from "../system/children.ts";
import { bundleEnvironment, type Environment } from "../system/environment.ts";
import { spawnSelf } from "../system/executable.ts";
import { maskAll } from "../system/masking.ts";
import type { Progress } from "../wire/events.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { Log, LogContext } from "../wire/log.ts";
import type { CodeReply, CodeRequest, Originals, ParentAnswer, StateRequest } from "./messages.ts";

/** How long a call may go without an answer or progress, unless its file exports a `timeout`. */
const TIMEOUT_MS = { describe: 30_000, check: 30_000, hook: 30_000, tool: 120_000 };
/** For code that honours `ctx.signal` to tidy up. */
const GRACE_MS = 250;
/** As many whole lines as fit one record, or else a piece of one. */
const LOG_RECORD = /.{1,8192}(?:\n|$)|.{1,8192}/gsu;
const NO_STATE = "only a tool has state";

export interface CodeOptions {
  /** The bundle's folder. */
  root: string;
  env: Environment;
  log: Log;
  /** Asked before a child imports a file for the first time. */
  originals?(): Originals | undefined;
}

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  /** Answers `ctx.secret`. */
  secret?(name: string): Promise<string>;
  /** Answers `ctx.state` and `ctx.sharedState`. */
  state?(request: StateRequest): Promise<unknown>;
}

export interface CodeWorker {
  readonly usable: boolean;
  /** One at a time. After a timeout or cancellation it rejects only once the code has really stopped. */
  call(request: CodeRequest, options: CallOptions): Promise<unknown>;
  stop(): Promise<unknown>;
}

/** `hooks/tool/before.ts` speaks as `hook:tool/before`. */
const sourceOf = (file: string): string => file.replace(/^(hook|tool)s\/(.*)\.\w+$/, "$1:$2");

function masked(reply: CodeReply, masks: VariableMasks): CodeReply {
  if (reply.type === "error") return { ...reply, message: masks.all(reply.message) };
  if (!masks.hasSecrets && masks.credentials.isEmpty) return reply;
  if (reply.type === "progress") return { ...reply, progress: maskAll(reply.progress, masks.secrets) };
  if (reply.type !== "result" || reply.value === undefined) return reply;
  return { ...reply, value: maskAll(reply.value, masks.secrets) };
}

/** `variables` are those that the manifest declares. */
export function startWorker(
  { root, env, log, originals }: CodeOptions,
  variables: Record<string, string>,
): CodeWorker {
  let listener: { reply(reply: CodeReply): void; exit(): void } | undefined;
  let speaker: LogContext = {};
  let usable = true;
  const imported = new Set<string>();
  /** The child may keep a secret, so it stays masked in later calls too. */
  const masks = variableMasks(Object.entries(variables));

  const child = spawnSelf(["run-code"], {
    cwd: root,
    env: { ...bundleEnvironment(env), ...variables },
    stdio: ["ignore", "pipe", "pipe"],
    serialization: "json",
    ipc: (reply: CodeReply) => listener?.reply(masked(reply, masks)),
  });
  const exited = child.exited.then(() => {
    usable = false;
    listener?.exit();
  });

  async function logOutput(output: ReadableStream<Uint8Array>): Promise<void> {
    const decoder = new TextDecoder();
    for await (const bytes of output) {
      const text = decoder.decode(bytes, { stream: true }).trimEnd();
      for (const [record] of masks.all(text).matchAll(LOG_RECORD)) log("debug", record, speaker);
    }
  }
  void logOutput(child.stdout);
  void logOutput(child.stderr);

  function stop(): Promise<unknown> {
    if (!usable) return exited;
    usable = false;
    signalGroup(child.pid, listener ? "SIGTERM" : "SIGKILL");
    const deadline = setTimeout(() => signalGroup(child.pid, "SIGKILL"), GRACE_MS);
    return exited.finally(() => clearTimeout(deadline));
  }

  /** Also when the call has ended meanwhile, so that nothing in the child waits for ever. */
  async function answer(id: number, work: Promise<unknown>): Promise<void> {
    const outcome = await work.then(
      (value) => ({ value }),
      (error) => ({ error: describeError(error) }),
    );
    if (usable) child.send({ kind: "answer", id, ...outcome } satisfies ParentAnswer);
  }

  function call(request: CodeRequest, { signal, onProgress, secret, state }: CallOptions): Promise<unknown> {
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const failure = (code: string, what: string, cause?: unknown): Failure =>
      new Failure(code, `${request.file} ${what}`, { cause });
    let timeoutMs = TIMEOUT_MS[request.kind];
    let timer: Timer | undefined;
    let stoppedFor: unknown;
    /** The time that a person takes to answer does not count. */
    let questions = 0;

    function giveUp(reason: unknown): void {
      stoppedFor ??= reason;
      void stop();
    }
    function restartTimer(): void {
      clearTimeout(timer);
      if (questions > 0) return;
      timer = setTimeout(() => giveUp(failure("CODE_TIMEOUT", `timed out after ${timeoutMs} ms`)), timeoutMs);
    }
    async function askSecret(name: string): Promise<string> {
      if (!secret) throw new Error("only a tool can ask for a secret");
      const asker = listener;
      questions++;
      const value = await secret(name).finally(() => {
        questions--;
        if (listener === asker) restartTimer();
      });
      masks.credentials.learn(`user:${name}`, value);
      return value;
    }
    const cancel = (): void => giveUp(signal?.reason);

    speaker = { source: sourceOf(request.file), sessionId: request.sessionId };
    listener = {
      reply(reply) {
        if (!usable) return;
        if (reply.type === "result") return resolve(reply.value);
        if (reply.type === "error") return reject(failure("CODE_ERROR", `failed: ${reply.message}`, reply));
        // This is no progress: a loop that waits for a value to change must still time out.
        if (reply.type === "state") return void answer(reply.id, state?.(reply) ?? Promise.reject(NO_STATE));
        if (reply.type === "timeout") timeoutMs = reply.ms;
        else if (reply.type === "secret") void answer(reply.id, askSecret(reply.name));
        else onProgress?.(reply.progress);
        restartTimer();
      },
      exit() {
        const how = child.signalCode ? `was ended by ${child.signalCode}` : `exited with ${child.exitCode}`;
        reject(stoppedFor ?? failure("CODE_EXIT", `${how} before it answered`));
      },
    };
    restartTimer();
    signal?.addEventListener("abort", cancel);
    // It may have been stopped while it waited for another to make room.
    if (usable) child.send(imported.has(request.file) ? request : { ...request, originals: originals?.() });
    else void exited.then(listener.exit);
    imported.add(request.file);
    return promise.finally(() => {
      listener = undefined;
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    });
  }

  return {
    get usable() {
      return usable;
    },
    call,
    stop,
  };
}
