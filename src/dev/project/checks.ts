// What a build checks beyond the folder's text: that its code loads, and that its servers start.

import { resolve } from "node:path";
import { diagnostic } from "../../bundle/diagnostics/codes.ts";
import type { OpenedBundle } from "../../bundle/open.ts";
import { placeOfServer } from "../../bundle/parts/mcp-config.ts";
import { withPluginPath } from "../../bundle/plugin/places.ts";
import type { Environment } from "../../system/environment.ts";
import type { Diagnostic } from "../../wire/diagnostic.ts";
import type { Epoch } from "./epoch.ts";

/** Starting a server takes too long to hold up a build. An entry with variables is judged when it does start. */
export function missingCommands(opened: OpenedBundle, env: Environment): Diagnostic[] {
  const { root, mcpServers } = opened.resolved;
  return mcpServers.flatMap((server) => {
    if (server.transport !== "stdio" || server.optional) return [];
    const { name, command, cwd = "." } = server;
    const { PATH } = { ...withPluginPath(env, opened.resolved), ...server.env };
    if (`${command}${cwd}${PATH}`.includes("${") || Bun.which(command, { PATH, cwd: resolve(root, cwd) }))
      return [];
    const message = `MCP server "${name}" cannot start: the command "${command}" was not found`;
    const hint = 'Install it, or give its full path in "command". Its arguments go in "args".';
    return diagnostic("probe-failed", placeOfServer(opened.bundle.mcpConfig, name), message, hint);
  });
}

/** Waits for the epoch's servers. */
export async function serverFailures(opened: OpenedBundle, { agent, scope }: Epoch): Promise<Diagnostic[]> {
  const { failures } = await agent.servers.load(scope);
  return failures.map(({ server, message }) =>
    diagnostic("probe-warning", placeOfServer(opened.bundle.mcpConfig, server), message),
  );
}
