// The part of a repository's history that no command made.
import type { Tip } from "./ledger.ts";
import type { Commit, Objects, TreeEntry } from "./objects.ts";

/** How far back to look, beyond the tips themselves. */
const MAX_ANCESTORS = 3000;
const MAX_OWN_COMMITS = 500;

/**
 * A user's tip vouches for its ancestors, except for those that were known by then as a command's. So a commit stays
 * the user's when a command points a branch at it, and stays a command's when the user builds on it.
 */
async function* usersCommits(objects: Objects, tips: Tip[]): AsyncGenerator<Commit> {
  const commandTips = new Map<string, number>();
  const pending: { id: string; since: number }[] = [];
  for (const { id, maker } of tips) {
    if (maker === "command") commandTips.set(id, commandTips.size);
    else pending.push({ id, since: commandTips.size });
  }
  const limit = pending.reverse().length + MAX_ANCESTORS;
  const visited = new Map<string, number>();
  for (const { id, since } of pending) {
    if ((commandTips.get(id) ?? since) < since || (visited.get(id) ?? since + 1) <= since) continue;
    const commit = await objects.commit(id);
    if (commit && !visited.has(id)) yield commit;
    visited.set(id, since);
    if (visited.size > limit) return;
    for (const parent of commit?.parents ?? []) pending.push({ id: parent, since });
  }
}

/** It is read only as far as a question needs. */
export class History {
  readonly #unread: AsyncGenerator<Commit>;
  readonly #read: Commit[] = [];

  constructor(
    readonly objects: Objects,
    tips: Tip[],
  ) {
    this.#unread = usersCommits(objects, tips);
  }

  async *commits(): AsyncGenerator<Commit> {
    for (let index = 0; ; index++) {
      const commit: Commit | undefined = this.#read[index] ?? (await this.#unread.next()).value;
      if (!commit) return;
      this.#read[index] = commit;
      yield commit;
    }
  }

  /** Each different thing that the path has held, roughly the newest first. */
  async *versions(path: string): AsyncGenerator<TreeEntry> {
    const seen = new Set<string>();
    for await (const commit of this.commits()) {
      const entry = await this.objects.entry(commit, path);
      if (!entry || seen.has(entry.mode + entry.id)) continue;
      seen.add(entry.mode + entry.id);
      yield entry;
    }
  }

  /** Whether the path is absent from one of the user's commits that the checkout is, or is built on. */
  async isBasedOnAbsence(path: string): Promise<boolean> {
    const users = new Set((await Array.fromAsync(this.commits())).map(({ id }) => id));
    const pending = new Set(["HEAD", "MERGE_HEAD"]);
    for (const name of pending) {
      const commit = pending.size < MAX_OWN_COMMITS ? await this.objects.commit(name) : undefined;
      if (!commit) continue;
      if (!users.has(commit.id)) for (const parent of commit.parents) pending.add(parent);
      else if (!(await this.objects.entry(commit, path))) return true;
    }
    return false;
  }

  /** Whether one of the user's commits deletes the path. */
  async deletes(path: string): Promise<boolean> {
    for await (const commit of this.commits()) {
      if (await this.objects.entry(commit, path)) continue;
      const parent = commit.parents[0] && (await this.objects.commit(commit.parents[0]));
      if (parent && (await this.objects.entry(parent, path))) return true;
    }
    return false;
  }
}
