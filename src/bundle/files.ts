import { existsSync, readdirSync, type Stats, statSync } from "node:fs";
import { dirname, relative, sep } from "node:path";

/** Where things are in a bundle. */
export const BUNDLE_FILES = Object.freeze({
  MANIFEST_TOML: "chainless-agent.toml",
  MANIFEST_JSON: "chainless-agent.json",
  AGENTS_MD: "AGENTS.md",
  USER_MD: "USER.md",
  MCP_JSON: "mcp.json",
  DOT_MCP_JSON: ".mcp.json",
  APPROVAL_POLICY: "policies/approval.json",
  SANDBOX_POLICY: "policies/sandbox.json",
  SKILLS_DIR: "skills",
  TOOLS_DIR: "tools",
  HOOKS_DIR: "hooks",
  SUBAGENTS_DIR: "subagents",
  COMMANDS_DIR: "commands",
  SCHEDULES_DIR: "schedules",
  WEBHOOKS_DIR: "webhooks",
  CHANNELS_DIR: "channels",
  KNOWLEDGE_DIR: "knowledge",
} as const);

/** A folder that has one of these is a bundle. */
export const MANIFESTS = [BUNDLE_FILES.MANIFEST_TOML, BUNDLE_FILES.MANIFEST_JSON];

/** A folder that has this and no manifest is a Claude Code plugin. */
export const PLUGIN_MANIFEST = ".claude-plugin/plugin.json";
export const PLUGIN_AGENTS = "agents";

/** Claude Code's hooks, which any bundle may have. */
export const COMMAND_HOOKS = "hooks/hooks.json";

/** Where `ab dev` keeps its tokens and the code that it runs. */
export const DEV_STATE = ".agent-bundle";

/** The top-level files and folders that the loader reads. Whoever can write them controls the next run. */
export const LOADED_PATHS: readonly string[] = [
  ...new Set(Object.values(BUNDLE_FILES).map((file) => file.replace(/\/.*/, ""))),
];

/** Whether a relative path is one of those, or lies in one. */
export const isLoadedPath = (file: string): boolean => LOADED_PATHS.includes(file.replace(/\/.*/, ""));

/** Whether `path` is `folder` or lies in it. Both are absolute and normalised. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** An absolute folder and those above it, the nearest first. */
export const ancestors = (folder: string): string[] =>
  folder === dirname(folder) ? [folder] : [folder, ...ancestors(dirname(folder))];

/** Whether a relative path is never part of a bundle, whatever its ignore files say. */
export const isPrivatePath = (file: string): boolean =>
  /(^|[\\/])(\.git|\.agent-bundle|\.env[^\\/]*|\.DS_Store)([\\/]|$)|\.env$/i.test(file);

/** Whether a real path is part of the bundle at `root`, as opposed to outside it or private. */
export const isOwnFile = (root: string, path: string): boolean =>
  isWithin(root, path) && !isPrivatePath(relative(root, path));

/** Follows links. Undefined for whatever cannot be looked at. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Empty for a folder that does not exist. */
export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
