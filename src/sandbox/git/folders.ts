// Where git keeps a repository. It is read from the files, since git itself would obey the settings in them.
import type { Dirent } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { inspect, readSmallFile, realPath } from "../paths.ts";
import type { Layout } from "../types.ts";

const MAX_POINTER_BYTES = 8192;
const MAX_REFS_BYTES = 64 * 1024 * 1024;

/** The parts of a git folder that name programs to run, or lead git to others that do. */
export const GIT_SETTINGS = ["hooks", "config", "config.worktree", "commondir"];

export interface Repository {
  /** The top of its working tree. */
  top: string;
  /** Where its HEAD and index are. */
  own: string;
  /** Where its objects and branches are: the same, unless it is a linked worktree. */
  common: string;
}

/** Also that of a submodule, a linked worktree or a bare repository. */
export function isGitFolder(folder: string, entries: Dirent[]): boolean {
  const has = (name: string): boolean => entries.some((entry) => entry.name === name);
  return (
    basename(folder) === ".git" || (has("HEAD") && (has("commondir") || (has("objects") && has("refs"))))
  );
}

/** The commits that the refs in one folder name. Undefined if it is no place for refs. */
export function refsIn(folder: string, entries: Dirent[]): string[] | undefined {
  const isLog = /\/logs(\/|$)/.test(folder.slice(folder.lastIndexOf("/.git/")));
  const inRefs = /\/refs(\/|$)/.test(folder);
  const files = entries.filter(({ name }) => {
    // Only the log remembers the older stashes.
    if (isLog) return name === "stash";
    return inRefs ? !name.endsWith(".lock") : name === "HEAD" || name === "packed-refs";
  });
  if (files.length === 0 && !inRefs) return undefined;
  return files.flatMap(({ name }) => {
    const text = readSmallFile(join(folder, name), MAX_REFS_BYTES)?.toString("latin1");
    return text?.match(/\b[0-9a-f]{40}([0-9a-f]{24})?\b/g) ?? [];
  });
}

/** Where the text of a `.git`, `commondir` or `gitdir` file in `folder` leads. */
export function pointedTo(folder: string, text: string): string {
  const path = text.replace(/^gitdir: /, "").replace(/[\r\n]+$/, "");
  // Joining them would take `link/..` for nothing, which git does not.
  return realPath(path.startsWith("/") ? path : `${folder}/${path}`);
}

export function readPointer(file: string): string | undefined {
  const text = inspect(file)?.isFile() && readSmallFile(file, MAX_POINTER_BYTES)?.toString();
  return text ? pointedTo(dirname(file), text) : undefined;
}

export const commonFolder = (own: string): string => readPointer(join(own, "commondir")) ?? own;

/** The innermost one that `folder` lies in. */
export function repositoryOf(folder: string): Repository | undefined {
  const entry = join(folder, ".git");
  const own = inspect(entry)?.isDirectory() ? entry : readPointer(entry);
  if (own) return { top: folder, own, common: commonFolder(own) };
  return folder === dirname(folder) ? undefined : repositoryOf(dirname(folder));
}

/** A command can write a `.git` file, but not the folder elsewhere that names this working tree in return. */
export function isAcknowledged({ top, own }: Repository): boolean {
  if (own === join(top, ".git")) return true;
  if (readPointer(join(own, "gitdir")) === join(top, ".git")) return true;
  const config = readSmallFile(join(own, "config"), MAX_REFS_BYTES)?.toString() ?? "";
  const [, tree] = /^\s*worktree = (.*)$/m.exec(config) ?? [];
  return tree !== undefined && resolve(own, tree) === top;
}

/** Like git, it passes over a `.git` with no HEAD, such as Codex makes in /tmp. A command could remove the root's own. */
function repositoryAbove(folder: string, root: string): Repository | undefined {
  const found = repositoryOf(folder);
  if (!found || found.top === root || inspect(join(found.own, "HEAD"))) return found;
  return found.top === dirname(found.top) ? undefined : repositoryAbove(dirname(found.top), root);
}

/** What git needs beyond a project's folder. A repository of the whole home folder stays out of sight. */
export function outerRepository(root: string, userHome: string): Layout["repository"] {
  const repository = repositoryAbove(root, root);
  if (!repository || isWithin(root, repository.own) || isWithin(repository.top, userHome)) return undefined;
  if (!isAcknowledged(repository)) return undefined;
  // A `commondir` that leads anywhere else is not of git's making.
  const { top, own, common } = repository;
  return common === own || common === dirname(dirname(own)) ? { top, git: common } : undefined;
}
