// A tool call in the words that a hook for Claude Code expects.
import { resolve } from "node:path";
import { usualName } from "../../bundle/plugin/tool-names.ts";
import { CLAUDE_TOOLS } from "../../bundle/plugin/vocabulary.ts";
import { Failure } from "../../wire/failure.ts";
import { type Fields, renamed } from "../../wire/hosts/native.ts";

export interface Setting {
  cwd: string;
  plugin?: string;
}

export interface NativeCall {
  name: string;
  input: Fields;
}

const fieldsOf = (name: string): [own: string, native: string][] =>
  Object.entries(CLAUDE_TOOLS[name]?.fields ?? {});

/** Claude Code's Edit makes one change, so a hook that checks its text gets that of all of them together. */
function joinedEdits(args: Fields): Fields {
  if (!Array.isArray(args.edits)) return {};
  const changes: Fields[] = [args, ...args.edits].map(Object);
  const joined = (field: string): string => changes.flatMap((change) => change[field] ?? []).join("\n");
  return { old: joined("old"), new: joined("new") };
}

/** Claude Code's paths are absolute, and its names have the plugin's in them. */
export function nativeCall(tool: string, args: unknown, { cwd, plugin }: Setting): NativeCall {
  const name = usualName(tool) ?? (plugin ? tool.replace(/^mcp__/, `mcp__plugin_${plugin}_`) : tool);
  const own: Fields = { ...Object(args) };
  const fields = fieldsOf(name);
  if (fields.length === 0) return { name, input: own };
  if (tool === "edit") Object.assign(own, joinedEdits(own));
  if (typeof own.path === "string") own.path = resolve(cwd, own.path);
  if (plugin && tool === "skill") own.name = `${plugin}:${own.name}`;
  if (plugin && tool === "task" && own.agent !== "general-purpose") own.agent = `${plugin}:${own.agent}`;
  return {
    name,
    input: renamed(
      own,
      fields.map(([field, native]) => [native, field]),
    ),
  };
}

/** `args` with what a hook has changed in the native call. */
export function ownInput(call: NativeCall, updated: Fields, args: unknown, { plugin }: Setting): Fields {
  const fields = fieldsOf(call.name);
  if (fields.length === 0) return updated;
  const changed = renamed(
    updated,
    fields.filter(([, native]) => updated[native] !== call.input[native]),
  );
  if (Object(args).edits && ("old" in changed || "new" in changed)) {
    throw new Failure(
      "HOOK_REWRITE",
      "a hook cannot change the text of several edits. Make them one at a time",
    );
  }
  for (const field of ["name", "agent"].filter((each) => each in changed)) {
    changed[field] = String(changed[field]).replace(`${plugin}:`, "");
  }
  return { ...Object(args), ...changed };
}

export function nativeResponse({ name, input }: NativeCall, text: string): unknown {
  if (name.startsWith("mcp__")) return [{ type: "text", text }];
  const filePath = input.file_path;
  if (name === "Bash") return { stdout: text, stderr: "", interrupted: false, isImage: false };
  if (name === "Glob") return { filenames: text.split("\n") };
  if (name === "Write" || name === "Edit") return { filePath, success: true };
  return CLAUDE_TOOLS[name]?.replace?.(name === "Read" ? { file: { filePath } } : {}, text) ?? text;
}
