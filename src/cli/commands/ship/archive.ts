// The archive that `ab pack` writes, `ab push` publishes and `ab compile` embeds.
import { join } from "node:path";
import { writeArchive } from "../../../bundle/archive/pack.ts";
import { checkShareable } from "../../../bundle/archive/share.ts";
import { inDraft } from "../../../bundle/archive/unpack.ts";
import type { BundleFile } from "../../../bundle/read/contents.ts";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { log } from "../../output.ts";
import { filesToShare } from "../../shared-files.ts";

const fileName = (text: string): string => text.replace(/^[.-]|[^\p{L}\p{N}._+-]/gu, "_");

export const archiveName = ({ key, manifest }: ResolvedBundle): string =>
  `${fileName(key)}-${fileName(manifest.version)}.tgz`;

/** `out` is the command's own output, which stays out if it lies in the bundle. */
export function filesToPack(resolved: ResolvedBundle, out?: string): BundleFile[] {
  const files = filesToShare(resolved, out).filter(({ file }) => {
    // Earlier archives beside the manifest would make each one larger than the last.
    const isArchive = /^[^/]*\.(tgz|tar\.gz)$/.test(file);
    if (isArchive) log("info", `${file} is left out; to pack an archive, keep it in a folder`);
    return !isArchive;
  });
  checkShareable(resolved, files, log);
  return files;
}

/** The archive lasts as long as `use` runs. */
export function withArchive<T>(files: BundleFile[], use: (path: string) => T | Promise<T>): Promise<T> {
  return inDraft(async (draft) => {
    const path = join(draft, "bundle.tgz");
    await writeArchive(files, path);
    return use(path);
  });
}
