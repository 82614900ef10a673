// Reads a repository that commands can write to. Git runs in a sandbox of its own, as the repository's settings may
// name programs, and each object is checked against its id, as the file that holds it may have been forged.

import type { Subprocess } from "bun";
import { spawnChild } from "../../system/children.ts";
import { systemArguments } from "../bubblewrap/system-mounts.ts";
import { findProgram, trustedPath } from "../programs.ts";
import type { Repository } from "./folders.ts";

const DEADLINE_MS = 20_000;
const MAX_OBJECT_BYTES = 16 * 1024 * 1024;

export interface GitObject {
  id: string;
  type: string;
  content: Buffer;
}

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
}

export interface TreeEntry {
  id: string;
  mode: string;
}

/** `like` is any id of the repository, whose length tells which hash it uses. */
export function objectId(type: string, content: Buffer, like = ""): string {
  const hasher = new Bun.CryptoHasher(like.length === 64 ? "sha256" : "sha1");
  return hasher.update(`${type} ${content.length}\0`).update(content).digest("hex");
}

function parseTree({ id, content }: GitObject): Map<string, TreeEntry> {
  const entries = new Map<string, TreeEntry>();
  for (let start = 0, end = 0; start < content.length; start = end) {
    const [space, nul] = [content.indexOf(32, start), content.indexOf(0, start)];
    if (space < 0 || nul < space) break;
    end = nul + 1 + id.length / 2;
    const entry = {
      mode: content.toString("latin1", start, space),
      id: content.toString("hex", nul + 1, end),
    };
    entries.set(content.toString("utf8", space + 1, nul), entry);
  }
  return entries;
}

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as T;
}

/** One request at a time. */
export class Objects implements Disposable {
  readonly #child: Subprocess<"pipe", "pipe", "ignore">;
  readonly #output: ReadableStreamDefaultReader<Uint8Array>;
  readonly #commits = new Map<string, Promise<Commit | undefined>>();
  readonly #trees = new Map<string, Promise<Map<string, TreeEntry> | undefined>>();
  #received = Buffer.alloc(0);

  constructor({ own, common }: Pick<Repository, "own" | "common">) {
    const sandbox = [
      findProgram("bwrap") ?? "/usr/bin/bwrap",
      ...systemArguments(),
      "--ro-bind",
      common,
      common,
    ];
    const git = ["git", "--no-replace-objects", `--git-dir=${own}`, "--work-tree=/", "cat-file", "--batch"];
    this.#child = spawnChild([...sandbox, ...git], {
      cwd: "/",
      env: { PATH: trustedPath() },
      stdio: ["pipe", "pipe", "ignore"],
      timeout: DEADLINE_MS,
      killSignal: "SIGKILL",
    });
    this.#output = this.#child.stdout.getReader();
  }

  [Symbol.dispose](): void {
    this.#child.kill("SIGKILL");
  }

  async #receive(): Promise<boolean> {
    const { value } = await this.#output.read();
    if (value) this.#received = Buffer.concat([this.#received, value]);
    return value !== undefined;
  }

  /** `name` is an id, a ref, or `:path` for a file in the index. */
  async read(name: string): Promise<GitObject | undefined> {
    if (/[\r\n]/.test(name) || this.#child.killed) return undefined;
    // If git has died, its output ends.
    void Promise.allSettled([
      Promise.try(() => this.#child.stdin.write(`${name}\n`)),
      Promise.try(() => this.#child.stdin.flush()),
    ]);
    while (!this.#received.includes(10)) if (!(await this.#receive())) return undefined;
    const start = this.#received.indexOf(10) + 1;
    const [, id = "", type = "", size] =
      /^(\w+) (\w+) (\d+)\n/.exec(this.#received.toString("utf8", 0, start)) ?? [];
    if (Number(size) > MAX_OBJECT_BYTES) return void this[Symbol.dispose]();
    const end = size === undefined ? start : start + Number(size) + 1;
    while (this.#received.length < end) if (!(await this.#receive())) return undefined;
    const content = this.#received.subarray(start, end - 1);
    this.#received = this.#received.subarray(end);
    const expected = /^[0-9a-f]{40,}$/.test(name) ? name : id;
    return size !== undefined && objectId(type, content, id) === expected ? { id, type, content } : undefined;
  }

  /** Looks through a tag. */
  commit(name: string): Promise<Commit | undefined> {
    return remember(this.#commits, name, async () => {
      const object = await this.read(name);
      const [header = ""] = object?.content.toString("latin1").split("\n\n") ?? [];
      const ids = (field: string): string[] =>
        header.match(new RegExp(`(?<=^${field} )[0-9a-f]{40,}$`, "gm")) ?? [];
      const [target] = ids(object?.type === "tag" ? "object" : "tree");
      if (!object || !target || object.type === "blob") return undefined;
      return object.type === "tag"
        ? this.commit(target)
        : { id: object.id, tree: target, parents: ids("parent") };
    });
  }

  #tree(id: string): Promise<Map<string, TreeEntry> | undefined> {
    return remember(this.#trees, id, () => this.read(id).then((object) => object && parseTree(object)));
  }

  /** What a commit holds at a path. */
  async entry(commit: Commit, path: string): Promise<TreeEntry | undefined> {
    let entry: TreeEntry | undefined = { id: commit.tree, mode: "40000" };
    for (const name of path.split("/")) {
      if (entry?.mode !== "40000") return undefined;
      entry = (await this.#tree(entry.id))?.get(name);
    }
    return entry;
  }
}
