// Linux's inotify, called directly. Unlike `fs.watch`, it can be asked for every change up to this moment.
import { closeSync, readSync } from "node:fs";
import { nextTask } from "../../system/waiting.ts";

const MODIFY = 0x2;
const ATTRIB = 0x4;
const CLOSE_WRITE = 0x8;
/** Moved from, moved to, created and deleted. */
const ENTRY = 0x3c0;
/** The file system was unmounted, or the kernel's queue overflowed. */
const LOST = 0x6000;
const IS_FOLDER = 0x40000000;
const ONLY_REAL_FOLDERS = 0x3000000;
const NONBLOCK_AND_CLOEXEC = 0o2004000;
const HEADER_BYTES = 16;

export interface Change {
  /** Empty for the folder itself. */
  name: string;
  /** `folder`: a subfolder came, went or changed its rights. `lost`: anything may have happened. */
  kind: "content" | "file" | "folder" | "lost";
}

type Listener = (change: Change) => void;

function loadLibrary() {
  const { dlopen } = require("bun:ffi") as typeof import("bun:ffi");
  return dlopen("libc.so.6", {
    inotify_init1: { args: ["i32"], returns: "i32" },
    inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
    inotify_rm_watch: { args: ["i32", "i32"], returns: "i32" },
  }).symbols;
}

function kindOf(mask: number): Change["kind"] {
  if (mask & LOST) return "lost";
  if (mask & IS_FOLDER) return "folder";
  return mask & ENTRY ? "file" : "content";
}

class Inotify {
  readonly #library = loadLibrary();
  readonly #fd = this.#library.inotify_init1(NONBLOCK_AND_CLOEXEC);
  readonly #listeners = new Map<number, Listener[]>();
  readonly #buffer = Buffer.allocUnsafe(64 * 1024);
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #listening: Promise<void>;

  constructor() {
    if (this.#fd < 0) throw new Error("No inotify instance is left.");
    this.#reader = Bun.file(this.#fd).stream().getReader();
    this.#listening = this.#listen();
  }

  async #listen(): Promise<void> {
    for (let next = await this.#reader.read(); !next.done; next = await this.#reader.read()) {
      this.#dispatch(Buffer.from(next.value));
    }
  }

  #dispatch(events: Buffer): void {
    for (let start = 0, end = 0; start < events.length; start = end) {
      end = start + HEADER_BYTES + events.readUInt32LE(start + 12);
      const watch = events.readInt32LE(start);
      const name = events.toString("utf8", start + HEADER_BYTES, end).replace(/\0+$/, "");
      const change = { name, kind: kindOf(events.readUInt32LE(start + 4)) };
      const listeners = watch < 0 ? [...this.#listeners.values()].flat() : this.#listeners.get(watch);
      for (const listener of listeners ?? []) listener(change);
    }
  }

  watch(folder: string, listener: Listener): (() => void) | undefined {
    const mask = MODIFY | ATTRIB | CLOSE_WRITE | ENTRY | ONLY_REAL_FOLDERS;
    const watch = this.#library.inotify_add_watch(this.#fd, Buffer.from(`${folder}\0`), mask);
    if (watch < 0) return undefined;
    // A folder has one watch, by whichever path and however often it is asked for.
    this.#listeners.set(watch, [...(this.#listeners.get(watch) ?? []), listener]);
    return () => {
      const others = this.#listeners.get(watch)?.filter((each) => each !== listener) ?? [];
      if (others.length > 0) return void this.#listeners.set(watch, others);
      if (this.#listeners.delete(watch)) this.#library.inotify_rm_watch(this.#fd, watch);
    };
  }

  async flush(): Promise<void> {
    try {
      for (;;) this.#dispatch(this.#buffer.subarray(0, readSync(this.#fd, this.#buffer)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
    }
    // What the stream has already read is on its way.
    await nextTask();
  }

  async close(): Promise<void> {
    this.#listeners.clear();
    await this.#reader.cancel();
    await this.#listening;
    closeSync(this.#fd);
  }
}

export interface Watcher {
  /** Gives the function that ends the watch, or undefined if the folder cannot be watched. */
  watch(folder: string, listener: Listener): (() => void) | undefined;
  /** Resolves once every change so far has been reported. */
  flush(): Promise<void>;
  close(): Promise<void>;
}

/** A user may have only 128 instances, so all workspaces share one. */
let shared: { inotify: Inotify; users: number } | undefined;

/** Undefined where there is no inotify to be had. */
export function openWatcher(): Watcher | undefined {
  try {
    shared ??= { inotify: new Inotify(), users: 0 };
  } catch {
    return undefined;
  }
  const own = shared;
  own.users++;
  return {
    watch: (folder, listener) => own.inotify.watch(folder, listener),
    flush: () => own.inotify.flush(),
    async close() {
      if (--own.users > 0) return;
      shared = undefined;
      await own.inotify.close();
    },
  };
}
