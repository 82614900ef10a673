// Results go to stdout, and everything else to stderr.
import { type ConsolaInstance, createConsola } from "consola/core";
import type { Log, LogLevel } from "../wire/log.ts";
import { printable } from "../wire/text.ts";

const STYLES = {
  bold: 1,
  dim: 2,
  italic: 3,
  underline: 4,
  strike: 9,
  red: 31,
  green: 32,
  yellow: 33,
  blue: 34,
  cyan: 36,
};

export type Style = keyof typeof STYLES;
export type Paint = (style: Style, text: string) => string;

/** Asks the system directly: `process.stdout` costs milliseconds to set up. */
export const isTerminal = (fd: 0 | 1 | 2): boolean => require("node:tty").isatty(fd);

export function painter(fd: 1 | 2): Paint {
  const plain = Boolean(process.env.NO_COLOR) || process.env.TERM === "dumb" || !isTerminal(fd);
  return (style, text) => (plain ? text : `\u001b[${STYLES[style]}m${text}\u001b[0m`);
}

/** A line of the result. Text from a bundle, model or tool goes through `printable` first. */
export function print(line: string): void {
  console.log(line);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** A line for the person, as it is. `console.error` would paint it red. */
export function tell(line: string, ending = "\n"): void {
  try {
    require("node:fs").writeFileSync(2, line + ending);
  } catch {
    // A log whose reader has gone must not stop the work that it describes.
  }
}

const LABELS: Record<string, [Style, string] | undefined> = {
  debug: ["dim", "debug: "],
  warn: ["yellow", "warning: "],
  error: ["red", "error: "],
} satisfies Partial<Record<LogLevel, [Style, string]>>;

let diverted: Log | undefined;

/** Sends the log elsewhere while something else, such as the chat, draws the terminal. */
export function divertLog(to: Log | undefined): void {
  diverted = to;
}

/** `consola/core` with a reporter of our own: the default one takes 8 ms to print its first line. */
const createLogger = (): ConsolaInstance =>
  createConsola({
    level: process.env.AB_DEBUG ? 4 : 3,
    throttle: 0,
    reporters: [
      {
        log({ type, args: [message] }) {
          if (diverted) return diverted(type as LogLevel, message);
          const label = LABELS[type];
          tell((label ? painter(2)(...label) : "") + printable(message));
        },
      },
    ],
  });

let consola: ConsolaInstance | undefined;

/** The log of a command that a person runs. `AB_DEBUG=1` adds what servers and bundle code print. */
export const log: Log = (level, message, context) => {
  consola ??= createLogger();
  consola[level](context?.source ? `[${context.source}] ${message}` : message);
};
