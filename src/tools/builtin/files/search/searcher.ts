// Hands searches to a process of their own, which stays for the next since it has then learned the tree.
import { lstatSync } from "node:fs";
import { spawnSelf } from "../../../../system/executable.ts";
import { unlessAborted, within } from "../../../../system/waiting.ts";
import { Failure } from "../../../../wire/failure.ts";
import type { ToolContext } from "../../../tool.ts";
import type { Place } from "../place.ts";
import type { Reply, Search } from "./search-child.ts";

const DEADLINE_MS = 30_000;
/** How long a search waits for those before it. Then it gets another process. */
const PATIENCE_MS = 250;
const IDLE_MS = 5 * 60_000;
/** It does not forget folders that have gone, so a busy one is replaced now and then. */
const LIFETIME_MS = 60 * 60_000;

class Searcher {
  /** Settles when it is free. */
  running: Promise<unknown> | undefined;
  hasEnded = false;
  readonly #startedAt = Date.now();
  readonly #idle = setTimeout(() => this.end(), IDLE_MS).unref();
  #onReply = (_reply: Reply): void => {};
  readonly #child = spawnSelf(["run-search"], {
    cwd: "/",
    // A search makes much short-lived garbage, which would otherwise double the process's size.
    env: { BUN_JSC_gcMaxHeapSize: `${4 * 1024 * 1024}` },
    stdio: ["ignore", "ignore", "ignore"],
    ipc: (reply: Reply) => this.#onReply(reply),
    serialization: "json",
    onExit: () => {
      this.hasEnded = true;
      this.#onReply({ problem: "The search's process ended unexpectedly." });
    },
  });

  async ask(search: Search, signal: AbortSignal): Promise<Reply> {
    const { promise, resolve } = Promise.withResolvers<Reply>();
    this.#onReply = resolve;
    this.#idle.refresh();
    this.#child.unref();
    this.#child.send(search);
    const asking = within(DEADLINE_MS, unlessAborted(promise, signal));
    this.running = asking;
    const reply = await asking;
    this.running = undefined;
    if (!reply || Date.now() - this.#startedAt > LIFETIME_MS) this.end();
    signal.throwIfAborted();
    return reply ?? { problem: `The search took over ${DEADLINE_MS} ms. Simplify or narrow it.` };
  }

  end(): void {
    this.hasEnded = true;
    clearTimeout(this.#idle);
    this.#child.kill("SIGKILL");
  }
}

/** One serves all workspaces. */
let resident: Searcher | undefined;

/** The process remembers the names of the files that it has seen, and sketches of their text. */
export async function forgetSearches(): Promise<void> {
  const searcher = resident;
  resident = undefined;
  await searcher?.running;
  searcher?.end();
}

async function handOver(search: Search, signal: AbortSignal): Promise<Reply> {
  const until = Date.now() + PATIENCE_MS;
  while (resident?.running && Date.now() < until) await within(until - Date.now(), resident.running);
  signal.throwIfAborted();
  if (!resident || resident.hasEnded) resident = new Searcher();
  if (!resident.running) return resident.ask(search, signal);
  const extra = new Searcher();
  return extra.ask(search, signal).finally(() => extra.end());
}

export async function runSearch(
  request: Omit<Search, "layout" | "stops" | "cache">,
  { workspace, signal }: ToolContext,
): Promise<string> {
  const { deny, ask } = workspace.policies.approval;
  const search: Search = {
    ...request,
    layout: workspace.layout(),
    stops: [...deny, ...ask],
    cache: workspace.cache,
  };
  const reply = await handOver(search, signal);
  if ("problem" in reply) throw new Failure("SEARCH", reply.problem);
  return reply.text;
}

/** Fails, with the nearest paths, if there is nothing at the place. */
export async function mustExist({ real, shown }: Place, context: ToolContext): Promise<void> {
  try {
    lstatSync(real);
  } catch (error) {
    // Whoever opens it names any other cause.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") return;
    // A hint takes a process, which is worth it only for a model.
    const hint =
      context.conversation && (await runSearch({ start: real, isMissing: true }, context).catch(() => ""));
    throw new Failure("FILE", `${shown} does not exist.`, { hint });
  }
}
