import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { digestOf, PACK_LIST } from "../../bundle/archive/format.ts";
import { writeArchive } from "../../bundle/archive/pack.ts";
import { checkShareable } from "../../bundle/archive/share.ts";
import type { BundleFile } from "../../bundle/read/contents.ts";
import { counted, printable } from "../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../bundle.ts";
import { command } from "../command.ts";
import { usageError } from "../flags.ts";
import { log, print } from "../output.ts";
import { filesToShare } from "../shared-files.ts";

export default command({
  name: "pack",
  description: "Check a bundle and write it as one reproducible archive",
  flags: {
    ...DIR_FLAGS,
    out: { type: "string", valueHint: "file", description: "The archive (default: <id>-<version>.tgz)" },
  },
  async run(flags) {
    const { resolved } = await requireBundle(bundlePath(flags));
    const out = flags.out ?? `${fileName(resolved.key)}-${fileName(resolved.manifest.version)}.tgz`;
    if (!/\.(tgz|tar\.gz)$/i.test(out) && existsSync(out)) {
      throw usageError(`--out would replace ${out}, which is not an archive`, "Name a .tgz file.");
    }

    const files = withoutArchives(filesToShare(resolved.root, out));
    checkShareable(resolved, files, log);
    await writeArchive(files, resolve(out));
    const size = `${counted(files.length, "file")}, ${Math.ceil(statSync(out).size / 1024)} KiB`;
    print(`${printable(out)}: ${size}, sha256 ${digestOf(out)}`);
  },
});

const fileName = (text: string): string => text.replace(/^[.-]|[^\p{L}\p{N}._+-]/gu, "_");

/** Earlier archives beside the manifest would make each one larger than the last. */
function withoutArchives(files: BundleFile[]): BundleFile[] {
  return files.filter(({ file }) => {
    const isArchive = /^[^/]*\.(tgz|tar\.gz)$/.test(file);
    if (isArchive) log("info", `${file} is left out; to pack an archive, keep it in a folder`);
    // A bundle that was unpacked by hand has its old list in it.
    return !isArchive && file !== PACK_LIST;
  });
}
