// Reads many blobs at once, with no sandbox. Git is given an empty repository of ours and only the other's objects, so
// it never sees settings that name a program.
import { join } from "node:path";
import { makePrivateFolder, writePrivateFile } from "../../system/private-files.ts";
import { inspect } from "../paths.ts";
import type { Repository } from "./folders.ts";
import { objectId } from "./objects.ts";
import { runGit } from "./run.ts";

function emptyRepository(cache: string, format: string): string {
  const folder = join(cache, `empty-${format}.git`);
  if (inspect(join(folder, "HEAD"))) return folder;
  makePrivateFolder(join(folder, "refs"));
  const config = `[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = ${format}\n`;
  writePrivateFile(join(folder, "config"), config);
  writePrivateFile(join(folder, "HEAD"), "ref: refs/heads/main\n");
  return folder;
}

/** By id. A blob that is missing, or whose content does not fit its id, is left out. */
export async function readBlobs(
  { common }: Repository,
  ids: string[],
  cache: string,
): Promise<Map<string, Buffer>> {
  const { output } = await runGit(["cat-file", "--batch"], Buffer.from(`${ids.join("\n")}\n`), {
    GIT_DIR: emptyRepository(cache, ids[0]?.length === 64 ? "sha256" : "sha1"),
    GIT_OBJECT_DIRECTORY: join(common, "objects"),
  });
  const blobs = new Map<string, Buffer>();
  for (let at = 0, start = output.indexOf(10) + 1; start > 0; start = output.indexOf(10, at) + 1) {
    const [id = "", , size] = output.toString("latin1", at, start - 1).split(" ");
    at = size === undefined ? start : start + Number(size) + 1;
    const content = output.subarray(start, at - 1);
    if (size !== undefined && objectId("blob", content, id) === id) blobs.set(id, content);
  }
  return blobs;
}
