// The folders that sandboxes have as /tmp. A name says whose process made it, so what a killed one left can be found.
import { mkdtempSync, readdirSync, readlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../system/ids.ts";
import { inspect, realPath } from "../paths.ts";
import { readProc, unlessGone } from "../processes.ts";
import { removeFolder } from "../remove.ts";

const HEARTBEAT_MS = 60_000;
/** For a folder of another machine or container, whose process cannot be looked up. */
const SILENCE_MS = 10 * HEARTBEAT_MS;

/** Within this, a process id means one process. */
const SCOPE = sha256(
  readProc("sys/kernel/random/boot_id") + unlessGone(() => readlinkSync("/proc/self/ns/pid")),
).slice(0, 12);

/** Starts the name of what belongs to this process. */
export const OWN_PREFIX = `ab-sandbox-${SCOPE}-${process.pid}-`;

const NAME = /^ab-sandbox-(?<scope>\w{12})-(?<pid>\d+)-/;

const own = new Set<string>();
const swept = new Set<string>();

export function isAbandoned(folder: string, name: string): boolean {
  const { scope, pid } = name.match(NAME)?.groups ?? {};
  const stats = pid ? inspect(join(folder, name)) : undefined;
  if (!stats || stats.isSymbolicLink() || stats.uid !== process.getuid?.()) return false;
  if (scope !== SCOPE) return Date.now() - stats.ctimeMs > SILENCE_MS;
  if (process.platform !== "linux") return !unlessGone(() => process.kill(Number(pid), 0));
  return !/\) [^Z]/.test(readProc(`${pid}/stat`));
}

async function sweep(folder: string): Promise<void> {
  const names = (unlessGone(() => readdirSync(folder)) ?? []).filter((name) => isAbandoned(folder, name));
  // Another process may be at the same work, and what stays is tried again.
  await Promise.allSettled(names.map((name) => removeFolder(join(folder, name))));
}

function beat(): void {
  for (const path of own) unlessGone(() => utimesSync(path, new Date(), new Date()));
  for (const folder of swept) void sweep(folder);
}

/** Shows other machines that its owner lives, until the function that it gives is called. */
export function keepFresh(path: string): () => void {
  own.add(path);
  return () => void own.delete(path);
}

/** Removes what dead processes left in a folder, now and from time to time. */
export async function keepSwept(folder: string): Promise<void> {
  if (swept.has(folder)) return;
  if (swept.size === 0) setInterval(beat, HEARTBEAT_MS).unref();
  swept.add(folder);
  await sweep(folder);
}

/** Where a conversation's /tmp goes, and a word for its name. */
export interface TemporaryPlace {
  folder: string;
  label: string;
}

export class Temporary {
  readonly path: string;
  readonly #swept: Promise<void>;

  constructor({ folder, label }: TemporaryPlace) {
    this.path = mkdtempSync(join(realPath(folder), `${OWN_PREFIX}${label}-`));
    own.add(this.path);
    this.#swept = keepSwept(folder);
  }

  /** Leaves out programs' settings, since it is also the home folder, and the mount points of what lies in the real /tmp. */
  hasFiles(): boolean {
    const entries = unlessGone(() => readdirSync(this.path, { withFileTypes: true })) ?? [];
    return entries.some(
      (entry) => !entry.name.startsWith(".") && !(entry.isDirectory() && inspect(join("/tmp", entry.name))),
    );
  }

  async remove(): Promise<void> {
    own.delete(this.path);
    await Promise.all([removeFolder(this.path), this.#swept]);
  }
}
