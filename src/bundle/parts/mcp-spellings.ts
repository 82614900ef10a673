// How other programs write an MCP entry, put into the one spelling that is checked.
import { isRecord, mapTexts } from "../../wire/json.ts";
import type { Table } from "../read/config.ts";

/** From OpenCode, Goose, Codex, Windsurf and others. */
const KEYS = new Map([
  ["environment", "env"],
  ["envs", "env"],
  ["uri", "url"],
  ["http_headers", "headers"],
  ["workingDirectory", "cwd"],
  ["working_directory", "cwd"],
]);

const TEXTS: [RegExp, string][] = [
  [/(?<!\$)\{env:(\w+)\}/g, "$${$1}"],
  [/^~(?=\/|$)|\$\{userHome\}/g, "$${HOME}"],
  [/\$\{(\/|pathSeparator)\}/g, "/"],
];

/** The program and its arguments, if they are written in another way than as a word and a list. */
function commandLine({ command, args = [] }: Table): unknown[] | undefined {
  if (!Array.isArray(args)) return undefined;
  if (Array.isArray(command)) return [...command, ...args];
  if (typeof command !== "string") return undefined;
  // On Windows, `npx` starts only through `cmd`.
  const isWrapped = /^cmd(\.exe)?$/.test(command) && args[0] === "/c" && process.platform !== "win32";
  if (isWrapped) return args.slice(1);
  const isPlainLine = args.length === 0 && /^[\w.-]+( +[^\s"'|&;<>]+)+$/.test(command);
  return isPlainLine ? command.split(/ +/) : undefined;
}

export function respell(written: Table): Table {
  const pairs = Object.entries(written).filter(([, value]) => value !== null);
  const renamed = (key: string): string => {
    const ours = KEYS.get(key);
    return ours && !(ours in written) ? ours : key;
  };
  let entry: Table = Object.fromEntries(pairs.map(([key, value]) => [renamed(key), value]));
  // Zed nests the command, and Continue the whole transport.
  if (isRecord(entry.command)) {
    const { path, ...rest } = entry.command;
    entry = { ...entry, ...rest, command: path };
  }
  if (isRecord(entry.transport)) {
    const { transport, ...rest } = entry;
    entry = { ...rest, ...transport };
  }
  if (entry.type === "local") entry.type = "stdio";
  if (entry.type === "remote") delete entry.type;
  const [command, ...args] = commandLine(entry) ?? [];
  const whole = command === undefined ? entry : { ...entry, command, args };
  return mapTexts(whole, (text) => TEXTS.reduce((done, [from, to]) => done.replace(from, to), text));
}
