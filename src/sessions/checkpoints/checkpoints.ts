// The checkpoints of this process's sessions in one project. Nothing is read until a call may change a file.
import type { Runtime } from "../../agent/agent.ts";
import type { Writes } from "../../agent/pipeline/writes.ts";
import type { Workspace } from "../../sandbox/types.ts";
import { Queue, within } from "../../system/waiting.ts";
import type { PathChange } from "../../wire/checkpoints.ts";
import { describeError } from "../../wire/failure.ts";
import type { Recorder } from "./recorder.ts";

/** For a tool that takes no notice of being stopped. */
const PATIENCE_MS = 5000;

export class Checkpoints {
  #recorder?: Recorder;
  readonly #queue = new Queue();
  readonly #running = new Set<Promise<void>>();

  constructor(private readonly runtime: Pick<Runtime, "store" | "env" | "log">) {}

  /** For just before a call runs. Gives what to call once it has ended, however it does. Neither rejects. */
  async begin(
    sessionId: string,
    sequence: number,
    workspace: Workspace,
    writes: Writes,
  ): Promise<() => Promise<void>> {
    const { checkpoints } = this.runtime.store;
    const ended = Promise.withResolvers<void>();
    this.#running.add(ended.promise);
    const finish = await this.#inOrder(async () => {
      this.#recorder ??= new (await import("./recorder.ts")).Recorder(workspace, this.runtime.env);
      return this.#recorder.begin(writes);
    });
    return async () => {
      await this.#inOrder(async () => {
        const changes: PathChange[] =
          (await finish?.((...file) => checkpoints.keep(sessionId, ...file))) ?? [];
        if (changes.length > 0)
          await checkpoints.add(sessionId, { sequence, folder: workspace.root, changes });
      });
      this.#running.delete(ended.promise);
      ended.resolve();
    };
  }

  /** A turn that is stopped ends before its command does, and so before the command's changes are stored. */
  async settle(): Promise<void> {
    if (this.#running.size > 0) await within(PATIENCE_MS, Promise.all(this.#running));
    await this.#queue.settled();
  }

  async close(): Promise<void> {
    await this.settle();
    await this.#recorder?.close();
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T | undefined> {
    return this.#queue.run(work).catch((error) => {
      this.runtime.log("warn", `what this call changes cannot be undone: ${describeError(error)}`);
      return undefined;
    });
  }
}
