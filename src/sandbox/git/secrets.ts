// Secret files that git tracks. Git gives up on a file that it cannot open, so these are not simply hidden.
import { join, relative } from "node:path";
import { inspect, readSmallFile, stampOf } from "../paths.ts";
import { type Repository, repositoryOf } from "./folders.ts";
import { Objects, objectId } from "./objects.ts";

const MAX_INDEX_BYTES = 64 * 1024 * 1024;
const MAX_SECRET_BYTES = 1024 * 1024;

/** `unchanged` holds only what git would show anyway. Otherwise it is the index's content, to show in its place. */
export type Tracked = "unchanged" | Buffer;

async function readTracked(repository: Repository, files: string[]): Promise<Map<string, Tracked>> {
  const tracked = new Map<string, Tracked>();
  const index = readSmallFile(join(repository.own, "index"), MAX_INDEX_BYTES);
  if (!index) return tracked;
  // Most secret files are not tracked, and that is told without starting git. Version 4 shortens its paths.
  const changed = files.filter((file) => {
    if (index[7] !== 4 && !index.includes(`${relative(repository.top, file)}\0`)) return false;
    const content = readSmallFile(file, MAX_SECRET_BYTES);
    if (content && index.includes(objectId("blob", content), 0, "hex")) tracked.set(file, "unchanged");
    return !tracked.has(file);
  });
  if (changed.length === 0) return tracked;
  using objects = new Objects(repository);
  for (const file of changed) {
    const blob = await objects.read(`:0:${relative(repository.top, file)}`);
    if (!blob) continue;
    tracked.set(
      file,
      readSmallFile(file, MAX_SECRET_BYTES)?.equals(blob.content) ? "unchanged" : blob.content,
    );
  }
  return tracked;
}

/** Gives a function that reads again only when an index or a file has changed. */
export function createTrackedSecrets(): (
  files: string[],
  gitFolders: string[],
) => Promise<Map<string, Tracked>> {
  let known = { stamp: "", tracked: new Map<string, Tracked>() };

  return async (files, gitFolders) => {
    if (files.length === 0) return new Map();
    const watched = [...files, ...gitFolders.map((folder) => join(folder, "index"))];
    const stamp = watched.map((path) => path + stampOf(inspect(path))).join();
    if (stamp === known.stamp) return known.tracked;
    const tracked = new Map<string, Tracked>();
    for (const [top, group] of Map.groupBy(files, (file) => repositoryOf(join(file, ".."))?.top)) {
      const repository = top === undefined ? undefined : repositoryOf(top);
      if (!repository || !gitFolders.includes(repository.own) || !gitFolders.includes(repository.common))
        continue;
      for (const [file, state] of await readTracked(repository, group)) tracked.set(file, state);
    }
    known = { stamp, tracked };
    return tracked;
  };
}

/** Whether a checkout of one of these commits would have to replace the file. A name that is no commit's is skipped. */
export async function differsAmong(file: string, shown: Buffer, names: string[]): Promise<boolean> {
  const repository = repositoryOf(join(file, ".."));
  if (!repository) return true;
  using objects = new Objects(repository);
  for (const name of names) {
    const commit = await objects.commit(name);
    const entry = commit && (await objects.entry(commit, relative(repository.top, file)));
    if (commit && entry?.id !== objectId("blob", shown, commit.id)) return true;
    // Git ends at some names, such as that of a missing upstream.
    if (!commit && !(await objects.read("HEAD"))) return true;
  }
  return false;
}
