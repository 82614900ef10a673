import type { Owner, Workspace } from "../sandbox/types.ts";
import type { Message, ToolResult, ToolSpec } from "../wire/content.ts";
import type { Answer, AskSecret, FileChange, Progress, Risk, ToolQuestion } from "../wire/events.ts";
import type { SentFile } from "../wire/files.ts";
import type { TraceContext } from "../wire/serving/trace.ts";

export interface ToolContext extends Owner {
  callId: string;
  workspace: Workspace;
  signal: AbortSignal;
  trace?: TraceContext;
  progress(progress: Progress): void;
  /** Tells the user of a file that is ready to download. Absent outside a conversation. */
  onSent?(file: SentFile, location: string): void;
  /** Asks whoever runs the root session. Undefined when nobody can or does answer. */
  ask(question: ToolQuestion): Promise<Answer | undefined>;
  /** Absent unless the user alone sees the turn, in a client that can take a secret. */
  askSecret?: AskSecret;
  /** Gives a subagent's answer. Absent outside a conversation. */
  delegate?(subagent: string, prompt: string): Promise<string>;
  /** What the calling model has been shown. Undefined if no model is there to act on what a call answers. */
  conversation?(): Message[] | undefined;
  /** The change that someone was shown, and approved. */
  approved?: FileChange;
}

/** What approval needs to know about one call. */
export interface Assessment {
  /** `none` is for what is no action, such as reading a skill: only a deny rule stops it. */
  risk: Risk | "none";
  reason?: string;
  /** What a rule's pattern is matched against, such as each command of a shell line. All are checked. */
  subjects?: string[];
  /** Other spellings of the subjects, such as `rm x` for `/bin/rm x`. They can stop a call but never allow one. */
  aliases?: string[];
  /** True if the subjects may not be all that the call does. No wildcard allows such a call. */
  opaque?: boolean;
  /** The tool's name as a rule's author would write it, if it had to be changed for the model. */
  fullName?: string;
  change?: FileChange;
  /** The real paths of all the files that it may change, if they are known. */
  writes?: string[];
  /** Whether this call changes nothing, for a tool whose calls differ in that. */
  readOnly?: boolean;
  /** Throws if the call is bound to fail, so that nobody is asked about it in vain. */
  precheck?(): void;
}

/** Built-in, bundle and MCP tools alike. The input has been checked against `input`; a throw fails the call. */
export interface Tool<Input = unknown> extends ToolSpec {
  /** `builtin`, `bundle` or an MCP server's name, and the tool's own name there. */
  origin: { server: string; name: string };
  /** True if it changes nothing, so that it may run beside other calls. */
  parallel?: boolean;
  /** True if it starts subagents, which only the main agent can. */
  delegates?: boolean;
  /** True if a call could use a login or secret that is the calling user's own. */
  isPersonal?(context: ToolContext): Promise<boolean>;
  /** True if it checks patterns and formats itself, in its own language's way: Python's `\w` matches "é". */
  checksText?: boolean;
  /** Takes the place of the check against `input`. Gives what is wrong, if anything. */
  check?(input: unknown, context: ToolContext): Promise<string | undefined>;
  assess(input: Input, context: ToolContext): Assessment | Promise<Assessment>;
  run(input: Input, context: ToolContext): Promise<ToolResult>;
}
