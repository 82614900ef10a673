// What there is to know about a host. Both speak one hook protocol, and a table says where they differ.

import type { BuiltinName } from "../wire/builtin-tools.ts";
import type { HookName, HostName } from "../wire/hooks.ts";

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
}

/** A tool call in `ab`'s terms. */
export interface Call {
  tool: string;
  input: Fields;
}

export interface NativeTool {
  /** The built-in tool of `ab` that it amounts to. */
  tool: BuiltinName;
  /** From each of that tool's fields to the host's name for it. */
  fields?: Record<string, string>;
  /** For a tool whose input is more than a renaming. A hook cannot rewrite such a call. */
  calls?(input: Fields): Call[];
  /** The text of a response, where it is not plain text or content blocks. */
  text?(response: Fields): unknown;
  /** The response with other text, where the host would show a hook's reason beside the original. */
  replace?(response: Fields, text: string): unknown;
}

export interface Host {
  name: HostName;
  title: string;
  /** The npm package that installs it. */
  package: string;
  /** From its events to a bundle's hooks. */
  events: Record<string, HookName>;
  /** The first tool listed for a built-in is the usual one. */
  tools: Record<string, NativeTool>;
  /** Its tools that are no action, and so need no approval. */
  harmless: string[];
  /** The start of the names that it gives to the tools of a plugin's MCP server. */
  mcpPrefix(plugin: string, server: string): string;
  /** The name under which a plugin offers the bundle's own tools and memory. */
  ownServer(plugin: string): string;
  /** Makes a tool's name one that the host leaves as it is. */
  mcpName(name: string): string;
  /** Whether a hook can make it ask the user, or spare the question, before a tool runs. */
  hookDecides: boolean;
  /** Whether a deny after a tool has run takes the result's place by itself. */
  denyReplaces: boolean;
  /** The most text that one hook can give the model. */
  maxContext: number;
}
