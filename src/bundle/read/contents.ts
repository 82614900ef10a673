// Which files belong to a bundle when it is packed or copied.

import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  type Dirent,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  statSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import ignore from "ignore";
import { Failure } from "../../wire/failure.ts";
import { isLoadedPath, isPrivatePath, isWithin } from "../files.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import { type Ignores, isIgnored, rulesWithin } from "./ignores.ts";
import { readText } from "./reader.ts";
import type { Repository } from "./repository.ts";

export interface BundleFile {
  /** Relative to the bundle, with forward slashes. */
  file: string;
  /** The real path that its bytes are read from. */
  source: string;
  size: number;
  mtimeMs: number;
  executable: boolean;
}

export interface ListOptions {
  /** For a copy that must behave as its source does: ignore files do not apply to what the loader reads. */
  keepLoaded?: boolean;
  /** For a copy that leaves the machine: a symlink that leads out of the bundle is a `Failure`. */
  refuseOutward?: boolean;
  /** The names of the ignore files that apply, if not all do. */
  ignoreFiles?: string[];
  /** The ignore files above the bundle, which apply too. */
  repository?: Repository;
  /** Real paths to leave out, such as the output itself. */
  except?: string[];
  /** Told the real path of each folder just before it is listed, for a watcher. */
  onFolder?(path: string): void;
}

const CHUNK_BYTES = 1024 * 1024;

/** In this order, so that .abignore can bring back what git ignores. */
const IGNORE_FILES = [".gitignore", ".abignore"];

/**
 * The bundle's regular files, sorted, without private and ignored ones. Symlinks are followed, but for those that
 * are broken, make a loop or lead to a private file. `root` is a real path.
 */
export function listFiles(root: string, options: ListOptions = {}): BundleFile[] {
  const files: BundleFile[] = [];
  let entries = 0;
  let bytes = 0;

  /** `parents` are the real paths of the folders that lead here. */
  /** Only the bundle's own ignore files leave out what git tracks. */
  function isCommitted(rules: Ignores[], path: string): boolean {
    const own = rules.filter(({ above }) => !above);
    return Boolean(options.repository?.tracked.has(path)) && !isIgnored(own, path);
  }

  const walk = (prefix: string, folder: string, parents: string[], inherited: Ignores[]): void => {
    if (parents.length > LIMITS.depth) throw overLimit(`${prefix} is more than ${LIMITS.depth} folders deep`);
    options.onFolder?.(folder);
    const listing = readdirSync(folder, { withFileTypes: true });
    const rules = [...readIgnores(prefix, folder, listing, options.ignoreFiles), ...inherited];
    for (const listed of listing) {
      const file = prefix + listed.name;
      if (isPrivatePath(listed.name)) continue;
      const source = listed.isSymbolicLink() ? realTarget(folder, listed) : join(folder, listed.name);
      const stats = source && statSync(source, { throwIfNoEntry: false });
      if (!stats || options.except?.includes(source)) continue;
      const isKept = options.keepLoaded && isLoadedPath(file);
      const path = stats.isDirectory() ? `${file}/` : file;
      const isListed = !isKept && isIgnored(rules, path);
      if (isListed && !isCommitted(rules, path)) continue;

      if (listed.isSymbolicLink()) {
        if (options.refuseOutward && !isWithin(root, source)) throw outwardLink(file, source);
        const isLoop = [...parents, folder].some((parent) => isWithin(source, parent));
        if (isLoop || isPrivatePath(relative(root, source))) continue;
      }
      if (++entries > LIMITS.bundleFiles) throw overLimit(`it has more than ${LIMITS.bundleFiles} files`);
      if (stats.isDirectory())
        walk(path, source, [...parents, folder], isListed ? rules : rulesWithin(rules, path));
      if (!stats.isFile()) continue;
      bytes += stats.size;
      if (bytes > LIMITS.bundleBytes) {
        throw overLimit(`${file} takes it past ${mebibytes(LIMITS.bundleBytes)}`);
      }
      files.push({
        file,
        source,
        size: stats.size,
        mtimeMs: stats.mtimeMs,
        executable: isExecutableMode(stats.mode),
      });
    }
  };

  walk("", root, [], options.repository?.ignores ?? []);
  return files.sort(byPath);
}

const byPath = (a: BundleFile, b: BundleFile): number => (a.file < b.file ? -1 : 1);

/** Sorts files from several listings, and holds them to the limits of one. */
export function checkTotals(files: BundleFile[]): BundleFile[] {
  if (files.length > LIMITS.bundleFiles) throw overLimit(`it has more than ${LIMITS.bundleFiles} files`);
  if (files.reduce((bytes, { size }) => bytes + size, 0) > LIMITS.bundleBytes) {
    throw overLimit(`its packages take it past ${mebibytes(LIMITS.bundleBytes)}`);
  }
  return files.sort(byPath);
}

/** The execute bit is all that a copy keeps of a mode. */
export const isExecutableMode = (mode: number): boolean => (mode & 0o100) > 0;
export const modeOf = (executable: boolean): number => (executable ? 0o755 : 0o644);

/** Writes `files` under `destination` as regular files with plain modes. It never replaces one. */
export function copyFiles(files: BundleFile[], destination: string): void {
  const made = new Set<string>();
  for (const { file, source, executable } of files) {
    const path = join(destination, file);
    if (!made.has(dirname(path))) mkdirSync(dirname(path), { recursive: true });
    made.add(dirname(path));
    copyFileSync(source, path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    chmodSync(path, modeOf(executable));
  }
}

/** A file a megabyte at a time, so that its size does not matter. Each chunk is the caller's to keep. */
export function* readChunks(path: string): Generator<Buffer> {
  const descriptor = openSync(path, "r");
  try {
    for (let left = fstatSync(descriptor).size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      const length = readSync(descriptor, chunk);
      if (length === 0) return;
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

function realTarget(folder: string, link: Dirent): string | undefined {
  try {
    return realpathSync(join(folder, link.name));
  } catch {
    return undefined;
  }
}

function readIgnores(prefix: string, folder: string, listing: Dirent[], kinds = IGNORE_FILES): Ignores[] {
  const names = kinds.filter((name) => listing.some((listed) => listed.name === name));
  const texts = names.map((name) => {
    const path = join(folder, name);
    try {
      return statSync(path).isFile() ? readText(path) : "";
    } catch (cause) {
      throw new Failure("BUNDLE_INVALID", `${prefix}${name} cannot be read as UTF-8 text`, { cause });
    }
  });
  if (texts.length === 0) return [];
  return [{ prefix, rules: ignore({ allowRelativePaths: true }).add(texts.join("\n")) }];
}

function overLimit(problem: string): Failure {
  const hint = "List what the agent does not need in .gitignore or .abignore.";
  return new Failure("BUNDLE_TOO_LARGE", `the bundle is too large: ${problem}`, { hint });
}

/** As in git, a file cannot come back while its folder is ignored. */
export const howToUnignore = (file: string): string =>
  `Add "!${file}" to .abignore${file.includes("/") ? ", after such a line for each ignored folder above it" : ""}.`;

export function outwardLink(file: string, target: string): Failure {
  const hint = "Copy it in, or list it in .abignore.";
  return new Failure("OUTWARD_LINK", `${file} is a symlink that leaves the bundle for ${target}`, { hint });
}
