// What a path holds now. No link is followed on the way to it.
import { readlinkSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { inspect, readSmallFile, realPath } from "../../sandbox/paths.ts";
import { sha256 } from "../../system/ids.ts";
import type { FileState, Skip } from "../../wire/checkpoints.ts";

export const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** It is empty where there is nothing. */
export interface Found {
  state?: FileState;
  /** A file's. */
  content?: Buffer;
  skip?: Skip;
}

export const modeOf = ({ mode }: Stats): number => mode & 0o7777;

export const foundFile = (mode: number, content: Buffer): Found => ({
  state: { kind: "file", mode, digest: sha256(content) },
  content,
});

export const isSameState = (a?: FileState, b?: FileState): boolean => Bun.deepEquals(a, b);

export const isReachable = (path: string): boolean => realPath(dirname(path)) === dirname(path);

export function look(path: string): Found {
  const stats = isReachable(path) ? inspect(path) : undefined;
  if (!stats) return {};
  if (stats.isDirectory()) return { state: { kind: "folder", mode: modeOf(stats) } };
  if (stats.isSymbolicLink()) return lookAtLink(path);
  if (stats.size > MAX_FILE_BYTES) return { skip: "large" };
  const content = stats.isFile() && readSmallFile(path, MAX_FILE_BYTES);
  return content ? foundFile(modeOf(stats), content) : { skip: "special" };
}

export function lookAtLink(path: string): Found {
  try {
    return { state: { kind: "link", target: readlinkSync(path) } };
  } catch {
    return { skip: "special" };
  }
}
