// Runs one hook's command: on this machine, as Claude Code does, or in a conversation's sandbox.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../../sandbox/types.ts";
import { signalGroup, spawnChild } from "../../system/children.ts";
import { newId } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import { shellWord } from "../../wire/text.ts";

const MAX_OUTPUT = 4 * 1024 * 1024;
/** How long output is read after a hook has exited. A daemon that it started may hold the pipes for ever. */
const LINGER_MS = 1000;

export interface Invocation {
  argv: string[];
  cwd: string;
  stdin: string;
  variables: Record<string, string>;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface Exit {
  /** Absent if it was stopped. */
  code?: number;
  stdout: string;
  stderr: string;
}

/** Gives what to call with each piece of an output, and then all that was kept. */
function collector(): { add(text: string): void; text(): string } {
  let kept = "";
  return {
    add(text) {
      if (kept.length < MAX_OUTPUT) kept += text;
    },
    text: () => kept,
  };
}

async function readAll(
  stream: ReadableStream<Uint8Array<ArrayBuffer>>,
  signal: AbortSignal,
): Promise<string> {
  const output = collector();
  const sink = new WritableStream({ write: output.add });
  try {
    await stream.pipeThrough(new TextDecoderStream()).pipeTo(sink, { signal });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return output.text();
}

export async function runOnHost(invocation: Invocation, env: Record<string, string>): Promise<Exit> {
  const { argv, cwd, stdin, variables, timeoutMs, signal } = invocation;
  signal?.throwIfAborted();
  const child = spawnChild(argv, {
    cwd,
    env: { ...env, ...variables },
    stdio: [new Blob([stdin]), "pipe", "pipe"],
  });
  const stopped = Promise.withResolvers<Exit>();
  const stop = (): void => {
    signalGroup(child.pid, "SIGKILL");
    stopped.resolve({ stdout: "", stderr: "" });
  };
  const deadline = setTimeout(stop, timeoutMs);
  signal?.addEventListener("abort", stop);
  const reading = new AbortController();
  const ended = Promise.all([
    child.exited.finally(() => setTimeout(() => reading.abort(), LINGER_MS).unref()),
    readAll(child.stdout, reading.signal),
    readAll(child.stderr, reading.signal),
  ]);
  try {
    return await Promise.race([
      ended.then(([code, stdout, stderr]) => ({ code, stdout, stderr })),
      stopped.promise,
    ]);
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener("abort", stop);
  }
}

/** A command there has no input and one output. So it reads a file in `folder`, and a mark precedes its errors. */
export async function runInSandbox(
  invocation: Invocation,
  workspace: Workspace,
  folder: string,
): Promise<Exit> {
  const { argv, stdin, variables, timeoutMs, signal = new AbortController().signal } = invocation;
  const mark = newId("hook");
  const input = join(folder, `${mark}.json`);
  const words = ["env", ...Object.entries(variables).map((pair) => pair.join("=")), ...argv].map(shellWord);
  const line = [
    `mkdir -p ${shellWord(variables.CLAUDE_PLUGIN_DATA ?? ".")} && errors=$(mktemp) || exit`,
    `${words.join(" ")} <${shellWord(input)} 2>"$errors"`,
    `code=$?; printf ${mark}; cat "$errors"; rm -f "$errors"; exit $code`,
  ].join("\n");
  const output = collector();
  writePrivateFile(input, stdin);
  try {
    const { code, notes } = await workspace.run(line, { timeoutMs, signal, onOutput: output.add });
    const [stdout = "", stderr] = output.text().split(mark);
    if (code === undefined || stderr !== undefined) return { code, stdout, stderr: stderr ?? "" };
    throw new Failure("HOOK_FAILED", ["it gave no whole answer in the sandbox", ...notes].join(". "));
  } finally {
    rmSync(input, { force: true });
  }
}
