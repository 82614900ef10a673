// What is known of who made a repository's commits. A commit's author proves nothing, so the refs are noted before
// and after commands. It is kept on disk, or one session could commit a hook and the next one check it out.
//
//   user <id>           a ref named this commit, and no command could have made it do so
//   command <id>        a command may have
//   file <id> <path>    the user had this content in a protected file
import { appendFileSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { sha256 } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { inspect } from "../paths.ts";
import { repositoryOf } from "./folders.ts";
import { objectId } from "./objects.ts";

const VERSION = "v1";

export interface Tip {
  id: string;
  maker: "user" | "command";
}

class Ledger {
  readonly #file: string;
  /** Lines that matter only once a command can have changed something, so they are written then. */
  readonly #unsaved = new Set<string>();
  readonly #seen = new Set<string>();

  constructor(folder: string, gitFolder: string) {
    this.#file = join(folder, "commits", VERSION, sha256(gitFolder).slice(0, 32));
  }

  hasSeen(id: string): boolean {
    return this.#seen.has(id);
  }

  noteTips(ids: string[], maker: Tip["maker"]): void {
    const fresh = ids.filter((id) => !this.#seen.has(id));
    for (const id of fresh) {
      this.#seen.add(id);
      this.#unsaved.add(`${maker} ${id}`);
    }
    if (maker === "command" && fresh.length > 0) this.save();
  }

  noteFile(path: string, id: string): void {
    this.#unsaved.add(`file ${id} ${JSON.stringify(path)}`);
  }

  #saved(): string[] {
    return inspect(this.#file) ? readFileSync(this.#file, "utf8").split("\n") : [];
  }

  save(): void {
    if (this.#unsaved.size === 0) return;
    const saved = new Set(this.#saved());
    const lines = [...this.#unsaved].filter((line) => !saved.has(line));
    makePrivateFolder(dirname(this.#file));
    appendFileSync(this.#file, lines.map((line) => `${line}\n`).join(""));
    this.#unsaved.clear();
  }

  /** The tips are oldest first, and the first record of each counts. `files` has the ids by path. */
  read(): { tips: Tip[]; files: Map<string, string[]> } {
    const tips = new Map<string, Tip>();
    const files = new Map<string, string[]>();
    for (const line of [...this.#saved(), ...this.#unsaved]) {
      const [, kind, id = "", quoted] = /^(\w+) (\w+)(?: (".*"))?$/s.exec(line) ?? [];
      if (quoted) files.set(JSON.parse(quoted), [id, ...(files.get(JSON.parse(quoted)) ?? [])]);
      else if ((kind === "user" || kind === "command") && !tips.has(id)) tips.set(id, { id, maker: kind });
    }
    return { tips: [...tips.values()], files };
  }
}

export class Ledgers {
  readonly #ledgers = new Map<string, Ledger>();
  readonly #noted = new WeakSet<Buffer>();

  constructor(readonly folder: string) {}

  of(gitFolder: string): Ledger {
    const ledger = this.#ledgers.get(gitFolder) ?? new Ledger(this.folder, gitFolder);
    this.#ledgers.set(gitFolder, ledger);
    return ledger;
  }

  save(): void {
    for (const ledger of this.#ledgers.values()) ledger.save();
  }

  /** `tips` has the ids by git folder. */
  hasNewTips(tips: Map<string, string[]>): boolean {
    return [...tips].some(([folder, ids]) => !ids.every((id) => this.of(folder).hasSeen(id)));
  }

  /** Notes that the user has this content, so that git may take it away and bring it back. */
  noteFile(path: string, content: Buffer): void {
    const repository =
      this.#noted.has(content) || path.includes("/.git/") ? undefined : repositoryOf(dirname(path));
    this.#noted.add(content);
    if (repository)
      this.of(repository.common).noteFile(relative(repository.top, path), objectId("blob", content));
  }
}
