// What a command may have planted is kept in AB_HOME. Under any name in the project, it could be committed.

import { chmodSync, renameSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import { inFolder, inspect } from "../paths.ts";
import { trustedPath } from "../programs.ts";

/** A command must not shield what it planted by taking away the owner's rights to the folder. */
export function unlock(folder: string): void {
  const stats = inspect(folder);
  if (!stats?.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o700) === 0o700) return;
  inFolder(folder, (held) => chmodSync(held, stats.mode | 0o700));
}

/** Calls `change` with a name for `path` that no link can redirect, and that a child process can use too. */
export function changeEntry(path: string, change: (entry: string) => void): void {
  unlock(dirname(path));
  inFolder(dirname(path), (folder) => change(join(folder.replace("self", `${process.pid}`), basename(path))));
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch {
    // Between file systems it is a copy, which has to read everything.
    const script = '[ -L "$1" ] || chmod -R u+rwX "$1"; mv -T "$1" "$2"';
    const env = { PATH: trustedPath() };
    const { success, stderr } = Bun.spawnSync(["/bin/sh", "-c", script, "sh", from, to], { env });
    if (!success) throw new Failure("SANDBOX", stderr.toString().trim());
  }
}

/** Moves a file or folder into `home`, and gives its new path. */
export function takeOut(path: string, home: string): string {
  const held = join(home, "held", newId("change", 8), basename(path));
  makePrivateFolder(dirname(held));
  changeEntry(path, (entry) => move(entry, held));
  return held;
}

export function bringBack(held: string, path: string): void {
  changeEntry(path, (entry) => move(held, entry));
  rmdirSync(dirname(held));
}
