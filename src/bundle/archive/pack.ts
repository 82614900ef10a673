// Writes an archive whose bytes depend only on the files' paths, contents and execute bits.
import { createWriteStream, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { createTarPacker, type TarPackController } from "modern-tar";
import { newId } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import { type BundleFile, modeOf, readChunks } from "../read/contents.ts";
import { isPortablePath, PACK_LIST, PACK_VERSION, type PackList } from "./format.ts";

/** `out` appears whole or not at all. */
export async function writeArchive(files: BundleFile[], out: string): Promise<void> {
  mkdirSync(dirname(out), { recursive: true });
  const draft = `${out}.${newId("draft")}`;
  const { readable, controller } = createTarPacker();
  const written = pipeline(readable, createGzip(), createWriteStream(draft, { flags: "wx" }));
  addFiles(controller, files).catch((error) => controller.error(error));
  try {
    await written;
    renameSync(draft, out);
  } finally {
    rmSync(draft, { force: true });
  }
}

async function addFiles(tar: TarPackController, files: BundleFile[]): Promise<void> {
  /** Gives the digest of what it wrote. */
  const add = async (
    name: string,
    size: number,
    chunks: Iterable<Buffer>,
    executable = false,
  ): Promise<string> => {
    const hasher = new Bun.CryptoHasher("sha256");
    const writer = tar.add({ name, size, mode: modeOf(executable), mtime: new Date(0) }).getWriter();
    for (const chunk of chunks) {
      hasher.update(chunk);
      await writer.write(chunk);
    }
    await writer.close();
    return hasher.digest("hex");
  };

  const list: PackList = { version: PACK_VERSION, files: [] };
  for (const { file, source, size, executable } of files) {
    if (!isPortablePath(file)) {
      const hint = "Rename it without backslashes, control characters or a drive letter.";
      throw new Failure("NOT_SHAREABLE", `${file} cannot be unpacked on every system`, { hint });
    }
    list.files.push({
      path: file,
      sha256: await add(file, size, readChunks(source), executable),
      executable,
    });
  }
  const json = Buffer.from(`${JSON.stringify(list, null, 2)}\n`);
  await add(PACK_LIST, json.length, [json]);
  tar.finalize();
}
