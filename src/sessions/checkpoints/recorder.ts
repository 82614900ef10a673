// Looks at a project before and after each call that may change it. What changes between calls is the user's doing.
import { dirname, relative } from "node:path";
import type { Writes } from "../../agent/pipeline/writes.ts";
import { inspect } from "../../sandbox/paths.ts";
import type { Workspace } from "../../sandbox/types.ts";
import type { Environment } from "../../system/environment.ts";
import type { PathChange } from "../../wire/checkpoints.ts";
import { type Comparison, compare } from "./changes.ts";
import { type Found, isSameState, look } from "./disk.ts";
import type { Difference } from "./entry.ts";
import { Mirror } from "./mirror.ts";
import { Scope } from "./scope.ts";

/** Ends the recording of a call. `keep` is given the content that each file had before. */
export type Finish = (keep: (digest: string, content: Buffer) => Promise<unknown>) => Promise<PathChange[]>;

/** One method at a time, and that includes a `Finish`. The calls between them may overlap. */
export class Recorder {
  #mirror?: Mirror;
  #openCalls = 0;
  /** Found when one call began while another was running. */
  #unclaimed: Difference[] = [];
  #startedAt = 0;

  constructor(
    private readonly workspace: Pick<Workspace, "root" | "cache" | "layout">,
    private readonly env: Environment,
  ) {}

  async begin({ files, isOpen }: Writes): Promise<Finish> {
    const named = new Map(files.flatMap((file) => this.#lookAhead(file)));
    if (isOpen) await this.#open();
    return async (keep) => {
      const changes: PathChange[] = [];
      const add = async ({ path, before, after }: Comparison): Promise<void> => {
        const skip = before.skip ?? after.skip;
        const shown = relative(this.workspace.root, path);
        if (skip) changes.push({ path: shown, skip });
        if (skip || isSameState(before.state, after.state)) return;
        if (before.state?.kind === "file" && before.content) await keep(before.state.digest, before.content);
        changes.push({ path: shown, before: before.state, after: after.state });
      };
      for await (const found of isOpen ? this.#close() : []) if (!named.has(found.path)) await add(found);
      for (const [path, { before, ctimeMs }] of named) {
        if (!before.skip) await add({ path, before, after: look(path) });
        else if (inspect(path)?.ctimeMs !== ctimeMs) await add({ path, before, after: {} });
      }
      return changes;
    };
  }

  async close(): Promise<void> {
    const mirror = this.#mirror;
    this.#mirror = undefined;
    this.#unclaimed = [];
    await mirror?.close();
  }

  /** The file, and the folders that must be made for it. */
  #lookAhead(file: string): [string, { before: Found; ctimeMs?: number }][] {
    const skip = Scope.skipAt(this.workspace.layout(), this.env, file);
    const missing: string[] = [];
    for (let folder = dirname(file); !skip && !inspect(folder); folder = dirname(folder))
      missing.push(folder);
    return [file, ...missing].map((path) => [
      path,
      { before: skip ? { skip } : look(path), ctimeMs: inspect(path)?.ctimeMs },
    ]);
  }

  async #open(): Promise<void> {
    const differences = await this.#refresh();
    if (this.#openCalls > 0) this.#unclaimed = this.#unclaimed.concat(differences);
    else {
      if (this.#mirror?.isWorn) await this.close().then(() => this.#refresh());
      this.#startedAt = Date.now();
    }
    this.#openCalls++;
  }

  async *#close(): AsyncGenerator<Comparison> {
    this.#openCalls--;
    const differences = netOf([...this.#unclaimed.splice(0), ...(await this.#refresh())]);
    const { spool } = this.#mirror as Mirror;
    yield* compare(differences, this.#startedAt, { spool, cache: this.workspace.cache });
  }

  async #refresh(): Promise<Difference[]> {
    const { workspace, env } = this;
    this.#mirror ??= new Mirror(workspace.root, Scope.ofRoot(workspace.layout(), env), workspace.cache);
    try {
      return await this.#mirror.refresh();
    } catch (error) {
      // One that has looked at only a part would take the rest for new.
      await this.close();
      throw error;
    }
  }
}

/** One for each path. */
function netOf(differences: Difference[]): Difference[] {
  return [...Map.groupBy(differences, ({ path }) => path)].map(([path, all]) => ({
    path,
    before: all[0]?.before,
    after: all.at(-1)?.after,
  }));
}
