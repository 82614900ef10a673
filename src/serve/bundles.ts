// The bundle that is being served, and those that the operator has given to single sessions.
import { type Agent, createAgent, type Runtime } from "../agent/agent.ts";
import { isError } from "../bundle/diagnostics/codes.ts";
import { placeOf } from "../bundle/diagnostics/frame.ts";
import { type OpenedBundle, openBundle, redactBundle } from "../bundle/open.ts";

import type { Mode } from "../bundle/types.ts";
import { Failure } from "../wire/failure.ts";

interface Loaded {
  opened: OpenedBundle;
  agent: Agent;
  loadedAt: number;
}

export class Bundles {
  #active?: Loaded;
  readonly #bound = new Map<string, Loaded>();
  readonly #retiring = new Set<Promise<void>>();

  constructor(
    private readonly runtime: Runtime,
    private readonly mode?: Mode,
  ) {}

  agentFor = (sessionId = ""): Agent | undefined => (this.#bound.get(sessionId) ?? this.#active)?.agent;

  isBound = (sessionId: string): boolean => this.#bound.has(sessionId);

  /** Makes a bundle the active one. A session that is named keeps it, whatever is loaded later. */
  activate(opened: OpenedBundle, sessionId?: string): Agent {
    const { resolved } = opened;
    // `--no-sandbox` does not reach a hosted bundle.
    const isSandboxed = !this.runtime.noSandbox || resolved.mode === "hosted";
    const agent = createAgent(resolved, {
      ...this.runtime,
      noSandbox: !isSandboxed,
      shell: isSandboxed ? "sandboxed" : "always",
    });
    const replaced = [this.#active, this.#bound.get(sessionId ?? "")];
    this.#active = { opened, agent, loadedAt: Date.now() };
    if (sessionId) this.#bound.set(sessionId, this.#active);
    this.#retire(replaced);
    return agent;
  }

  /** Changes nothing if it fails. */
  async load(path: string, sessionId?: string): Promise<OpenedBundle> {
    const opened = await openBundle(path, { mode: this.mode });
    const errors = opened.resolved.diagnostics.filter(isError);
    if (errors.length > 0) {
      const lines = errors.map((error) => `${placeOf(error)}: ${error.message} [${error.code}]`);
      throw new Failure("BUNDLE_INVALID", lines.join("\n"));
    }
    if (sessionId && !(await this.runtime.store.sessions.get(sessionId))) {
      throw new Failure("SESSION_NOT_FOUND", `There is no session ${sessionId}.`);
    }
    void announce(this.activate(opened, sessionId), this.runtime.log);
    return redactBundle(opened);
  }

  info(): (OpenedBundle & { loadedAt: number }) | null {
    return this.#active ? { ...redactBundle(this.#active.opened), loadedAt: this.#active.loadedAt } : null;
  }

  /** Also takes it from the sessions that it was given to. */
  unload(): { unloaded: boolean } {
    const active = this.#active;
    this.#active = undefined;
    for (const [sessionId, loaded] of this.#bound) if (loaded === active) this.#bound.delete(sessionId);
    this.#retire([active]);
    return { unloaded: active !== undefined };
  }

  async close(): Promise<void> {
    const all = [this.#active, ...this.#bound.values()];
    this.#active = undefined;
    this.#bound.clear();
    this.#retire(all);
    await Promise.all(this.#retiring);
  }

  /** An agent that nothing refers to closes, once its running turns have finished. */
  #retire(candidates: (Loaded | undefined)[]): void {
    const inUse = new Set([this.#active, ...this.#bound.values()]);
    for (const loaded of new Set(candidates)) {
      if (!loaded || inUse.has(loaded)) continue;
      const closing = loaded.agent.close().finally(() => this.#retiring.delete(closing));
      this.#retiring.add(closing);
    }
  }
}

/** Starts an agent's servers, and tells the operator what was capped and what keeps it from being ready. */
export async function announce(agent: Agent, log: Runtime["log"]): Promise<void> {
  for (const notice of agent.policy.notices) log("warn", notice);
  for (const problem of await agent.problems()) log("error", `not ready: ${problem}`);
}
