// A program in a terminal, from node-pty's addon where that is embedded and otherwise from Bun.

import { closeSync, writeSync } from "node:fs";
import { adoptGroup, spawnChild } from "../../system/children.ts";
import { nextTask, within } from "../../system/waiting.ts";
import type { TerminalSize } from "../../wire/dev/sessions.ts";

export interface TerminalOptions extends TerminalSize {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  onOutput(bytes: Uint8Array): void;
}

type Exit = { exitCode: number } | { signal: string };

export interface Terminal {
  /** Also of its process group. */
  pid: number;
  /** Settles after the last output. */
  exited: Promise<Exit>;
  write(text: string): void;
  resize(size: TerminalSize): void;
}

export type OpenTerminal = (options: TerminalOptions) => Terminal;

/** A process that left the group can hold the terminal open for ever, so its end is not waited for. */
const LAST_OUTPUT_MS = 500;
const RETRY_WRITE_MS = 5;

/** The package's own wrapper cannot read a terminal under Bun. This binding is why its version is pinned. */
interface Addon {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    cols: number,
    rows: number,
    uid: number,
    gid: number,
    utf8: boolean,
    helperPath: string,
    onExit: (code: number, signal: number) => void,
  ): { fd: number; pid: number };
  resize(fd: number, cols: number, rows: number): void;
}

/** The paths are literal so that the compiler embeds the one for its target, and a missing one is no error. */
function loadAddon(): Addon | undefined {
  try {
    if (process.platform === "linux" && process.arch === "x64") {
      return require("@lydell/node-pty-linux-x64/pty.node");
    }
    if (process.platform === "linux" && process.arch === "arm64") {
      return require("@lydell/node-pty-linux-arm64/pty.node");
    }
  } catch {
    return undefined;
  }
}

function signalName(signal: number): string {
  const { signals } = (require("node:os") as typeof import("node:os")).constants;
  return Object.entries(signals).find(([, number]) => number === signal)?.[0] ?? `${signal}`;
}

/** Bun's own writer blocks on a terminal that is full, and would stop the whole server with it. */
function inputQueue(fd: number): { write(text: string): void; close(): void } {
  const pending: Buffer[] = [];
  let retry: Timer | undefined;

  function flush(): void {
    try {
      for (let bytes = pending[0]; bytes; bytes = pending[0]) {
        const written = writeSync(fd, bytes);
        if (written === bytes.length) pending.shift();
        else pending[0] = bytes.subarray(written);
      }
    } catch (error) {
      if ((error as ErrnoException).code === "EAGAIN") retry = setTimeout(flush, RETRY_WRITE_MS);
      else pending.length = 0;
    }
  }

  return {
    write(text) {
      if (pending.push(Buffer.from(text)) === 1) flush();
    },
    close: () => clearTimeout(retry),
  };
}

/** The addon leaves a terminal open across exec, so every later child could type into it. */
function closeOnExec(fd: number): void {
  const F_SETFD = 2;
  const FD_CLOEXEC = 1;
  const { dlopen } = require("bun:ffi") as typeof import("bun:ffi");
  const libc = dlopen("libc.so.6", { fcntl: { args: ["i32", "i32", "i32"], returns: "i32" } });
  libc.symbols.fcntl(fd, F_SETFD, FD_CLOEXEC);
  libc.close();
}

export function addonTerminal(): OpenTerminal | undefined {
  const addon = loadAddon();
  if (!addon) return undefined;
  return ({ command: [file = "", ...args], cwd, env, cols, rows, onOutput }) => {
    const exit = Promise.withResolvers<Exit>();
    const pairs = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const { fd, pid } = addon.fork(file, args, pairs, cwd, cols, rows, -1, -1, true, "", (exitCode, signal) =>
      exit.resolve(signal ? { signal: signalName(signal) } : { exitCode }),
    );
    adoptGroup(pid, exit.promise);
    closeOnExec(fd);
    const reader = Bun.file(fd).stream().getReader();
    const input = inputQueue(fd);

    async function pump(): Promise<void> {
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        onOutput(next.value);
        // While a program floods the terminal every read is ready at once, and nothing else would get a turn.
        await nextTask();
      }
    }
    // A terminal ends with EIO.
    const drained = Promise.allSettled([pump()]);

    return {
      pid,
      exited: exit.promise.then(async (result) => {
        await within(LAST_OUTPUT_MS, drained);
        await Promise.allSettled([reader.cancel()]);
        input.close();
        closeSync(fd);
        return result;
      }),
      write: input.write,
      resize: (size) => addon.resize(fd, size.cols, size.rows),
    };
  };
}

export function bunTerminal(): OpenTerminal | undefined {
  if (!Bun.Terminal) return undefined;
  return ({ command, cwd, env, cols, rows, onOutput }) => {
    const drained = Promise.withResolvers<void>();
    const child = spawnChild(command, {
      cwd,
      env,
      terminal: { cols, rows, data: (_, bytes) => onOutput(bytes), exit: () => drained.resolve() },
    });
    return {
      pid: child.pid,
      exited: child.exited.then(async (exitCode) => {
        await within(LAST_OUTPUT_MS, drained.promise);
        child.terminal?.close();
        return child.signalCode ? { signal: `${child.signalCode}` } : { exitCode };
      }),
      write: (text) => void child.terminal?.write(text),
      resize: (size) => child.terminal?.resize(size.cols, size.rows),
    };
  };
}

export const findTerminal = (): OpenTerminal | undefined => addonTerminal() ?? bunTerminal();
