// The folders that Claude Code gives a plugin.
import { delimiter, join } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { sha256 } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { statOf } from "../files.ts";
import type { ResolvedBundle } from "../types.ts";

/** `${CLAUDE_PLUGIN_DATA}` for a server or hook outside the sandbox. It is made if need be. */
export function dataFolder(home: string, key: string): string {
  const folder = join(home, "plugin-data", sha256(key));
  makePrivateFolder(folder);
  return folder;
}

/** Its `bin` comes last, so that it cannot replace a program that a rule allows. */
export function withPluginPath(
  env: Environment,
  { root, plugin }: Pick<ResolvedBundle, "root" | "plugin">,
): Environment {
  const bin = join(root, "bin");
  return plugin && statOf(bin) ? { ...env, PATH: [env.PATH, bin].filter(Boolean).join(delimiter) } : env;
}
