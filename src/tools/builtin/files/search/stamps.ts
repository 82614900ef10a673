// When what was read earlier is sure to be current. Each use is checked against the inode's change time, which no
// program can set, and which a write moves through any hard link. No watcher is trusted, so none can miss a change.
import type { Pointer } from "bun:ffi";
import { readFileSync, type Stats, statfsSync } from "node:fs";

/** ext4, XFS, Btrfs and F2FS. On others, a change time may be cached, or miss a write to a mapping. */
const PLAIN = new Set([0xef53, 0x58465342, 0x9123683e, 0xf2f52010]);
/** Its change times are as good, but a lease on its file need not tell of the file beneath. */
const OVERLAY = 0x794c7630;

/** The kernel stamps files from a clock that lags by up to a tick. */
export const CLOCK_TICK_MS = 12;

export const AT_FDCWD = -100;
const AT_SYMLINK_NOFOLLOW = 0x100;
const STATX_CTIME_AND_INO = 0x180;
const F_SETLEASE = 1024;
const F_RDLCK = 0;
const F_UNLCK = 2;

function loadLibrary() {
  try {
    const { dlopen } = require("bun:ffi") as typeof import("bun:ffi");
    return dlopen("libc.so.6", {
      fcntl: { args: ["i32", "i32", "i32"], returns: "i32" },
      openat: { args: ["i32", "ptr", "i32"], returns: "i32" },
      close: { args: ["i32"], returns: "i32" },
      statx: { args: ["i32", "ptr", "i32", "u32", "ptr"], returns: "i32" },
    }).symbols;
  } catch {
    return undefined;
  }
}

/** Without it, nothing counts as settled. */
export const libc = process.platform === "linux" ? loadLibrary() : undefined;

const text = Buffer.alloc(8192);
const statx = new Uint32Array(64);

/** The next call overwrites it. */
export function cString(path: string): Buffer {
  text[text.write(path)] = 0;
  return text;
}

const u64At = (word: number): number => (statx[word] ?? 0) + (statx[word + 1] ?? 0) * 2 ** 32;

/** This runs for every file in every search, and `lstat` spends as long on its result as the kernel does on the file. */
export function isUnchanged(
  inode: number,
  changed: number,
  path: Pointer | Buffer,
  folder = AT_FDCWD,
): boolean {
  if (libc?.statx(folder, path, AT_SYMLINK_NOFOLLOW, STATX_CTIME_AND_INO, statx) !== 0) return false;
  return inode === u64At(8) && changed === u64At(24) * 1000 + (statx[26] ?? 0) / 1e6;
}

const fileSystems = new Map<number, number>();

const fileSystemOf = (path: string, { dev }: Stats): number =>
  fileSystems.getOrInsertComputed(dev, () => (libc ? statfsSync(path).type : 0));

function hasReliableStamps(path: string, stats: Stats): boolean {
  const system = fileSystemOf(path, stats);
  return PLAIN.has(system) || system === OVERLAY;
}

/** Whether the next change is sure to get another stamp. Small inodes have room only for whole seconds. */
export function isSettled(path: string, stats: Stats): boolean {
  const step = stats.ctimeMs % 1000 === 0 ? 1000 : 0;
  return hasReliableStamps(path, stats) && Date.now() - stats.ctimeMs > step + CLOCK_TICK_MS;
}

/** Twice as long as a page should stay dirty. */
function readWritebackMs(): number {
  try {
    const setting = (name: string): number =>
      10 * Number(readFileSync(`/proc/sys/vm/dirty_${name}_centisecs`, "utf8"));
    // An interval of zero turns writeback off.
    return 2 * (setting("expire") + (setting("writeback") || Infinity));
  } catch {
    return Infinity;
  }
}

const WRITEBACK_MS = readWritebackMs();

// The kernel sends this if a writer comes in the moment for which a lease is held.
if (libc && Bun.isMainThread) process.on("SIGIO", () => {});

/** Linux gives a file's owner a read lease only if nobody has the file open or mapped for writing. */
function hasNoWriter(fd: number): boolean {
  return libc?.fcntl(fd, F_SETLEASE, F_RDLCK) === 0 && libc.fcntl(fd, F_SETLEASE, F_UNLCK) === 0;
}

/**
 * The same for a file's content. Writing to a mapped page moves the change time only the first time, until the page
 * has been saved. So the file must have no writer now, or have been left alone for longer than that takes.
 */
export function isContentSettled(fd: number, stats: Stats): boolean {
  const path = `/proc/self/fd/${fd}`;
  if (!isSettled(path, stats)) return false;
  return (
    Date.now() - stats.ctimeMs > WRITEBACK_MS || (PLAIN.has(fileSystemOf(path, stats)) && hasNoWriter(fd))
  );
}
