// What a sandbox shows of the machine and the workspace, and how, for what a command needs.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { readPointer } from "../git/folders.ts";
import { canKeep } from "../guard/versions.ts";
import { zoneOf } from "../layout.ts";
import { inspect } from "../paths.ts";
import type { Survey } from "../survey.ts";
import type { Layout, Needs } from "../types.ts";
import { SYSTEM_FOLDERS, systemSecrets } from "./system-mounts.ts";

/**
 * `guarded` is read-only too, but lies where another sandbox could swap it for a link. `closed` is a folder that
 * cannot be entered: were it empty, git would commit its files as deleted. Bytes are shown in a file's place.
 */
export type Access = "writable" | "readable" | "guarded" | "hidden" | "closed" | Buffer;

export interface Mounts {
  byPath: Map<string, Access>;
  /** Links, which no mount can cover. The folders that lead to them must stay where they are all the same. */
  links: string[];
}

export interface Machine {
  userHome: string;
  /** The bundle's `skills`, under the name by which the model knows it. */
  skillsFolder: string;
  toolchains: string[];
  /** What the conversation's user has uploaded, if that lies outside the workspace. */
  uploads?: string;
}

const changesFiles = ({ git }: Needs): boolean => git === "rewrites" || git === "switches";

export const writesToGit = ({ git }: Needs): boolean => git !== undefined && git !== "reads";

/** The rest of a repository that the workspace is a part of is shown only to git. */
export function foldersBeyond({ root, repository }: Layout, needs: Needs): Map<string, Access> {
  const folders = new Map<string, Access>();
  if (!repository || (repository.top !== root && !needs.git)) return folders;
  if (repository.top !== root) folders.set(repository.top, changesFiles(needs) ? "writable" : "readable");
  return folders.set(repository.git, repository.top === root || writesToGit(needs) ? "writable" : "readable");
}

/** The mount that decides about a path. */
export function accessAt(byPath: Map<string, Access>, path: string): Access | undefined {
  return byPath.get(path) ?? (path === dirname(path) ? undefined : accessAt(byPath, dirname(path)));
}

/** Claude Code keeps whole checkouts there, each a repository of its own. */
export const isCheckouts = (path: string): boolean => path.endsWith("/.claude/worktrees");

/** Whether a protected path may be made writable for git. The guard must be able to put all of it back. */
export function canLift(survey: Survey, path: string): boolean {
  if (survey.denied.has(path) || survey.gitFolders.includes(dirname(path))) return false;
  return !/\/(node_modules|\.venv)(\/|$)/.test(path) && !isCheckouts(path) && canKeep(path, isCheckouts);
}

function guardedPaths(layout: Layout, survey: Survey, needs: Needs, shown: string[]): string[] {
  if (layout.isExposed === false) return [...survey.protected];
  function isLifted(path: string): boolean {
    if (survey.gitFolders.includes(dirname(path)))
      return writesToGit(needs) && !survey.denied.has(path) && basename(path) !== "hooks";
    return changesFiles(needs) && path !== join(layout.root, ".git") && canLift(survey, path);
  }
  // Git would take a worktree that it cannot see for a deleted one, and prune it.
  function isOutOfSight(gitFolder: string): boolean {
    const tree = readPointer(join(gitFolder, "gitdir"));
    return !!tree && !!inspect(tree) && !shown.some((folder) => isWithin(folder, tree));
  }
  const paths = [...survey.protected, ...survey.inGit];
  return [
    ...paths.filter((path) => !isLifted(path)),
    ...paths.map((path) => join(path, "worktrees")).filter(isCheckouts),
    // Beside a process that lives on, all that happens to a repository is then the user's doing.
    ...survey.gitFolders.filter(
      (folder) =>
        (needs.isLasting && !needs.git ? basename(folder) === ".git" : false) || isOutOfSight(folder),
    ),
  ];
}

export function planMounts(layout: Layout, survey: Survey, needs: Needs, machine: Machine): Mounts {
  const { userHome, skillsFolder, toolchains, uploads } = machine;
  const own = needs.isReadOnly ? "readable" : "writable";
  const byPath = new Map<string, Access>([[layout.root, own], ...foldersBeyond(layout, needs)]);
  const projects = [...byPath.keys()];
  const programs = toolchains.filter((path) => zoneOf(layout, path) === "outside");
  // Skills elsewhere in a repository that is shown are protected files like any other.
  const isInView = (path: string): boolean =>
    accessAt(byPath, path) !== undefined && ![...survey.hidden].some((folder) => isWithin(folder, path));
  for (const path of [...layout.skills.filter((each) => inspect(each) && !isInView(each)), ...programs]) {
    byPath.set(path, "readable");
  }
  if (uploads && inspect(uploads)) byPath.set(uploads, "readable");
  const shown = [...byPath.keys()];
  // bubblewrap makes the folders that lead to a mount. They must not be where a command can tamper with them.
  for (const path of [...shown, skillsFolder]) {
    const top = /^\/tmp\/[^/]+(?=\/)/.exec(path)?.[0];
    if (top && !shown.some((folder) => isWithin(folder, top))) byPath.set(top, "hidden");
  }

  const covers = new Map<string, Access>(
    guardedPaths(layout, survey, needs, projects).map((path) => [path, "guarded"]),
  );
  const home =
    projects.some((folder) => isWithin(folder, userHome)) || SYSTEM_FOLDERS.includes(userHome)
      ? []
      : [userHome];
  for (const path of [...survey.hidden, ...systemSecrets(), ...home]) {
    covers.set(path, survey.standIns.get(path) ?? (survey.denied.has(path) ? "closed" : "hidden"));
  }
  const links: string[] = [];
  for (const [path, access] of [...covers].sort(([a], [b]) => a.length - b.length)) {
    const outer =
      accessAt(byPath, path) ?? (SYSTEM_FOLDERS.some((folder) => isWithin(folder, path)) && "readable");
    const isNeeded =
      outer === "writable" || (access !== "guarded" && (outer === "readable" || outer === "guarded"));
    const stats = isNeeded ? inspect(path) : undefined;
    if (stats?.isSymbolicLink()) links.push(path);
    else if (stats && (access !== "guarded" || stats.isFile() || stats.isDirectory()))
      byPath.set(path, access);
  }
  return { byPath, links };
}
