// The hook protocol that Claude Code began and Codex follows, and how their tools relate to the built-in ones.
import type { BuiltinName } from "../tools/builtin-tools.ts";

export type Fields = Record<string, unknown>;

/** What a host writes to a hook's stdin. */
export interface Payload {
  session_id: string;
  cwd: string;
  hook_event_name: string;
  permission_mode?: string;
  /** Set inside a subagent. */
  agent_id?: string;
  prompt?: string;
  tool_name?: string;
  tool_input?: Fields;
  tool_use_id?: string;
  tool_response?: unknown;
  /** In place of `tool_response` when the tool failed. */
  error?: string;
  /** True if the turn is going on because a stop hook asked for it. */
  stop_hook_active?: boolean;
  last_assistant_message?: string | null;
}

/** A host's tool call, put into `ab`'s terms. */
export interface TranslatedCall {
  tool: string;
  input: Fields;
}

export interface NativeTool {
  /** The built-in tool of `ab` that it amounts to. */
  tool: BuiltinName;
  /** From each of that tool's fields to the host's name for it. */
  fields?: Record<string, string>;
  /** For a tool whose input is more than a renaming. A hook cannot rewrite such a call. */
  calls?(input: Fields): TranslatedCall[];
  /** The text of a response, where it is not plain text or content blocks. */
  text?(response: Fields): unknown;
  /** The response with other text, where the host would show a hook's reason beside the original. */
  replace?(response: Fields, text: string): unknown;
}

export function renamed(input: Fields, pairs: [to: string, from: string][]): Fields {
  return Object.fromEntries(pairs.flatMap(([to, from]) => (input[from] == null ? [] : [[to, input[from]]])));
}

export function translate(native: NativeTool, input: Fields): TranslatedCall[] {
  return (
    native.calls?.(input) ?? [
      { tool: native.tool, input: renamed(input, Object.entries(native.fields ?? {})) },
    ]
  );
}

export function textOfResponse(native: NativeTool | undefined, response: unknown): string {
  if (typeof response === "string") return response;
  const text = native?.text?.(Object(response));
  if (typeof text === "string") return text;
  const blocks = Array.isArray(response) ? response : Object(response).content;
  if (!Array.isArray(blocks) || !blocks.every((block) => block?.type)) return JSON.stringify(response);
  return blocks.flatMap((block) => block.text ?? []).join("\n");
}
