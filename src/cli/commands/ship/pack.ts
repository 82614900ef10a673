import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { digestOf } from "../../../bundle/archive/format.ts";
import { writeArchive } from "../../../bundle/archive/pack.ts";
import { counted, printable } from "../../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../../bundle.ts";
import { command } from "../../command.ts";
import { usageError } from "../../flags.ts";
import { print } from "../../output.ts";
import { archiveName, filesToPack } from "./archive.ts";

export default command({
  name: "pack",
  description: "Check a bundle and write it as one reproducible archive",
  flags: {
    ...DIR_FLAGS,
    out: { type: "string", valueHint: "file", description: "The archive (default: <id>-<version>.tgz)" },
  },
  async run(flags) {
    const { resolved } = await requireBundle(bundlePath(flags));
    const out = flags.out ?? archiveName(resolved);
    if (!/\.(tgz|tar\.gz)$/i.test(out) && existsSync(out)) {
      throw usageError(`--out would replace ${out}, which is not an archive`, "Name a .tgz file.");
    }

    const files = filesToPack(resolved, out);
    await writeArchive(files, resolve(out));
    const size = `${counted(files.length, "file")}, ${Math.ceil(statSync(out).size / 1024)} KiB`;
    print(`${printable(out)}: ${size}, sha256 ${digestOf(out)}`);
  },
});
