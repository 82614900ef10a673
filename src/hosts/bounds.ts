// The files that commands in a host's sandbox may not read or write, after what `ab`'s own sandbox shows.
import { existsSync, mkdirSync, readdirSync, rmdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { BUNDLE_FILES, isWithin } from "../bundle/files.ts";
import { SYSTEM_FOLDERS } from "../sandbox/bubblewrap/system-mounts.ts";
import { inspect, realPath } from "../sandbox/paths.ts";
import { findToolchains } from "../sandbox/toolchains.ts";
import type { Layout } from "../sandbox/types.ts";
import { CERTIFICATE_FILES } from "../system/environment.ts";
import type { LaunchPlan } from "./adapter.ts";

/** A host's sandbox needs these to start. */
const OPEN_FOLDERS = [...SYSTEM_FOLDERS, "/dev", "/proc", "/sys", "/run", "/tmp", "/var", "/snap"];

/** A host takes no exceptions to a pattern, so only these can be hidden before they exist. */
export const USUAL_SECRETS = [".env", ".envrc", ".env.local", ".env.development", ".env.production"];

/** Whoever fills one of these has code run, or a call allowed, by a later run. */
const GRANTING = [BUNDLE_FILES.TOOLS_DIR, BUNDLE_FILES.HOOKS_DIR, dirname(BUNDLE_FILES.APPROVAL_POLICY)];

export interface Bounds {
  /** Folders outside the workspace that cannot be read. */
  closed: string[];
  /** What can be read all the same, besides the system's folders. */
  shown: string[];
  /** Existing paths that cannot be read, besides what `closed` covers. */
  hidden: string[];
  /** Secret files that do not exist yet. */
  laterSecrets: string[];
  protected: string[];
}

export const isInAny = (folders: string[], path: string): boolean =>
  folders.some((folder) => isWithin(folder, path));

export const isMissing = (path: string): boolean =>
  !inspect(path) && Boolean(inspect(dirname(path))?.isDirectory());

export const userHome = ({ env }: LaunchPlan): string => realPath(env.HOME ?? homedir());

function closedFolders(plan: LaunchPlan): string[] {
  if (process.platform !== "linux") return [];
  const tops = readdirSync("/", { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() ? `/${entry.name}` : []))
    .filter((top) => !top.startsWith("/lib") && !OPEN_FOLDERS.some((folder) => isWithin(top, folder)));
  const home = userHome(plan);
  const needsOwnEntry = existsSync(home) && !isInAny(tops, home) && !OPEN_FOLDERS.includes(home);
  return [...tops, ...(needsOwnEntry ? [home] : [])].filter((folder) => !isWithin(plan.layout.root, folder));
}

/** Those of the bundle's parts that it lacks, and that a command could make. */
export const missingParts = (
  { plugin, layout }: Pick<LaunchPlan, "plugin" | "layout">,
  names: string[],
): string[] =>
  names
    .map((name) => join(realPath(plugin.attachment?.sourceRoot ?? plugin.root), name))
    .filter((path) => isWithin(layout.root, path) && isMissing(path));

export const settingsFolders = ({ root }: Layout): string[] =>
  [".claude", ".codex"].map((name) => join(root, name));

/** Makes the protected folders that are missing, so that a sandbox can cover them. Gives a function that removes them. */
export function reserveFolders(plan: Pick<LaunchPlan, "plugin" | "layout">): () => void {
  const folders = [...settingsFolders(plan.layout).filter(isMissing), ...missingParts(plan, GRANTING)];
  const attempt = (change: (path: string) => void): void => {
    for (const folder of folders) {
      try {
        change(folder);
      } catch {
        // A command cannot write to a read-only folder either, and a folder that has been filled stays.
      }
    }
  };
  attempt(mkdirSync);
  return () => attempt(rmdirSync);
}

/** `hostFolders` has what the host's commands need of its own settings, such as skills. */
export function boundsOf(plan: LaunchPlan, hostFolders: string[]): Bounds {
  const { layout, env, executable } = plan;
  const { survey } = plan.watch;
  const closed = closedFolders(plan);
  const needed = [
    layout.root,
    ...Object.values(layout.repository ?? {}),
    ...layout.skills,
    ...findToolchains(userHome(plan), env.PATH).paths,
    ...CERTIFICATE_FILES.flatMap((name) => env[name] || []),
    // A host runs its own program inside its sandbox.
    executable,
    ...hostFolders,
  ].map((path) => realPath(path));
  const shown = [...new Set(needed)].filter((path) => existsSync(path) && !closed.includes(path));
  const isInSight = (path: string): boolean =>
    !isInAny(closed, path) || isInAny([layout.root, ...shown], path);
  return {
    closed,
    shown,
    hidden: [...survey.hidden].filter(isInSight),
    laterSecrets: USUAL_SECRETS.map((name) => join(layout.root, name)).filter((path) => !inspect(path)),
    protected: [...survey.protected].map((path) => realPath(path)).filter(isInSight),
  };
}

/** A star in a rule matches slashes, and one in a glob does not. */
export function globsOf([first = "", ...rest]: string[], literal: (text: string) => string): string[] {
  if (rest.length === 0) return [literal(first)];
  return globsOf(rest, literal).flatMap((tail) =>
    ["*", "*/**/*"].map((star) => literal(first) + star + tail),
  );
}
