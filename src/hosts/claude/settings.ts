// What the user and the project have told Claude Code, as far as it bears on the bundle's rules.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Fields } from "../../wire/hosts/native.ts";
import type { LaunchPlan } from "../adapter.ts";

export interface Settings extends Fields {
  hooks?: Fields;
  permissions?: { ask?: string[] };
  sandbox?: { enabled?: boolean; allowUnsandboxedCommands?: boolean; excludedCommands?: string[] };
}

/** Besides settings, the files in a folder of Claude Code's that can declare hooks. */
const HOOK_FILES = [
  "skills/*/SKILL.md",
  "{agents,commands}/**/*.md",
  "skills/*/{hooks,.claude-plugin}/*.json",
  "plugins/cache/*/*/*/{hooks,.claude-plugin}/*.json",
];

const PLUGIN_FLAGS = /^--(plugin-dir|plugin-url|agents)\b/;

export const configFolder = ({ env }: LaunchPlan): string =>
  resolve(env.CLAUDE_CONFIG_DIR || join(env.HOME ?? homedir(), ".claude"));

function foldersOf(plan: LaunchPlan): string[] {
  const { project, layout } = plan;
  const projects = [project, layout.repository?.top ?? project].map((folder) => join(folder, ".claude"));
  return [...new Set([configFolder(plan), ...projects])].filter((folder) => existsSync(folder));
}

function readSettings(file: string): Settings {
  try {
    return Object(Bun.JSONC.parse(readFileSync(file, "utf8")));
  } catch {
    // Claude Code does without a file that is missing or malformed.
    return {};
  }
}

export const usersSettings = (plan: LaunchPlan): Settings[] =>
  foldersOf(plan).flatMap((folder) =>
    ["settings.json", "settings.local.json"].map((name) => readSettings(join(folder, name))),
  );

function filesIn(cwd: string, pattern: string): string[] {
  return [...new Bun.Glob(pattern).scanSync({ cwd, absolute: true, dot: true, followSymlinks: true })];
}

/** Whether a PreToolUse hook other than ours may run, and so change a call. */
export function hasRivalHooks(plan: LaunchPlan, sources: Settings[]): boolean {
  if (sources.some(({ hooks }) => hooks?.PreToolUse)) return true;
  if (plan.hostArgs.some((arg) => PLUGIN_FLAGS.test(arg))) return true;
  return foldersOf(plan)
    .flatMap((folder) => HOOK_FILES.flatMap((pattern) => filesIn(folder, pattern)))
    .some((file) => readFileSync(file, "utf8").includes("PreToolUse"));
}
