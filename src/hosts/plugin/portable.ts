// The Agent Plugins layout, for any client that reads it.
import type { PluginFormat } from "../adapter.ts";
import { limits, noSubagents } from "./gaps.ts";
import { manifest, mcpServers } from "./layout.ts";

const SCHEMAS = "https://agent-plugins.org/schemas/1.0.0";

export const PORTABLE: PluginFormat = {
  files: (plan) => ({
    "plugin.json": { $schema: `${SCHEMAS}/plugin.schema.json`, ...manifest(plan) },
    "mcp.json": {
      $schema: `${SCHEMAS}/mcp.schema.json`,
      mcpServers: mcpServers(plan, "${PLUGIN_ROOT}", () => ({ type: "stdio" })),
    },
  }),
  entries: ["plugin.json", "mcp.json"],
  gaps: [
    noSubagents,
    ({ systemPrompt, memorySeed }) =>
      (systemPrompt !== "" || memorySeed.length > 0) &&
      "AGENTS.md and memories come as an MCP server's instructions, which a client may shorten or ignore.",
    ({ hooks }) =>
      hooks.length > 0 &&
      "tool/before and tool/after see only this plugin's MCP tools. Other hooks never run.",
    (_, plugin) =>
      limits(plugin).length > 0 &&
      "Rules and the manifest's tools reach only this plugin's MCP tools, and ask rules deny.",
  ],
  installSteps: (_, dir) => [`Add the folder ${dir} to a client that reads Agent Plugins 1.0.`],
};
