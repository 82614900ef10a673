// What every layer may know of a built-in tool. Its schema and its code are in its own file, under `defineBuiltin`.
import type { Risk } from "../events.ts";
import { isRecord } from "../json.ts";

export interface BuiltinRecord {
  /** How a front end shows its calls, in the Agent Client Protocol's words. */
  kind: "read" | "edit" | "search" | "execute" | "fetch" | "think" | "other";
  /** The argument that says most about a call. */
  subject: string;
  /** Of an ordinary call. The tool's `assess` may find that a call has another. */
  risk: Risk | "none";
  /** What the pattern in a rule such as `read(src/*)` stands for. Without this, its rules take none. */
  pattern?: "path" | "command" | "text";
  /** What its result holds, for a recording to compare. Without this, only its outcome is compared. */
  result?: "lines" | "matches" | "passages" | "skill" | "confirmation" | "answer";
  /** It gives out what a file holds, so the rules on `read`'s paths stop it too. */
  reveals?: true;
  /** It works on the agent's memories. */
  memory?: true;
  /** A host has nothing like it, so a plugin offers it beside the bundle's own tools. */
  carried?: true;
  /** It comes whenever it is needed, whether or not the manifest lists it. */
  implied?: true;
  /** A bundle may have a tool of this name, which then takes its place. */
  yields?: true;
  /** A compaction keeps the subject of its last call. */
  lasting?: true;
}

const RECORDS = {
  read: { kind: "read", subject: "path", risk: "low", pattern: "path", result: "lines" },
  write: { kind: "edit", subject: "path", risk: "medium", pattern: "path", result: "confirmation" },
  edit: { kind: "edit", subject: "path", risk: "medium", pattern: "path", result: "confirmation" },
  glob: { kind: "search", subject: "pattern", risk: "low", pattern: "path", result: "matches" },
  grep: {
    kind: "search",
    subject: "pattern",
    risk: "low",
    pattern: "path",
    result: "matches",
    reveals: true,
  },
  bash: { kind: "execute", subject: "command", risk: "medium", pattern: "command" },
  fetch: { kind: "fetch", subject: "url", risk: "high", pattern: "text" },
  send_file: {
    kind: "read",
    subject: "path",
    risk: "low",
    pattern: "path",
    result: "confirmation",
    reveals: true,
    yields: true,
  },
  skill: { kind: "read", subject: "name", risk: "none", pattern: "text", result: "skill" },
  search_knowledge: {
    kind: "search",
    subject: "query",
    risk: "none",
    result: "passages",
    yields: true,
    carried: true,
  },
  remember: { kind: "other", subject: "content", risk: "medium", memory: true, carried: true },
  recall: { kind: "search", subject: "query", risk: "low", memory: true, carried: true },
  forget: { kind: "other", subject: "id", risk: "medium", memory: true, carried: true },
  ask: { kind: "other", subject: "question", risk: "none", result: "answer" },
  todo: { kind: "think", subject: "list", risk: "none", yields: true, lasting: true },
  task: { kind: "think", subject: "agent", risk: "low", pattern: "text", result: "answer" },
  search_catalogue: { kind: "search", subject: "query", risk: "none", implied: true },
} satisfies Record<string, BuiltinRecord>;

export type BuiltinName = keyof typeof RECORDS;

export const BUILTIN_NAMES = Object.keys(RECORDS) as BuiltinName[];

export function builtinOf(tool: BuiltinName): BuiltinRecord;
export function builtinOf(tool: string): BuiltinRecord | undefined;
export function builtinOf(tool: string): BuiltinRecord | undefined {
  return Object.hasOwn(RECORDS, tool) ? RECORDS[tool as BuiltinName] : undefined;
}

/** What a call is about, for its title. Undefined for a tool that is not built in. */
export function subjectOf(tool: string, args: unknown): { field: string; text: string } | undefined {
  const field = builtinOf(tool)?.subject;
  const text = field && isRecord(args) ? args[field] : undefined;
  return field && typeof text === "string" ? { field, text } : undefined;
}
