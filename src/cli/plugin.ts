// What the commands that a plugin's launcher runs have in common.
import type { ResolvedBundle } from "../bundle/types.ts";
import { bundleRoot, type Plugin, readPlugin } from "../hosts/plugin/plugin.ts";
import { abHome } from "../system/environment.ts";
import { requireBundle } from "./bundle.ts";
import type { Flags } from "./flags.ts";

export const PLUGIN_FLAG = {
  plugin: { type: "positional", required: true, description: "The plugin's folder" },
} as const satisfies Flags;

export async function openPlugin(
  dir: string,
): Promise<{ plugin: Plugin; bundle: ResolvedBundle; home: string }> {
  const plugin = readPlugin(dir);
  const home = plugin.attachment?.home ?? abHome(process.env);
  const { resolved } = await requireBundle(bundleRoot(plugin, home), { mode: plugin.mode, key: plugin.key });
  return { plugin, bundle: resolved, home };
}
