// Whether a file's content is the user's: from a commit that no command made, or one that they had in the project.
import { dirname, relative } from "node:path";
import { type Repository, repositoryOf } from "./folders.ts";
import { History } from "./history.ts";
import type { Ledgers, Tip } from "./ledger.ts";
import { isMergeOf } from "./merges.ts";
import { Objects, objectId } from "./objects.ts";

const MERGE_SIDES = 16;
const LINK = "120000";
const SUBMODULE = "160000";

/** Git may have changed the ends of the lines on their way out. */
const spellingsOf = (content: Buffer): Buffer[] => [
  content,
  Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1"),
];

/** Starts git for a repository when a question first needs it. */
export class Provenance implements Disposable {
  readonly #histories = new Map<string, History>();

  constructor(
    readonly gitFolders: string[],
    readonly ledgers: Ledgers,
  ) {}

  [Symbol.dispose](): void {
    for (const { objects } of this.#histories.values()) objects[Symbol.dispose]();
  }

  #repositoryAround(path: string): Repository | undefined {
    const repository = repositoryOf(dirname(path));
    const isKnown =
      repository && [repository.own, repository.common].every((each) => this.gitFolders.includes(each));
    return isKnown ? repository : undefined;
  }

  /** An inner repository may be a clone of the outer one, or a submodule whose commit that names. */
  async #tipsOf({ top, common }: Repository): Promise<Tip[]> {
    const own = this.ledgers.of(common).read().tips;
    const outer = await this.#open(top);
    if (!outer || outer.repository.common === common) return own;
    const pinned = (await Array.fromAsync(outer.history.versions(outer.name))).filter(
      ({ mode }) => mode === SUBMODULE,
    );
    const { tips } = this.ledgers.of(outer.repository.common).read();
    return [...pinned.map(({ id }): Tip => ({ id, maker: "user" })), ...tips, ...own];
  }

  async #open(path: string): Promise<{ repository: Repository; history: History; name: string } | undefined> {
    const repository = this.#repositoryAround(path);
    if (!repository || repository.top === path) return undefined;
    let history = this.#histories.get(repository.own);
    if (!history) {
      const tips = await this.#tipsOf(repository);
      history = new History(new Objects(repository), tips);
      this.#histories.set(repository.own, history);
    }
    return { repository, history, name: relative(repository.top, path) };
  }

  async isSubmodule(path: string): Promise<boolean> {
    const place = await this.#open(path);
    for await (const { mode } of place?.history.versions(place.name) ?? [])
      if (mode === SUBMODULE) return true;
    return false;
  }

  async isUsersLink(path: string, target: Buffer): Promise<boolean> {
    const place = await this.#open(path);
    for await (const { mode, id } of place?.history.versions(place.name) ?? []) {
      if (mode === LINK && id === objectId("blob", target, id)) return true;
    }
    return false;
  }

  /** `former` is what the file held just before. */
  async isUsersFile(path: string, content: Buffer, former?: Buffer): Promise<boolean> {
    const place = await this.#open(path);
    if (!place) return false;
    const { repository, history, name } = place;
    const spellings = spellingsOf(content);
    const matches = (id: string): boolean => spellings.some((each) => objectId("blob", each, id) === id);
    const had = this.ledgers.of(repository.common).read().files.get(name) ?? [];
    if (had.some(matches)) return true;
    const ids = had.slice(0, MERGE_SIDES / 2);
    for await (const { mode, id } of history.versions(name)) {
      if (!mode.startsWith("100")) continue;
      if (matches(id)) return true;
      ids.push(id);
    }
    const sides = former ? [former] : [];
    for (const id of [...new Set(ids)].slice(0, MERGE_SIDES)) {
      const blob = await history.objects.read(id);
      if (blob && !former?.equals(blob.content)) sides.push(blob.content);
    }
    return isMergeOf(name, content, sides);
  }

  /** Whether git took a file away in following the user's commits. */
  async isUsersRemoval(path: string, former: Buffer): Promise<boolean> {
    const place = await this.#open(path);
    const head = await place?.history.objects.commit("HEAD");
    if (!place || !head) return false;
    const { history, name } = place;
    if (await history.objects.read(`:0:${name}`)) return false;
    // Edits to a tracked file are git's to discard. Any other must be in a commit or a stash.
    let isKept = !(await history.versions(name).next()).done;
    for (const each of spellingsOf(former))
      isKept ||= !!(await history.objects.read(objectId("blob", each, head.id)));
    return isKept && ((await history.isBasedOnAbsence(name)) || (await history.deletes(name)));
  }
}
