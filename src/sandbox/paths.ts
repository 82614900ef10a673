// File access that a symlink cannot redirect, not even one that a running command swaps in halfway.
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  type Stats,
} from "node:fs";
import { basename, dirname, join, parse, sep } from "node:path";
import { Failure } from "../wire/failure.ts";

const MAX_LINKS = 40;

/** Linux's flag for a descriptor that only marks a place, and so needs no permission to read it. */
export const O_PATH = 0o10000000;

/** Only Linux says where a descriptor leads. Elsewhere a folder on the way can be swapped for a link unnoticed. */
const DESCRIPTORS = process.platform === "linux" ? "/proc/self/fd" : undefined;

/** Undefined for whatever cannot be looked at. */
export function inspect(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads. Unlike `realpath` it follows dangling links, and its end need not exist. */
export const realPath = (path: string): string => followLinks(path, () => true);

export function followLinks(path: string, isTrusted: (link: string) => boolean): string {
  let real = parse(path).root;
  const pending = path.slice(real.length).split(sep).reverse();
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const next = join(real, name);
    // A loop leads nowhere: the link stays in the path, and opening it fails.
    if (!inspect(next)?.isSymbolicLink() || !isTrusted(next) || ++links > MAX_LINKS) {
      real = next;
      continue;
    }
    const target = readlinkSync(next);
    const { root } = parse(target);
    real = root || real;
    pending.push(...target.slice(root.length).split(sep).reverse());
  }
  return real;
}

/** Opens for reading, and fails if the last name is a link. Never waits for a FIFO. */
function openEntry(path: string | Buffer, flags = 0): number {
  return openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | flags);
}

/** Whether a descriptor is open on this real path. */
export const leadsTo = (fd: number, real: string | Buffer): boolean =>
  !DESCRIPTORS || readlinkSync(`${DESCRIPTORS}/${fd}`) === String(real);

/** Opens a real path, and fails if any part of it has become a link. */
export function openExactly(real: string | Buffer, flags = 0): number {
  const fd = openEntry(real, flags);
  if (leadsTo(fd, real)) return fd;
  closeSync(fd);
  throw new Failure("PATH_CHANGED", `${real} was moved or replaced while it was being opened.`);
}

/** Undefined unless a real path is a regular file that can be read and is no larger than this. */
export function readSmallFile(real: string, maxBytes: number): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openExactly(real);
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(fd) : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Calls `use` with a name for a folder that keeps leading to it, whatever happens to its path. */
export function inFolder<T>(real: string, use: (folder: string) => T): T {
  if (!DESCRIPTORS) return use(real);
  const fd = openExactly(real, constants.O_DIRECTORY | O_PATH);
  try {
    return use(`${DESCRIPTORS}/${fd}`);
  } finally {
    closeSync(fd);
  }
}

export function makeFolders(real: string): void {
  if (inspect(real)) return;
  makeFolders(dirname(real));
  inFolder(dirname(real), (parent) => mkdirSync(join(parent, basename(real)), { recursive: true }));
}

/** A file or folder that changed this recently may change again without its time stamp moving. */
export const SETTLE_MS = 2000;

/** Changes whenever a file does. */
export const stampOf = (stats: Stats | undefined): string => `${stats?.ino}:${stats?.ctimeMs}:${stats?.size}`;

/** Changes when a file or folder is replaced, even by one that takes over its inode number. */
export function identityOf(path: string): string {
  const stats = inspect(path);
  return `${stats?.ino}:${stats?.birthtimeMs || (stats?.isFile() && stats.ctimeMs)}`;
}

/** The first of the folders on the way to a path that is a link, or else the path. */
export function firstLink(path: string): string {
  const folder = dirname(path);
  return realPath(folder) === folder ? path : firstLink(folder);
}

/** Whether it is a regular file, or a link to one. */
export const leadsToFile = (path: string): boolean => Boolean(inspect(realPath(path))?.isFile());
