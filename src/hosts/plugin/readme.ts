// What a person is told about a built plugin.
import type { ResolvedBundle } from "../../bundle/types.ts";
import { hostOf, type PluginTarget } from "../hosts.ts";
import { gapsOf } from "./gaps.ts";
import type { PluginFile } from "./plugin.ts";

/** The commands that install the plugin in `dir`, and what is left to do after them. */
export function installSteps({ name, target }: PluginFile, dir: string): string {
  const steps: Record<PluginTarget, string[]> = {
    claude: [
      `    claude plugin marketplace add ${dir}`,
      `    claude plugin install ${name}@${name}`,
      "",
      `Or for one session: claude --plugin-dir ${dir}`,
    ],
    codex: [
      `    codex plugin marketplace add ${dir}`,
      `    codex plugin add ${name}@${name}`,
      "",
      "Then start codex and trust the plugin's hooks when it asks, and again after each update.",
      "Until then Codex skips them, and with them the instructions and every guard.",
    ],
    portable: [`Add the folder ${dir} to a client that reads Agent Plugins 1.0.`],
  };
  return steps[target].join("\n");
}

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
