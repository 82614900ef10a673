// The embedded ripgrep. It is only asked which files hold no match, so if it fails or is absent, a search is
// slower and finds the same.
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { dependencies } from "../../../../../package.json";
import { inspect } from "../../../../sandbox/paths.ts";
import { newId } from "../../../../system/ids.ts";
import { CLOCK_TICK_MS } from "./stamps.ts";

const FLAGS = [
  "--no-config",
  "--files-without-match",
  "--null",
  // The walk has chosen the folders, and chooses among their files.
  "--max-depth=1",
  "--no-ignore",
  "--hidden",
  "--no-unicode",
  // As grep does, it decodes a file that has UTF-16's byte-order mark.
  "--encoding=auto",
  // It holds a whole line in memory, and a file may be one line.
  "--max-filesize=64M",
];

/** The paths are literal so that the compiler embeds the one for its target. Windows goes without. */
async function embedded(): Promise<{ default: string } | undefined> {
  if (process.platform === "linux" && process.arch === "x64") {
    return import("@vscode/ripgrep-linux-x64/bin/rg", { with: { type: "file" } });
  }
  if (process.platform === "linux" && process.arch === "arm64") {
    return import("@vscode/ripgrep-linux-arm64/bin/rg", { with: { type: "file" } });
  }
  if (process.platform === "darwin" && process.arch === "x64") {
    return import("@vscode/ripgrep-darwin-x64/bin/rg", { with: { type: "file" } });
  }
  if (process.platform === "darwin" && process.arch === "arm64") {
    return import("@vscode/ripgrep-darwin-arm64/bin/rg", { with: { type: "file" } });
  }
}

/** A program must be a file to run, so it is copied to `cache` once. Undefined if that cannot be done. */
export async function installRipgrep(cache: string): Promise<string | undefined> {
  const path = join(cache, `rg-${dependencies["@vscode/ripgrep"]}-${process.platform}-${process.arch}`);
  if (inspect(path)?.size) return path;
  const draft = join(cache, newId("draft"));
  try {
    const source = await embedded();
    if (!source) return undefined;
    mkdirSync(cache, { recursive: true, mode: 0o700 });
    writeFileSync(draft, readFileSync(source.default), { mode: 0o700 });
    renameSync(draft, path);
    return path;
  } catch {
    if (inspect(draft)) rmSync(draft);
    return undefined;
  }
}

/**
 * The folders in which nothing was added, removed or renamed since a time, nor on the way to them from `root`.
 * In any other, a link may have led ripgrep elsewhere, and its verdict would tell of a file outside.
 */
export function untouchedSince(time: number, root: string, folders: string[]): Set<string> {
  const ways = new Set(folders);
  for (const folder of ways) if (folder !== root) ways.add(dirname(folder));
  // A folder is looked at before its parent, which then vouches for the way to it.
  const still = [...ways]
    .sort((a, b) => b.length - a.length)
    .filter((folder) => {
      const stats = inspect(folder);
      return stats?.isDirectory() && stats.ctimeMs < time - CLOCK_TICK_MS;
    });
  const untouched = new Set<string>();
  for (const folder of still.reverse()) {
    const parent = dirname(folder);
    if (folder === root || folder === parent || untouched.has(parent)) untouched.add(folder);
  }
  return untouched;
}

export interface Query {
  program: string;
  /** In ripgrep's syntax. */
  patterns: string[];
  /** Only files whose name fits this glob need be read. */
  names: string;
  /** The folders lie in or below it. */
  root: string;
  signal?: AbortSignal;
}

/** By folder, the names of files. */
export type Verdicts = Map<string, Set<string>>;

/** `places` has each folder by the path that ripgrep was given. */
function readVerdicts(output: string, places: Map<string, string>): Verdicts {
  const verdicts: Verdicts = new Map();
  // What follows the last NUL is empty, or was cut short.
  for (const path of output.split("\0").slice(0, -1)) {
    const cut = path.lastIndexOf("/") + 1;
    const folder = places.get(path.slice(0, cut));
    // Two names that are not UTF-8 may read the same.
    if (!folder || path.includes("\ufffd")) continue;
    verdicts.getOrInsertComputed(folder, () => new Set()).add(path.slice(cut));
  }
  return verdicts;
}

/** The files directly in these folders that were read to their end, and hold no match. */
export async function filesWithout(
  { program, patterns, names, root, signal }: Query,
  folders: string[],
): Promise<Verdicts> {
  // It looks up each part of every path that it prints, so short ones save it a fifth of its time.
  const places = new Map(folders.map((folder) => [`./${join(relative(root, folder), "./")}`, folder]));
  const wanted = [`--glob=${names}`, ...patterns.map((pattern) => `--regexp=${pattern}`)];
  const file = join(dirname(program), newId("out"));
  let fd: number | undefined;
  try {
    // A pipe would wake this process for every path.
    fd = openSync(file, "wx+", 0o600);
    rmSync(file);
    // It stays in this process's group, and so ends with it.
    const options = { cwd: root, signal, env: {}, stdout: fd, stderr: "ignore" } as const;
    await Bun.spawn([program, ...FLAGS, ...wanted, "--", ...places.keys()], options).exited;
    const output = Buffer.allocUnsafe(fstatSync(fd).size);
    return readVerdicts(output.toString("utf8", 0, readSync(fd, output, 0, output.length, 0)), places);
  } catch {
    return new Map();
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
