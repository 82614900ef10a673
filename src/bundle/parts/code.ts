// Finds the files of tools/ and hooks/ and checks that they parse. Nothing here runs them.

import { HOOK_EVENTS, type HookName } from "../../wire/hooks.ts";
import { nearest } from "../../wire/text.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { CALL_FOUND_TOOL } from "../../wire/tools/found-tools.ts";
import { BUNDLE_FILES, COMMAND_HOOKS } from "../files.ts";
import type { Entry, Reader } from "../read/reader.ts";
import type { HookFile, ToolFile } from "../types.ts";

const { TOOLS_DIR, HOOKS_DIR } = BUNDLE_FILES;

const EXTENSION = /\.m?[jt]s$/;
/** What lives beside code: helpers, types, tests, packages, notes and data. */
const COMPANION = /^[_.]|\.(d|test|spec)\.\w+$|^node_modules$|\.(md|txt|lock)$|\.json$/;

/** What other tools call the events. */
const EVENT_ALIASES: Record<string, HookName> = {
  PreToolUse: "tool/before",
  PostToolUse: "tool/after",
  UserPromptSubmit: "prompt/submit",
  PreCompact: "compact/before",
  "before-tool": "tool/before",
  "after-tool": "tool/after",
};

export function readTools(reader: Reader): ToolFile[] {
  const tools = new Map<string, ToolFile>();
  for (const entry of entriesOf(reader, TOOLS_DIR)) {
    const { file } = entry;
    if (!EXTENSION.test(file)) {
      if (entry.type !== "folder") reportUnused(reader, file, "a tool is tools/<name>.ts");
      continue;
    }
    const name = file.slice(TOOLS_DIR.length + 1).replace(EXTENSION, "");
    const isBuiltIn = (builtinOf(name) && !builtinOf(name)?.yields) || name === CALL_FOUND_TOOL.name;
    const rival = isBuiltIn ? "a built-in tool" : tools.get(name)?.file;
    if (!/^(?!mcp__)[\w-]{1,64}$/.test(name)) {
      const hint = 'use at most 64 ASCII letters, digits, "_" and "-", and do not start with "mcp__"';
      reader.report("invalid-name", { file }, `models cannot call a tool named "${name}"`, hint);
    } else if (rival) {
      reader.report("duplicate-name", { file }, `${rival} is named "${name}" too`, "rename this file");
    } else tools.set(name, { name, file });
    checkModule(reader, entry, "export default { description, input, run }");
  }
  return [...tools.values()];
}

export function readHooks(reader: Reader): HookFile[] {
  const hooks = new Map<HookName, HookFile>();
  const entries = entriesOf(reader, HOOKS_DIR).flatMap((entry) =>
    entry.type === "folder" ? listCode(reader, entry.file) : entry,
  );
  for (const entry of entries) {
    const { file } = entry;
    if (isCommandScript(reader, file)) continue;
    const name = file.slice(HOOKS_DIR.length + 1).replace(/\.\w+$/, "");
    const event = EXTENSION.test(file) ? HOOK_EVENTS.find((known) => known === name) : undefined;
    const rival = event && hooks.get(event);
    if (!event) reportStrayHook(reader, entry, name);
    else if (rival) {
      reader.report("duplicate-name", { file }, `${rival.file} handles ${event} too`, "keep one");
    } else {
      hooks.set(event, { event, file });
      checkModule(reader, entry, "export default (event) => result");
    }
  }
  return [...hooks.values()];
}

/** A guard that never runs is worse than none, so a likely misspelling is an error. */
function reportStrayHook(reader: Reader, { file, type }: Entry, name: string): void {
  const guess = nearest(name, [...HOOK_EVENTS, ...Object.keys(EVENT_ALIASES)]);
  if (guess) {
    const hint = `did you mean "${HOOKS_DIR}/${EVENT_ALIASES[guess] ?? guess}.ts"?`;
    reader.report("misnamed-hook", { file }, "this path is not a hook's, so it would never run", hint);
  } else if (type !== "folder" && !reader.has(COMMAND_HOOKS)) {
    reportUnused(reader, file, `a hook is hooks/<event>.ts, for ${HOOK_EVENTS.join(", ")}`);
  }
}

const isCommandScript = (reader: Reader, file: string): boolean =>
  reader.text(COMMAND_HOOKS)?.includes(file) ?? false;

function reportUnused(reader: Reader, file: string, rule: string): void {
  reader.report(
    "unused-file",
    { file },
    "this file is not loaded",
    `${rule}; start a helper's name with "_"`,
  );
}

const entriesOf = (reader: Reader, folder: string): Entry[] =>
  reader.find(folder, "folder") ? listCode(reader, folder) : [];

/** Companions are followed too, so that a symlink among them that leaves the bundle is known. */
function listCode(reader: Reader, folder: string): Entry[] {
  return reader.list(folder).flatMap((listed) => {
    const isCompanion = COMPANION.test(listed.name);
    const entry = reader.follow(folder, listed, isCompanion ? "skipped-symlink" : "unreadable-file");
    return entry && !isCompanion ? [entry] : [];
  });
}

function checkModule(reader: Reader, entry: Entry, shape: string): void {
  const { file } = entry;
  const source = reader.read(entry);
  if (source === undefined) return;
  try {
    // A macro would be code that runs while it is parsed.
    const transpiler = new Bun.Transpiler({
      loader: file.endsWith("ts") ? "ts" : "js",
      macro: false as never,
    });
    if (transpiler.scan(source).exports.includes("default") || /\bmodule\.exports\b/.test(source)) return;
    const hint = `write \`${shape}\`, or start a helper's name with "_"`;
    reader.report("no-default-export", { file }, "this file has no default export", hint);
  } catch (error) {
    const { message, position } = (error instanceof AggregateError ? error.errors[0] : error) as BuildMessage;
    const place = position && position.line > 0 ? { line: position.line, column: position.column } : {};
    reader.report("syntax-error", { file, ...place }, `this code does not parse: ${message}`);
  }
}
