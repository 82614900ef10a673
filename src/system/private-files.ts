import { existsSync, linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Replaces a file in one step, so that nobody reads half of it. */
export function writeWhole(path: string, data: string, mode = 0o666): void {
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFileSync(draft, data, { mode, flag: "wx" });
  renameSync(draft, path);
}

/** Only its owner can read it. */
export function writePrivateFile(path: string, data: string): void {
  makePrivateFolder(dirname(path));
  writeWhole(path, data, 0o600);
}

/** Never replaces a file, so processes that make one at the same moment all read the same. It survives a power loss. */
export function createPrivateFile(path: string, data: string): void {
  makePrivateFolder(dirname(path));
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFileSync(draft, data, { mode: 0o600, flag: "wx", flush: true });
  try {
    linkSync(draft, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
  } finally {
    rmSync(draft);
  }
}
