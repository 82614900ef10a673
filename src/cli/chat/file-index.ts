// The files that `@` offers: those that a search would look at.
import { join, sep } from "node:path";
import type { Workspace } from "../../sandbox/types.ts";
import { nextTask, within } from "../../system/waiting.ts";
import { walk } from "../../tools/builtin/files/search/walk.ts";

const MAX_FILES = 300_000;
/** The walk gives way this often, so that typing stays smooth. */
const SLICE_MS = 8;
/** A list that is older is made again, but is used meanwhile if that takes longer than a keystroke. */
const FRESH_MS = 5000;
const KEYSTROKE_MS = 50;
/** After this, the first list is used as far as it has come. */
const FIRST_WAIT_MS = 2000;

export class FileIndex {
  /** Relative to the workspace. */
  #paths?: string[];
  #walking?: Promise<void>;
  #walkedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly workspace: Workspace) {}

  /** For when files are likely to have changed. */
  expire(): void {
    this.#walkedAt = Number.NEGATIVE_INFINITY;
  }

  async paths(): Promise<string[]> {
    if (!this.#walking && performance.now() - this.#walkedAt > FRESH_MS) {
      const patience = this.#paths ? KEYSTROKE_MS : FIRST_WAIT_MS;
      const done = this.#walk().finally(() => {
        this.#walking = undefined;
      });
      this.#walking = within(patience, done);
    }
    await this.#walking;
    return this.#paths ?? [];
  }

  async #walk(): Promise<void> {
    const layout = this.workspace.layout();
    const start = join(layout.root, sep).length;
    const paths: string[] = [];
    this.#paths ??= paths;
    let pauseAt = performance.now() + SLICE_MS;
    for (const path of walk(layout, layout.root).take(MAX_FILES)) {
      paths.push(path.slice(start).replaceAll(sep, "/"));
      if (performance.now() < pauseAt) continue;
      await nextTask();
      pauseAt = performance.now() + SLICE_MS;
    }
    this.#paths = paths;
    this.#walkedAt = performance.now();
  }
}

/** The best first: by the name's start, in the name, in the path, and then letters in order. Shorter wins a tie. */
export function* rank(paths: string[], query: string): Generator<string> {
  const text = RegExp.escape(query);
  // Each gap stops at the next letter, so a failed match does not backtrack.
  const letters = [...query].map(RegExp.escape).map((letter) => `[^${letter}]*${letter}`);
  const given = new Set<string>();
  for (const source of [`(?:^|/)${text}[^/]*$`, `${text}[^/]*$`, text, `^${letters.join("")}`]) {
    const pattern = new RegExp(source, "i");
    const found = paths.filter((path) => pattern.test(path) && !given.has(path));
    for (const path of found.sort((a, b) => a.length - b.length)) {
      given.add(path);
      yield path;
    }
  }
}
