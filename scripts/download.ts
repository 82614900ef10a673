import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";

/** The files of an npm package, by their paths in its tarball. Nothing is installed. */
export async function download(spec: string): Promise<Map<string, File>> {
  const folder = mkdtempSync(join(tmpdir(), "ab-download-"));
  try {
    const name = await $`npm pack --silent ${spec}`.cwd(folder).text();
    return await new Bun.Archive(await Bun.file(join(folder, name.trim())).bytes()).files();
  } finally {
    rmSync(folder, { recursive: true });
  }
}
