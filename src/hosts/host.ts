// How to read what a host sends, and how to answer it. All speak one hook protocol, and this says where they differ.

import type { Environment } from "../system/environment.ts";
import type { ToolResult } from "../wire/content.ts";
import type { Risk } from "../wire/events.ts";
import type { HookName, HostName } from "../wire/hooks.ts";
import type { Fields, NativeTool } from "../wire/hosts/native.ts";
import type { BuiltinName } from "../wire/tools/builtin-tools.ts";
import type { RunFacts } from "./run-facts.ts";

/** What a host says of an MCP request, beside its arguments. */
export interface RequestFacts {
  /** The project's folder, as a path or a file URL. */
  cwd?: string;
  /** The session that the host's hooks name. */
  sessionId?: string;
  /** The host's own ids, for the dev trace. */
  trace?: { requestId?: unknown; conversationId?: unknown; sessionId?: unknown };
}

/** A tool that does the work of these built-in ones, in a way that their rules' patterns cannot be matched against. */
export interface KindredTool {
  reaches: BuiltinName[];
  risk: Risk;
  /** What it does. */
  reason: string;
}

export interface Host {
  name: HostName;
  title: string;
  /** The npm package that installs it. */
  package: string;
  /** The version whose tools are classified here. */
  tested: string;
  /** From its events to a bundle's hooks. */
  events: Record<string, HookName>;
  /** Those of them where a hook can deny a call, but neither change it nor have it asked about. */
  denyOnly: string[];
  /** The kinds of start at which the model lacks what hooks told it before. Without this, all. */
  freshStarts?: string;
  /** The first tool listed for a built-in is the usual one. */
  tools: Record<string, NativeTool>;
  kindred: Record<string, KindredTool>;
  /** Its tools that are no action, and so need no approval. */
  harmless: string[];
  /** The subagent that a call starts if it names none. */
  defaultAgent: string;
  /** Whether a call hands work to something that the plugin's hooks do not reach. */
  leavesSession?(tool: string, input: Fields): boolean;
  /** The input of a `grep` call, changed to skip these paths, which start from the folder that it searches. */
  skipInSearch?(input: Fields, paths: string[]): Fields;
  /** The paths that it would read for the model because a prompt names them. */
  mentions?(prompt: string): string[];
  /** Matches the part of a path that leads from a repository into a copy of it that the host has made. */
  worktree?: RegExp;
  /** The start of the names that it gives to the tools of a plugin's MCP server. */
  mcpPrefix(plugin: string, server: string): string;
  /** The name under which a plugin offers a server of mcp.json, or without one the bundle's own tools and memory. */
  serverName(plugin: string, server?: string): string;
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
  /** Whether its commands run in a sandbox on every machine. Otherwise each run says whether they do. */
  alwaysSandboxed: boolean;
  /** Where no hook can make it ask: whether it asks about this tool anyway, given how `ab` started it. */
  asksAnyway?(tool: string, isStrict: boolean, run: RunFacts): boolean;
  /** Whether a hook can make it ask the user, or spare the question, before a tool runs. */
  hookDecides: boolean;
  /** Whether a deny after a tool has run takes the result's place by itself. */
  denyReplaces: boolean;
  /** The most text that one hook can give the model. */
  maxContext: number;
}
