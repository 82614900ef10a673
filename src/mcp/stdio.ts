// A server's process. The SDK's own stdio transport would leave grandchildren behind and lose banners.

import { existsSync } from "node:fs";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { mebibytes } from "../bundle/limits.ts";
import { spawnChild, stopGroup } from "../system/children.ts";
import { readLines } from "../system/streams.ts";
import { within } from "../system/waiting.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { tryParse } from "../wire/json.ts";
import { clip } from "../wire/text.ts";
import type { StdioLaunch } from "./launch.ts";
import type { Output } from "./types.ts";

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
const MAX_LOG_LINE = 2000;
const TAIL_LINES = 12;

/** How long a server has to exit by itself once its input is closed, and its pipes to drain once it has. */
const PATIENCE_MS = 500;

export interface ServerProcess {
  /** Resolves with how it ended, such as "exited with status 1". */
  readonly exited: Promise<string>;
  /** The last lines that it printed. */
  tail(): string[];
  /** Closing a transport leaves the process running, so that a second handshake can follow a refused one. */
  transport(): Transport;
  stop(): Promise<void>;
}

function parseMessage(line: string): JSONRPCMessage | undefined {
  const message = tryParse(line) as JSONRPCMessage | undefined;
  return message?.jsonrpc === "2.0" ? message : undefined;
}

function spawnServer({ command, args, cwd, env }: StdioLaunch): Bun.Subprocess<"pipe", "pipe", "pipe"> {
  if (!existsSync(cwd)) throw new Failure("MCP_FAILED", `its folder ${cwd} does not exist`);
  try {
    return spawnChild([command, ...args], { cwd, env, stdin: "pipe", stdout: "pipe", stderr: "pipe" });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const hint = command.includes(" ")
      ? 'Only the program belongs in "command"; its arguments go in "args".'
      : 'Install it, or give its full path in "command".';
    throw new Failure("MCP_FAILED", `the command "${command}" was not found`, { hint });
  }
}

/** `rewrite` gets each line of its output before that is parsed. */
export function startProcess(
  launch: StdioLaunch,
  onOutput: (line: string, from: Output) => void,
  rewrite: (line: string) => string = String,
): ServerProcess {
  const child = spawnServer(launch);
  const tail: string[] = [];
  let current: Transport | undefined;
  let fault: string | undefined;
  let stopping: Promise<void> | undefined;

  function print(line: string, from: Output): void {
    const text = clip(launch.mask(line.trimEnd()), MAX_LOG_LINE);
    if (!text) return;
    if (tail.push(text) > TAIL_LINES) tail.shift();
    onOutput(text, from);
  }

  async function readMessages(): Promise<void> {
    for await (const { text, isWhole } of readLines(child.stdout, MAX_MESSAGE_BYTES)) {
      if (!isWhole) {
        fault = `sent a message over ${mebibytes(MAX_MESSAGE_BYTES)}`;
        void stop();
        continue;
      }
      const message = parseMessage(rewrite(text));
      if (message) current?.onmessage?.(message);
      else print(text, "stdout");
    }
  }

  async function readLog(): Promise<void> {
    for await (const { text } of readLines(child.stderr, 32 * MAX_LOG_LINE)) print(text, "stderr");
  }

  const drained = Promise.all([readMessages(), readLog()]).catch((error) => {
    fault = `could not be read: ${describeError(error)}`;
    return stop();
  });

  const exited = child.exited.then(async (status) => {
    await within(PATIENCE_MS, drained);
    return fault ?? (child.signalCode ? `was ended by ${child.signalCode}` : `exited with status ${status}`);
  });

  /** A write fails only when the process has gone, which `exited` reports better. */
  async function write(operation: () => unknown): Promise<void> {
    await Promise.try(operation).catch(() => undefined);
  }

  function stop(): Promise<void> {
    stopping ??= (async () => {
      void write(() => child.stdin.end());
      await within(PATIENCE_MS, child.exited);
      if (child.exitCode === null && child.signalCode === null) await stopGroup(child.pid, child.exited);
    })();
    return stopping;
  }

  function transport(): Transport {
    const self: Transport = {
      async start() {
        current = self;
      },
      send: (message) =>
        write(() => Promise.all([child.stdin.write(`${JSON.stringify(message)}\n`), child.stdin.flush()])),
      async close() {
        if (current === self) current = undefined;
        self.onclose?.();
      },
    };
    return self;
  }

  return { exited, tail: () => [...tail], transport, stop };
}
