// Which of the changes that a command may have made can stay. Linux cannot say who made one, so its content decides.
import { basename, dirname } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { isPlainChange } from "../git/config.ts";
import { isAcknowledged, pointedTo, repositoryOf } from "../git/folders.ts";
import type { Provenance } from "../git/provenance.ts";
import { inspect } from "../paths.ts";
import { type Difference, hasNewName } from "./versions.ts";

export interface Surroundings {
  /** The git folders whose settings and hooks are all being reviewed. */
  gitFolders: string[];
  /** Where commands can write. */
  writable: string[];
}

/** Whether the folder in which git or a host would have obeyed the path is gone too. */
function hasLostItsPlace(path: string): boolean {
  const [place] = /^.*(?=\/(\.claude|\.codex|\.mcp\.json)(\/|$))|^.*\/\.git(\/.*)?(?=\/)/.exec(path) ?? [];
  return place !== undefined && !inspect(place);
}

/** Undefined if the path is none of git's own. */
function vouchForGit(
  { path, before, after }: Difference,
  around: Surroundings,
): boolean | Promise<boolean> | undefined {
  const [folder, name] = [dirname(path), basename(path)];
  const isGit = (each: string): boolean => around.gitFolders.includes(each);
  const isFile = after?.kind === "file";
  if (name === ".git") {
    const repository = isFile ? repositoryOf(folder) : undefined;
    return !after || (!!repository && isGit(repository.own) && isAcknowledged(repository));
  }
  if (basename(folder) === "hooks" && isGit(dirname(folder)))
    return name.endsWith(".sample") && (isFile || !after);
  if (!isGit(folder)) return undefined;
  if (name === "hooks") return after?.kind === "folder";
  if (after ? !isFile : name === "config") return false;
  if (name !== "commondir") return isPlainChange(folder, [before?.content, after?.content], around.writable);
  const common = dirname(dirname(folder));
  return !after || (isGit(common) && pointedTo(folder, after.content.toString()) === common);
}

async function vouch(difference: Difference, around: Surroundings, provenance: Provenance): Promise<boolean> {
  const { path, before, after } = difference;
  if (hasNewName(difference) || after?.kind === "other") return false;
  if (!after && hasLostItsPlace(path)) return true;
  const forGit = vouchForGit(difference, around);
  if (forGit !== undefined) return forGit;
  if (!after) return !!before && provenance.isUsersRemoval(path, before.content);
  if (after.kind === "folder") return provenance.isSubmodule(path);
  if (after.kind === "link") return provenance.isUsersLink(path, after.content);
  const isReadable = (after.stats.mode & 0o400) !== 0;
  return isReadable && provenance.isUsersFile(path, after.content, before?.content);
}

export async function sortOut(
  differences: Difference[],
  around: Surroundings,
  provenance: Provenance,
): Promise<Record<"vouched" | "planted", Difference[]>> {
  const vouched: Difference[] = [];
  const planted: Difference[] = [];
  // What is in a folder comes first. A new one may stay if any of that does, and a deleted one if all of it may go.
  for (const difference of differences.toReversed()) {
    const { path, before, after } = difference;
    const isInside = (each: Difference): boolean => isWithin(path, each.path);
    const mayStay =
      !after && before?.kind === "folder"
        ? !planted.some(isInside)
        : (after?.kind === "folder" && vouched.some(isInside)) ||
          (await vouch(difference, around, provenance));
    (mayStay ? vouched : planted).push(difference);
  }
  return { vouched, planted: planted.reverse() };
}
