// A listing of every folder below some tops, kept current. With a watcher, only what has changed is read again.
import { type Stats, statfsSync } from "node:fs";
import { dirname, join } from "node:path";
import { nextTask } from "../../system/waiting.ts";
import { inspect, SETTLE_MS } from "../paths.ts";
import type { Change, Watcher } from "./inotify.ts";

const FOLDERS_PER_TICK = 250;

/** ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. Others can change without this kernel's knowledge. */
const LOCAL = new Set([0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630]);

export interface Listed {
  /** Where to go on. */
  folders: string[];
  /** Whether the listing says anything else. */
  isNotable: boolean;
  /** Whether it depends on what the folder's files hold. */
  readsFiles: boolean;
}

interface Node<Listing> {
  inode: number;
  listing?: Listing;
  /** The folder's time stamp, if it can tell whether the listing is still right. */
  changed?: number;
  unwatch?: () => void;
}

function isLocal(folder: string): boolean {
  try {
    return LOCAL.has(statfsSync(folder).type);
  } catch {
    return false;
  }
}

export class Tree<Listing extends Listed> {
  /** By folder. */
  readonly notable = new Map<string, Listing>();
  readonly #nodes = new Map<string, Node<Listing>>();
  readonly #stale = new Set<string>();
  readonly #replaced = new Set<string>();
  /** Folders whose changes may go unreported. */
  readonly #unwatched = new Set<string>();
  readonly #localDevices = new Map<number, boolean>();

  constructor(
    readonly list: (folder: string) => Listing,
    readonly watcher?: Watcher,
    readonly onChange?: (path: string, kind: Change["kind"]) => void,
  ) {}

  /** One at a time. */
  async update(tops: string[]): Promise<void> {
    await this.watcher?.flush();
    for (const top of tops) if (this.#nodes.get(top)?.inode !== inspect(top)?.ino) this.#replaced.add(top);
    for (const folder of this.#replaced) this.#forget(folder);
    const stale = new Set(this.#stale);
    this.#replaced.clear();
    this.#stale.clear();
    let count = 0;
    for (const start of [...tops.filter((top) => !this.#nodes.has(top)), ...stale.union(this.#unwatched)]) {
      // It may have gone with a folder above it.
      const pending = this.#nodes.has(start) || tops.includes(start) ? [start] : [];
      for (const folder of pending) {
        for (const child of this.#read(folder, stale.has(folder))) pending.push(child);
        if (++count % FOLDERS_PER_TICK !== 0) continue;
        // A walk's garbage would otherwise set the process's peak size.
        Bun.gc(false);
        await nextTask();
      }
    }
  }

  async close(): Promise<void> {
    for (const { unwatch } of this.#nodes.values()) unwatch?.();
    await this.watcher?.close();
  }

  /** Gives the subfolders that are new. */
  #read(folder: string, hasChanged: boolean): string[] {
    const stats = inspect(folder);
    if (!stats?.isDirectory()) {
      this.#forget(folder);
      return [];
    }
    // The watch comes first, so that nothing happens unseen between the two.
    const node = this.#nodes.get(folder) ?? this.#add(folder, stats);
    if (!hasChanged && node.changed === stats.ctimeMs) return [];
    const listing = this.list(folder);
    const kept = new Set(node.listing && listing.folders);
    for (const child of node.listing?.folders ?? []) if (!kept.has(child)) this.#forget(child);
    node.listing = listing;
    node.changed = !listing.readsFiles && Date.now() - stats.ctimeMs > SETTLE_MS ? stats.ctimeMs : undefined;
    if (listing.isNotable) this.notable.set(folder, listing);
    else this.notable.delete(folder);
    return listing.folders.filter((child) => !this.#nodes.has(child));
  }

  #add(folder: string, { dev: device, ino: inode }: Stats): Node<Listing> {
    const node: Node<Listing> = { inode };
    node.unwatch = this.watcher?.watch(folder, ({ name, kind }) => {
      const path = join(folder, name);
      if (kind !== "content" || node.listing?.readsFiles) this.#stale.add(folder);
      if (kind === "folder" && name) this.#replaced.add(path);
      if (kind === "lost") this.#replaced.add(folder);
      this.onChange?.(path, kind);
    });
    if (!this.#localDevices.has(device)) this.#localDevices.set(device, isLocal(folder));
    const isReported =
      node.unwatch && this.#localDevices.get(device) && !this.#unwatched.has(dirname(folder));
    if (!isReported) this.#unwatched.add(folder);
    this.#nodes.set(folder, node);
    return node;
  }

  #forget(folder: string): void {
    const node = this.#nodes.get(folder);
    node?.unwatch?.();
    for (const collection of [this.#nodes, this.notable, this.#unwatched]) collection.delete(folder);
    for (const child of node?.listing?.folders ?? []) this.#forget(child);
  }
}
