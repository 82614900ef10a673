// The file system that private workspaces are on, which the store and the other users may need too.

import { rmSync, statfsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { MIB } from "../../bundle/limits.ts";
import { outputOf, spawnChild } from "../../system/children.ts";
import { inspect } from "../paths.ts";
import { findProgram, trustedPath } from "../programs.ts";

/** The least that a file counts for, since inodes run out too. */
const FILE_BYTES = 4096;
const MAX_KEPT_BYTES = 256 * MIB;
const MAX_FILLER_BYTES = 16 * MIB;
/** With more room than this, no command fills the disk before it is stopped. */
const AMPLE_BYTES = 4096 * MIB;
const PATHS_AT_ONCE = 1000;

export interface Space {
  /** Rises with whatever anybody writes. */
  taken: number;
  free: number;
  /** What workspaces must leave free. */
  kept: number;
}

export function spaceIn(folder: string): Space {
  const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
  // Some file systems report no size, and some no inodes.
  const freeInodes = files > 0 ? ffree : Infinity;
  return {
    taken: (blocks - bavail) * bsize + (files - ffree) * FILE_BYTES,
    free: blocks > 0 ? Math.min(bavail * bsize, freeInodes * FILE_BYTES) : Infinity,
    kept: Math.min(MAX_KEPT_BYTES, (blocks * bsize) / 8),
  };
}

/** A fast writer can fill a tight disk before it is stopped. A file of filler then gives the store room again. */
export async function tendFiller(folder: string): Promise<void> {
  const file = join(folder, "filler");
  const { free, kept } = spaceIn(folder);
  const bytes = Math.floor(Math.min(MAX_FILLER_BYTES, kept / 2));
  if (free < bytes) rmSync(file, { force: true });
  else if (free > 2 * kept && free < AMPLE_BYTES && !inspect(file)) {
    const { randomBytes } = await import("node:crypto");
    // If it comes out short, the disk has just filled up, and the next call gives it up.
    await writeFile(file, randomBytes(bytes), { mode: 0o600 }).catch(() => {});
  }
}

/** In a user namespace, one may read one's own folders whatever a command has made their modes. */
const PAST_MODES = ["bwrap", "--unshare-user", "--cap-add", "CAP_DAC_READ_SEARCH", "--ro-bind", "/", "/"];

async function list(paths: string[], wrapper: string[] = []): Promise<string> {
  const env = { PATH: trustedPath(), LC_ALL: "C" };
  const command = [...wrapper, "find", ...paths, "-printf", "%k %n\n"];
  const { stdout, stderr } = await outputOf(spawnChild(command, { env, stderr: "pipe" }));
  const isLocked = wrapper.length === 0 && stderr.includes("Permission denied") && findProgram("bwrap");
  return (isLocked && (await list(paths, PAST_MODES))) || stdout;
}

/** What these folders take on the disk. Zero without GNU find. */
export async function bytesIn(folders: string[]): Promise<number> {
  if (process.platform === "win32" || !findProgram("find")) return 0;
  let bytes = 0;
  for (let start = 0; start < folders.length; start += PATHS_AT_ONCE) {
    const listing = await list(folders.slice(start, start + PATHS_AT_ONCE));
    for (const [, kibibytes, links] of listing.matchAll(/^(\d+) (\d+)$/gm))
      bytes += Math.max(FILE_BYTES, (Number(kibibytes) * 1024) / (Number(links) || 1));
  }
  return bytes;
}
