// What a person is told about a built plugin.
import type { ResolvedBundle } from "../../bundle/types.ts";
import { FORMATS } from "../adapters.ts";
import { hostOf } from "../hosts.ts";
import { COMMON_GAPS } from "./gaps.ts";
import type { PluginFile } from "./plugin.ts";

/** The commands that install the plugin in `dir`, and what is left to do after them. */
export const installSteps = ({ name, target }: PluginFile, dir: string): string =>
  FORMATS[target].installSteps(name, dir).join("\n");

export const gapsOf = (bundle: ResolvedBundle, plugin: PluginFile): string[] =>
  [...COMMON_GAPS, ...FORMATS[plugin.target].gaps].flatMap((gap) => gap(bundle, plugin) || []);

export function readme(bundle: ResolvedBundle, plugin: PluginFile): string {
  const { name, description } = bundle.manifest;
  const reader = hostOf(plugin.target)?.title ?? "Agent Plugins clients";
  const gaps = gapsOf(bundle, plugin).map((gap) => `- ${gap}\n`);
  return `# ${name ?? plugin.name}

${description ? `${description}\n\n` : ""}This plugin for ${reader} was made by \`ab build\` from the agent bundle in \`${plugin.root}/\`.

## Install

The plugin runs its tools, hooks and memory through \`ab\` (agent-bundle), a single executable. To get it, run
\`npm run build\` in a copy of its source and take \`dist/ab\`. Put it on \`PATH\` as \`agent-bundle\`, or set \`AB_BIN\` to its path.
Without it, whatever the plugin guards is blocked.

Then, in this folder:

${installSteps(plugin, "./")}

## Differences from \`ab\`

${gaps.join("")}`;
}
