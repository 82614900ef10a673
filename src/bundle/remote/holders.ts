// Which sources have run under an id here. Whatever runs under it gets its sessions, memories and logins.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { abHome } from "../../system/environment.ts";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { namesIn } from "../files.ts";
import type { ResolvedBundle } from "../types.ts";

/** A folder, an archive, or an address without its version. */
export const placeOfBundle = ({ origin, source }: ResolvedBundle): string => origin?.source ?? source;

const folderOf = ({ key }: ResolvedBundle): string => join(abHome(process.env), "holders", sha256(key));

export function holdersOf(bundle: ResolvedBundle): string[] {
  const folder = folderOf(bundle);
  const names = namesIn(folder).filter((name) => !name.includes("."));
  return names.map((name) => readFileSync(join(folder, name), "utf8"));
}

export function recordHolder(bundle: ResolvedBundle): void {
  const place = placeOfBundle(bundle);
  const path = join(folderOf(bundle), sha256(place));
  try {
    if (!existsSync(path)) writePrivateFile(path, place);
  } catch {
    // A full or read-only disk must not stop a bundle that may run, and nothing can be fetched onto it either.
  }
}
