import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkShareable } from "../../bundle/archive/share.ts";
import { isWithin } from "../../bundle/files.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { FORMATS } from "../../hosts/adapters.ts";
import { PLUGIN_TARGETS } from "../../hosts/hosts.ts";
import { buildPlugin } from "../../hosts/plugin/install.ts";
import { PLUGIN_FILE } from "../../hosts/plugin/plugin.ts";
import { gapsOf, installSteps } from "../../hosts/plugin/readme.ts";
import { newId } from "../../system/ids.ts";
import { printable, shellWord } from "../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../bundle.ts";
import { command } from "../command.ts";
import { usageError } from "../flags.ts";
import { log, print } from "../output.ts";
import { filesToShare } from "../shared-files.ts";

/** What only some builds write. An earlier one's must not stay behind. Anything else, such as `.git`, does. */
const OPTIONAL_ENTRIES = ["skills", ...Object.values(FORMATS).flatMap(({ entries }) => entries)];

export default command({
  name: "build",
  description: "Write a bundle as a plugin for Claude Code, Codex or any Agent Plugins client",
  flags: {
    ...DIR_FLAGS,
    target: {
      type: "string",
      options: PLUGIN_TARGETS,
      required: true,
      description: "What will load the plugin",
    },
    out: { type: "string", valueHint: "dir", required: true, description: "The plugin's folder" },
  },
  async run(flags) {
    const { resolved } = await requireBundle(bundlePath(flags));
    const out = resolve(flags.out);
    checkDestination(out, resolved);
    const files = filesToShare(resolved, out);
    checkShareable(resolved, files, log);

    const draft = join(out, `.${newId("draft")}`);
    try {
      mkdirSync(draft, { recursive: true });
      const plugin = buildPlugin(flags.target, resolved, files, draft);
      const entries = readdirSync(draft);
      for (const name of [...OPTIONAL_ENTRIES, ...entries]) {
        rmSync(join(out, name), { recursive: true, force: true });
      }
      for (const name of entries) renameSync(join(draft, name), join(out, name));
      for (const gap of gapsOf(resolved, plugin)) log("warn", gap);
      print(printable(`Wrote ${flags.out}. To install it:\n\n${installSteps(plugin, shellWord(out))}`));
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  },
});

function checkDestination(out: string, { root }: ResolvedBundle): void {
  if (!existsSync(out)) return;
  const hint = "Name a new or empty folder, or that of an earlier build.";
  if (!statSync(out).isDirectory()) throw usageError(`--out is a file: ${out}`, hint);
  if (isWithin(realpathSync(out), root)) throw usageError(`--out holds the bundle itself: ${out}`, hint);
  const entries = readdirSync(out).filter((name) => name !== ".git");
  if (entries.length > 0 && !entries.includes(PLUGIN_FILE)) {
    throw usageError(`--out is not empty, and holds no earlier build: ${out}`, hint);
  }
}
