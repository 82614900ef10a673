// An epoch's plugin for a host. It is written at its first use and never changes: Codex distrusts one that does.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { serverCommand } from "../../hosts/hooks/simulate.ts";
import { installPlugin } from "../../hosts/plugin/install.ts";
import { readPlugin } from "../../hosts/plugin/plugin.ts";
import { type RosterEntry, readRoster } from "../../hosts/plugin/roster.ts";
import type { StdioLaunch } from "../../mcp/launch.ts";
import { NO_ACCESS } from "../../mcp/logins/access.ts";
import { LearningMask } from "../../system/masking.ts";
import { SELF } from "../../system/self.ts";
import type { HostName } from "../../wire/hooks.ts";
import type { Epoch } from "./epoch.ts";

/** Gives its folder. */
export function ensureInstall(epoch: Epoch, host: HostName): string {
  const dir = join(epoch.installs, host);
  if (existsSync(dir)) return dir;
  const { source, project, policy, home, paths, envFile, allowEnv } = epoch.runtime;
  const proxy = (server: string): string[] => [
    ...SELF,
    "dev",
    "proxy",
    `--bundle=${source}`,
    `--epoch=${epoch.id}`,
    `--host=${host}`,
    `--server=${server}`,
  ];
  try {
    installPlugin({
      host,
      dir,
      bundle: epoch.bundle,
      attachment: {
        project,
        operator: policy,
        home,
        store: paths.store,
        envFile,
        allowEnv,
        sourceRoot: source,
      },
      dev: { projectRoot: source, epochId: epoch.id, proxy },
    });
  } catch (error) {
    rmSync(dir, { recursive: true, force: true });
    throw error;
  }
  return dir;
}

/** How a host would start one of the plugin's MCP servers: `bundle`, or one of mcp.json. */
export function pluginServer(epoch: Epoch, host: HostName, name: string): StdioLaunch {
  const [command = "", ...args] = serverCommand(ensureInstall(epoch, host), name);
  // It then passes on what the bundle's code prints.
  const env = { ...process.env, AB_DEBUG: "1" } as Record<string, string>;
  const launch = { name, command, args, env, cwd: epoch.runtime.project, optional: false };
  // That process keeps the time of its calls, and masks what it expands.
  return {
    ...launch,
    transport: "stdio",
    timeout: Number.POSITIVE_INFINITY,
    mask: String,
    maskSecrets: undefined,
    credentialMask: new LearningMask(),
    access: NO_ACCESS,
  };
}

/** What that server last offered the host, and under which names. */
export function offeredTools(epoch: Epoch, host: HostName, server: string): RosterEntry[] {
  return readRoster(readPlugin(ensureInstall(epoch, host)), server, epoch.runtime.home);
}
