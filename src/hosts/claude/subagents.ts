// A bundle's subagents as Claude Code's agents.

import { matchesTool } from "../../bundle/rules.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { serverPrefixes } from "../../tools/mcp/names.ts";
import { BUILTIN_NAMES, builtinOf } from "../../wire/tools/builtin-tools.ts";
import { OWN_SERVER, type PluginFile } from "../plugin/plugin.ts";
import { withFrontmatter } from "../plugin/skills.ts";
import { CLAUDE } from "./host.ts";

/** Claude Code's names for the tools that a pattern covers. It takes a server whole or one tool, and nothing between. */
export function claudeTools(pattern: string, bundle: ResolvedBundle, plugin: PluginFile): string[] {
  const prefixes = serverPrefixes(bundle.mcpServers.map(({ name }) => name));
  const native = Object.entries(CLAUDE.tools).filter(([, { tool }]) => matchesTool(pattern, tool));
  const served = Object.entries(plugin.servers).flatMap(([key, server]) => {
    const prefix = CLAUDE.mcpPrefix(plugin.name, key);
    if (server === OWN_SERVER) {
      const carried = BUILTIN_NAMES.filter((name) => builtinOf(name).carried);
      const own = [...carried, ...bundle.tools.map(({ name }) => name)];
      return own.filter((name) => matchesTool(pattern, name)).map((name) => prefix + name);
    }
    const ours = prefixes.get(server) ?? "";
    if (pattern.endsWith("*") && matchesTool(pattern, ours)) return [`${prefix}*`];
    return pattern.startsWith(ours) && !pattern.includes("*") ? [prefix + pattern.slice(ours.length)] : [];
  });
  return [...native.map(([name]) => name), ...served];
}

export function subagentFiles(bundle: ResolvedBundle, plugin: PluginFile): Record<string, string> {
  const files = bundle.subagents.map(({ name, description, instructions, tools: patterns, withheld }) => {
    const tools = patterns?.flatMap((pattern) => claudeTools(pattern, bundle, plugin));
    const disallowedTools = withheld?.flatMap((pattern) => claudeTools(pattern, bundle, plugin));
    const text = withFrontmatter({ name, description, tools, disallowedTools }, `${instructions}\n`);
    return [`agents/${name.replace(/[^\p{L}\p{N}_-]/gu, "-")}.md`, text];
  });
  return Object.fromEntries(files);
}
