// Watches the folders that a build read, one by one: a recursive watch would take in node_modules and the epochs.
import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { isPrivatePath, isWithin } from "../../bundle/files.ts";
import { describeError } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";

/** One save is several events. */
const QUIET_MS = 15;
/** A file that is written without pause must not hold every build back. */
const LONGEST_WAIT_MS = 500;

export class Watcher {
  readonly #watchers = new Map<string, FSWatcher>();
  #wanted = new Set<string>();
  #quiet?: Timer;
  #deadline?: Timer;
  #hasWarned = false;

  constructor(
    private readonly onChange: () => void,
    private readonly log: Log,
  ) {}

  /** Call it before the folder is read, so that no change falls between the two. */
  add(folder: string): void {
    this.#wanted.add(folder);
    if (this.#watchers.has(folder)) return;
    try {
      const watcher = watch(folder, (kind, name) => this.#notice(folder, kind, name ?? ""));
      this.#watchers.set(
        folder,
        watcher.on("error", () => this.#drop(folder)),
      );
    } catch (error) {
      if (this.#hasWarned || (error as ErrnoException).code === "ENOENT") return;
      this.#hasWarned = true;
      this.log("warn", `some changes will be missed: ${describeError(error)}`, { source: "watcher" });
    }
  }

  /** Stops watching what has not been added since the last call. */
  prune(): void {
    for (const folder of this.#watchers.keys()) if (!this.#wanted.has(folder)) this.#drop(folder);
    this.#wanted = new Set();
  }

  close(): void {
    this.#disarm();
    for (const folder of this.#watchers.keys()) this.#drop(folder);
  }

  #notice(folder: string, kind: string, name: string): void {
    if (isPrivatePath(name)) return;
    if (kind === "rename") this.#dropTree(join(folder, name));
    clearTimeout(this.#quiet);
    this.#quiet = setTimeout(this.#fire, QUIET_MS);
    this.#deadline ??= setTimeout(this.#fire, LONGEST_WAIT_MS);
  }

  #fire = (): void => {
    this.#disarm();
    this.onChange();
  };

  #disarm(): void {
    clearTimeout(this.#quiet);
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
  }

  /** A watch stays with a folder that was moved or deleted, and would miss the one that takes its name. */
  #dropTree(path: string): void {
    if (!this.#watchers.has(path)) return;
    for (const folder of this.#watchers.keys()) if (isWithin(path, folder)) this.#drop(folder);
  }

  #drop(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }
}
