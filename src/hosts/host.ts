// How to read what a host sends, and how to answer it. All speak one hook protocol, and this says where they differ.

import type { Environment } from "../system/environment.ts";
import type { BuiltinName } from "../wire/builtin-tools.ts";
import type { ToolResult } from "../wire/content.ts";
import type { HookName, HostName } from "../wire/hooks.ts";
import type { Fields, NativeTool } from "../wire/native.ts";

/** What a host says of an MCP request, beside its arguments. */
export interface RequestFacts {
  /** The project's folder, as a path or a file URL. */
  cwd?: string;
  /** The session that the host's hooks name. */
  sessionId?: string;
  /** The host's own ids, for the dev trace. */
  trace?: { requestId?: unknown; conversationId?: unknown; sessionId?: unknown };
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
  /** Whether its prefix counts towards the longest name that a tool may have. */
  countsPrefix: boolean;
  /** An MCP tool's result, as it reports that to its hooks. */
  mcpResponse(result: ToolResult): unknown;
  /** Whether it starts a plugin's MCP servers in the project's folder. */
  startsInProject: boolean;
  /** The experimental capabilities that a server must declare for `readRequest` to learn all that it can. */
  capabilities?: Record<string, Record<string, never>>;
  /** From a request's `_meta` and the server's environment. */
  readRequest(meta: Fields, env: Environment): RequestFacts;
  /** The variable that tells a hook the project's folder, if an event's `cwd` may have left it. */
  projectVariable?: string;
  /** Whether its commands run in a sandbox, to which `ab` gives the bundle's settings when it starts the host. */
  hasSandbox: boolean;
  /** Where no hook can make it ask: whether it asks about this tool anyway, given how `ab` started it. */
  asksAnyway?(tool: BuiltinName | undefined, isStrict: boolean): boolean;
  /** Whether a hook can make it ask the user, or spare the question, before a tool runs. */
  hookDecides: boolean;
  /** Whether a deny after a tool has run takes the result's place by itself. */
  denyReplaces: boolean;
  /** The most text that one hook can give the model. */
  maxContext: number;
}
