// Adobe's character maps (CMaps). A PDF in Chinese, Japanese or Korean may name one instead of holding it.
// scripts/character-maps.ts writes the archive.
import archive from "./character-maps.tar.gz" with { type: "file" };

let files: Promise<Map<string, File>> | undefined;

/** A file of the archive, which is unpacked only when the first is asked for. */
export async function characterMapFile(name: string): Promise<File> {
  files ??= Bun.file(archive)
    .bytes()
    .then((bytes) => new Bun.Archive(bytes).files());
  const file = (await files).get(name);
  if (!file) throw new Error(`${name} is not included`);
  return file;
}
