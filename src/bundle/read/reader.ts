// The loader's only way to the disk. Nothing here throws: what cannot be read becomes a diagnostic.
import { type Dirent, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { posix } from "node:path";
import type { Diagnostic } from "../../wire/diagnostic.ts";
import { diagnostic, type Kind, type Place } from "../diagnostics/codes.ts";
import { isOwnFile } from "../files.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import type { OutwardLink } from "../types.ts";

export interface Entry {
  /** Relative to the bundle. */
  file: string;
  type: "file" | "folder" | "special file";
  /** For a symlink, the real path that it leads to. */
  target?: string;
}

/** Of one kind in one file. A generated file could otherwise give a million. */
const MAX_ALIKE = 100;

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** The same text whatever byte-order mark and line ends the file was saved with. Throws unless it is UTF-8. */
export function readText(path: string): string {
  return UTF8.decode(readFileSync(path)).replace(/\r\n?/g, "\n");
}

function typeOf(entry: Dirent | Stats): Entry["type"] {
  if (entry.isFile()) return "file";
  return entry.isDirectory() ? "folder" : "special file";
}

const reasonOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? String(error);

export class Reader {
  readonly diagnostics: Diagnostic[] = [];
  readonly outwardLinks: OutwardLink[] = [];
  readonly #listings = new Map<string, Dirent[]>();
  readonly #counts = new Map<string, number>();
  readonly #found = new Map<string, Entry | undefined>();

  /** `root` is a real path. */
  constructor(readonly root: string) {}

  report(kind: Kind, place: Place, message: string, hint?: string): void {
    const group = `${kind} ${place.file}`;
    const count = (this.#counts.get(group) ?? 0) + 1;
    this.#counts.set(group, count);
    if (count > MAX_ALIKE + 1) return;
    const rest = "from here on, more faults of this kind in this file are not listed";
    this.diagnostics.push(
      count > MAX_ALIKE ? diagnostic(kind, place, rest) : diagnostic(kind, place, message, hint),
    );
  }

  /** In the same order on every system. The bundle itself is ".". */
  list(folder: string): Dirent[] {
    let listing = this.#listings.get(folder);
    if (listing) return listing;
    try {
      listing = readdirSync(`${this.root}/${folder}`, { withFileTypes: true });
    } catch (error) {
      this.report("unreadable-file", { file: folder }, `this folder cannot be read (${reasonOf(error)})`);
      listing = [];
    }
    listing.sort((a, b) => (a.name < b.name ? -1 : 1));
    this.#listings.set(folder, listing);
    return listing;
  }

  /** What a listed name is, or leads to. A broken symlink is reported as `ifBroken`. */
  follow(folder: string, listed: Dirent, ifBroken: Kind = "unreadable-file"): Entry | undefined {
    const file = folder === "." ? listed.name : `${folder}/${listed.name}`;
    if (!listed.isSymbolicLink()) return { file, type: typeOf(listed) };
    try {
      const type = typeOf(statSync(`${this.root}/${file}`));
      const target = realpathSync(`${this.root}/${file}`);
      if (!isOwnFile(this.root, target)) {
        this.outwardLinks.push({ file, target });
        const hint = "copy it in, or the bundle will not work elsewhere";
        this.report("outward-symlink", { file }, `this symlink leaves the bundle for ${target}`, hint);
      }
      return { file, type, target };
    } catch (error) {
      this.report(ifBroken, { file }, `this symlink leads nowhere (${reasonOf(error)})`);
      return undefined;
    }
  }

  /** Goes by the listing, so that letter case counts on every system. */
  has(file: string): boolean {
    return this.#listed(file) !== undefined;
  }

  /** Whatever is at a path, if anything is. */
  entry(file: string): Entry | undefined {
    const listed = this.#listed(file);
    return listed && this.follow(posix.dirname(file), listed);
  }

  /** Which of a file's two names is in use. */
  choose(preferred: string, other: string): string | undefined {
    const [chosen, shadowed] = [preferred, other].filter((file) => this.has(file));
    if (shadowed) {
      const message = `this file is ignored, because ${chosen} is there too`;
      this.report("shadowed-file", { file: shadowed }, message, "keep one of them");
    }
    return chosen;
  }

  /** A file or folder at a fixed place, if it is there and of that type. */
  find(file: string, type: Entry["type"]): Entry | undefined {
    if (this.#found.has(file)) return this.#found.get(file);
    const entry = this.entry(file);
    this.#found.set(file, entry && this.expect(entry, type) ? entry : undefined);
    return this.#found.get(file);
  }

  expect({ file, type }: Entry, expected: Entry["type"]): boolean {
    if (type === expected) return true;
    this.report("wrong-file-type", { file }, `this must be a ${expected}, but it is a ${type}`);
    return false;
  }

  /** The text of a file at a fixed place, if it is there and can be read. */
  text(file: string): string | undefined {
    const entry = this.find(file, "file");
    return entry && this.read(entry);
  }

  read(entry: Entry): string | undefined {
    const { file } = entry;
    if (!this.expect(entry, "file")) return undefined;
    const limit = /\.(json|toml)$/.test(file) ? LIMITS.configBytes : LIMITS.markdownBytes;
    try {
      const { size } = statSync(`${this.root}/${file}`);
      // The files of /proc claim to be empty, and some never end.
      if (size === 0) return "";
      if (size <= limit) return readText(`${this.root}/${file}`);
      this.report("over-limit", { file }, `this file is larger than the limit of ${mebibytes(limit)}`);
    } catch (error) {
      if (error instanceof TypeError) {
        this.report("not-utf8", { file }, "this file is not UTF-8 text", "save it with the UTF-8 encoding");
      } else this.report("unreadable-file", { file }, `this file cannot be read (${reasonOf(error)})`);
    }
    return undefined;
  }

  #listed(file: string): Dirent | undefined {
    const { dir, base } = posix.parse(file);
    if (dir && !this.find(dir, "folder")) return undefined;
    return this.list(dir || ".").find(({ name }) => name === base);
  }
}
