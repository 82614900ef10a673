// Git's index, as gitformat-index(5) describes it: which files are tracked, and which blob each held when git last read it.
import type { Stats } from "node:fs";
import { join } from "node:path";
import { inspect, readSmallFile } from "../paths.ts";
import type { Repository } from "./folders.ts";

const MAX_BYTES = 256 * 1024 * 1024;
const HEADER_BYTES = 12;
/** Where an entry's fields start. */
const FIELD = { ctime: 0, mtime: 8, inode: 20, size: 36, id: 40 };
const HAS_MORE_FLAGS = 0x4000;
/** A time in milliseconds is a float, which cannot hold nanoseconds. */
const SAME_MS = 0.001;

export class GitIndex {
  /** Where the entries start, by their folder. Every folder on the way has a key, which ends in a slash. */
  readonly #folders = new Map<string, number[]>();
  /** By entry, for version 4, whose entries do not spell them out. */
  readonly #paths = new Map<number, string>();
  /** Names would take more memory than the index does, so only one folder's are held. */
  #latest?: { folder: string; entries: Map<string, number> };
  readonly #bytes: Buffer;
  readonly #writtenMs: number;
  readonly #idBytes: number;

  /** One that is missing or cannot be understood tracks nothing. */
  constructor(readonly repository: Repository) {
    const file = join(repository.own, "index");
    const config = readSmallFile(join(repository.common, "config"), MAX_BYTES)?.toString() ?? "";
    this.#idBytes = /^\s*objectformat\s*=\s*sha256/im.test(config) ? 32 : 20;
    this.#writtenMs = inspect(file)?.mtimeMs ?? 0;
    this.#bytes = readSmallFile(file, MAX_BYTES) ?? Buffer.alloc(0);
    try {
      this.#parse();
    } catch {
      this.#folders.clear();
    }
  }

  /** Whether any file is tracked below a folder, such as `src/`. */
  hasFolder(folder: string): boolean {
    return this.#folders.has(folder);
  }

  /** `folder` is empty for the top. It is quickest to ask about one folder after another. */
  entryOf(folder: string, name: string): number | undefined {
    if (this.#latest?.folder !== folder) {
      const named = (entry: number): [string, number] => [this.#pathOf(entry).slice(folder.length), entry];
      this.#latest = { folder, entries: new Map(this.#folders.get(folder)?.map(named)) };
    }
    return this.#latest.entries.get(name);
  }

  /**
   * Whether a file is untouched since git read it for this entry. Flags such as assume-unchanged have no say. A file
   * that changed in the same tick as the index was written may have changed again, unnoticed.
   */
  isUnchanged(entry: number, { ctimeMs, mtimeMs, ino, size }: Stats): boolean {
    const field = (offset: number): number => this.#bytes.readUInt32BE(entry + offset);
    const isAt = (offset: number, ms: number): boolean =>
      Math.abs(field(offset) * 1000 + field(offset + 4) / 1e6 - ms) < SAME_MS;
    return (
      ctimeMs < this.#writtenMs &&
      isAt(FIELD.ctime, ctimeMs) &&
      isAt(FIELD.mtime, mtimeMs) &&
      field(FIELD.inode) === ino % 2 ** 32 &&
      field(FIELD.size) === size
    );
  }

  /** Only the lower 32 bits of each. */
  fileOf(entry: number): { inode: number; size: number } {
    const bytes = this.#bytes;
    return { inode: bytes.readUInt32BE(entry + FIELD.inode), size: bytes.readUInt32BE(entry + FIELD.size) };
  }

  blobOf(entry: number): string {
    return this.#bytes.toString("hex", entry + FIELD.id, entry + FIELD.id + this.#idBytes);
  }

  #parse(): void {
    const bytes = this.#bytes;
    const version = bytes.readUInt32BE(4);
    if (bytes.toString("latin1", 0, 4) !== "DIRC" || version > 4) return;
    let path = bytes.subarray(0, 0);
    let at = HEADER_BYTES;
    for (let left = bytes.readUInt32BE(8); left > 0; left--) {
      const entry = at;
      at = this.#startOfName(entry);
      if (version < 4) {
        const end = this.#endOfName(at);
        this.#add(bytes.toString("utf8", at, end), entry);
        at = end + 8 - ((end - entry) % 8);
        continue;
      }
      // The path is the one before, less this many bytes, and then a new end.
      let dropped = -1;
      do dropped = (dropped + 1) * 128 + (bytes.readUInt8(at) & 127);
      while (bytes.readUInt8(at++) & 128);
      const end = this.#endOfName(at);
      path = Buffer.concat([path.subarray(0, path.length - dropped), bytes.subarray(at, end)]);
      this.#add(this.#paths.getOrInsert(entry, path.toString()), entry);
      at = end + 1;
    }
  }

  #pathOf(entry: number): string {
    const start = this.#startOfName(entry);
    return this.#paths.get(entry) ?? this.#bytes.toString("utf8", start, this.#endOfName(start));
  }

  #startOfName(entry: number): number {
    const flags = entry + FIELD.id + this.#idBytes;
    return flags + (this.#bytes.readUInt16BE(flags) & HAS_MORE_FLAGS ? 4 : 2);
  }

  #endOfName(start: number): number {
    const end = this.#bytes.indexOf(0, start);
    if (end < 0) throw new RangeError("The index is cut off.");
    return end;
  }

  #add(path: string, entry: number): void {
    this.#folder(path.slice(0, path.lastIndexOf("/") + 1)).push(entry);
  }

  #folder(path: string): number[] {
    const known = this.#folders.get(path);
    if (known) return known;
    if (path.length > 1) this.#folder(path.slice(0, path.lastIndexOf("/", path.length - 2) + 1));
    return this.#folders.getOrInsert(path, []);
  }
}
