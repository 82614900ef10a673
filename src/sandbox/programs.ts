// The programs that `ab` itself runs outside the sandbox. PATH may name a folder that commands can write, such as a
// project's `.venv/bin` or `node_modules/.bin`, and a `bwrap` or `git` planted there must never be the one.
import { delimiter, isAbsolute } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { realPath } from "./paths.ts";

/** These stay when the workspace is the whole machine, since nothing else would be left. */
const SYSTEM = ["/usr/bin", "/bin"];

const writable = new Set<string>();
let trusted: string | undefined;

/** Takes a real path. */
export function distrustFolder(folder: string): void {
  if (!writable.has(folder)) trusted = undefined;
  writable.add(folder);
}

/** The process's PATH, without the folders that a command could have written. */
export function trustedPath(): string {
  const isWritable = (path: string): boolean => writable.values().some((folder) => isWithin(folder, path));
  trusted ??= (process.env.PATH ?? "")
    .split(delimiter)
    .filter((entry) => isAbsolute(entry))
    .filter((entry) => SYSTEM.includes(entry) || !(isWritable(entry) || isWritable(realPath(entry))))
    .join(delimiter);
  return trusted;
}

export const findProgram = (name: string): string | undefined =>
  Bun.which(name, { PATH: trustedPath() }) ?? undefined;
