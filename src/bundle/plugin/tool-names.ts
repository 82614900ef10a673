// Claude Code's tool names and permission rules, as `ab` writes them.
import { type BuiltinName, builtinOf } from "../../wire/tools/builtin-tools.ts";
import type { Kind, Place } from "../diagnostics/codes.ts";
import type { Document } from "../read/frontmatter.ts";
import type { Reader } from "../read/reader.ts";
import { parseRule } from "../rules.ts";
import { CLAUDE_TOOLS } from "./vocabulary.ts";

/** With its former names, which published plugins still use, and its tools that no hook guards. */
const BUILTINS = new Map<string, BuiltinName>([
  ...Object.entries(CLAUDE_TOOLS).map(([name, { tool }]) => [name, tool] as const),
  ["Task", "task"],
  ["MultiEdit", "edit"],
  ["NotebookRead", "read"],
  ["LS", "glob"],
  ["SlashCommand", "skill"],
  ...["TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"].map(
    (name) => [name, "todo"] as const,
  ),
]);

/** They only serve its other tools, so nothing is lost without them. */
const AUXILIARY = ["BashOutput", "KillShell", "KillBash", "TaskOutput", "TaskStop", "ToolSearch"];

/** Those that run a shell of another kind, or in another way: allowing one must not allow `bash`. */
const OTHER_SHELLS = ["PowerShell", "Monitor"];

/** A command may quote such a path, whether or not its rule does. */
const OWN_FILE = /"?(\$\{CLAUDE_\w+\}[\w./@-]*)(?![\w./@*-])"?/g;

/** Any other name stays as it is. */
export function ownToolName(name: string, plugin?: string): string {
  return BUILTINS.get(name) ?? (plugin ? name.replace(`mcp__plugin_${plugin}_`, "mcp__") : name);
}

/** A matcher may still say `Task`, which Claude Code now calls `Agent`. */
export const formerName = (name: string): string => (name === "Agent" ? "Task" : name);

/** Undefined for a built-in tool that Claude Code does not have. */
export const usualName = (tool: string): string | undefined =>
  [...BUILTINS].find(([, own]) => own === tool)?.[0];

/** A path there is a line of a .gitignore: a bare name matches at any depth, and a folder stands for all that it holds. */
function pathPatterns(pattern: string): string[] {
  const name = pattern.replace(/(?<=[^/])\/$/, "");
  const path = name.startsWith("//") ? name.slice(1) : name.replace(/^\.?\//, "").replace(/^~\//, "*/");
  const places = name.includes("/") ? [path.replaceAll("**/", ""), path] : [path, `*/${path}`];
  const paths = name.endsWith("*") ? places : places.flatMap((place) => [place, `${place}/*`]);
  return [...new Set(paths.map((each) => each.replaceAll("**", "*")))];
}

/** How each tool's pattern is spelt here. */
function patternsOf(tool: string, pattern: string, plugin?: string): string[] {
  if (tool === "fetch") {
    const host = pattern.replace(/^domain:/, "");
    return ["http", "https"].flatMap((scheme) => [`${scheme}://${host}`, `${scheme}://${host}/*`]);
  }
  if (tool === "task" || tool === "skill") return [pattern.replace(`${plugin}:`, "")];
  if (tool === "bash") return [...new Set(["$1", '"$1"'].map((form) => pattern.replace(OWN_FILE, form)))];
  return pathPatterns(pattern);
}

/** The rules that together mean the same. Undefined if there are none. */
export function ownRules(written: string, plugin?: string): string[] | undefined {
  const [, name = "", pattern] = /^([^(]*)(?:\((.*)\))?$/s.exec(written.trim()) ?? [];
  if (AUXILIARY.includes(name) || OTHER_SHELLS.includes(name)) return [];
  const own = ownToolName(name, plugin);
  if (/^[A-Z]/.test(own)) return undefined;
  // Here these would be plain characters, and the rule would cover nothing.
  if (builtinOf(own)?.pattern === "path" && /[?[]|^!/.test(pattern ?? "")) return undefined;
  // A server's name alone stands for all of its tools.
  const tool = /^mcp__(?!.*(__|\*))/.test(own) ? `${own}__*` : own;
  const rules = pattern ? patternsOf(tool, pattern, plugin).map((each) => `${tool}(${each})`) : [tool];
  return rules.every((rule) => "tool" in parseRule(rule)) ? rules : undefined;
}

/** A YAML list, or entries separated by commas or spaces. Undefined if it is neither, which has been reported. */
export function listField(
  reader: Reader,
  { fields, at }: Document,
  key: string,
  ifWrong: Kind = "suspect-value",
): string[] | undefined {
  const value = fields[key] ?? [];
  const entries: unknown = typeof value === "string" ? (value.match(/[^\s,(]+(\([^)]*\))?/g) ?? []) : value;
  if (Array.isArray(entries) && entries.every((entry) => typeof entry === "string")) return entries;
  reader.report(ifWrong, at(key), `"${key}" must be a list of names`);
  return undefined;
}

export function reportLostTools(reader: Reader, place: Place, names: string[]): void {
  if (names.length === 0) return;
  reader.report("not-carried-over", place, `ab has nothing that stands for ${names.join(", ")}`);
}
