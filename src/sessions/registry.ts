// The one place where agents are made, swapped and retired.
import { type Agent, createAgent, type Runtime } from "../agent/agent.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { describeError, Failure } from "../wire/failure.ts";

export interface LoadOptions {
  /** What differs from the registry's own runtime. */
  runtime?: Partial<Runtime>;
  /** Called once it is retired, its work has ended and its processes have stopped. */
  onClosed?(): Promise<void>;
}

/** An agent stays while it is the active one or is bound to a session, and then until its work has ended. */
export class Registry {
  #active?: Agent;
  readonly #bound = new Map<string, Agent>();
  readonly #loaded = new Map<Agent, LoadOptions>();
  readonly #retiring = new Set<Promise<void>>();

  constructor(readonly runtime: Runtime) {}

  /** Starts nothing. Activate or bind it next. */
  load(bundle: ResolvedBundle, options: LoadOptions = {}): Agent {
    const agent = createAgent(bundle, { ...this.runtime, ...options.runtime });
    this.#loaded.set(agent, options);
    return agent;
  }

  /** The agent for a session's next turn, or for a new session. A running turn keeps the one that it began with. */
  find(sessionId = ""): Agent | undefined {
    return this.#bound.get(sessionId) ?? this.#active;
  }

  require(sessionId?: string): Agent {
    const agent = this.find(sessionId);
    if (!agent) throw new Failure("NO_BUNDLE", "No bundle is loaded.");
    return agent;
  }

  /** False once it is retired. */
  has(agent: Agent): boolean {
    return this.#loaded.has(agent);
  }

  isBound(sessionId: string): boolean {
    return this.#bound.has(sessionId);
  }

  activate(agent: Agent): Agent {
    const replaced = this.#active;
    this.#active = agent;
    this.#retire(replaced);
    return agent;
  }

  /** The session keeps it, whatever is activated later. Without an agent, it has the active one again. */
  bind(sessionId: string, agent?: Agent): void {
    const replaced = this.#bound.get(sessionId);
    if (agent) this.#bound.set(sessionId, agent);
    else this.#bound.delete(sessionId);
    this.#retire(replaced);
  }

  /** Retires the active agent, and takes it from the sessions that it was bound to. False if there is none. */
  unload(): boolean {
    const active = this.#active;
    this.#active = undefined;
    for (const [sessionId, agent] of this.#bound) if (agent === active) this.#bound.delete(sessionId);
    this.#retire(active);
    return active !== undefined;
  }

  /** Resolves once all work has ended and all processes have stopped. */
  async close(): Promise<void> {
    this.#active = undefined;
    this.#bound.clear();
    for (const agent of this.#loaded.keys()) this.#retire(agent);
    await Promise.all(this.#retiring);
  }

  #retire(agent?: Agent): void {
    const options = agent && this.#loaded.get(agent);
    if (!options || agent === this.#active || this.#bound.values().some((bound) => bound === agent)) return;
    this.#loaded.delete(agent);
    const closing = agent
      .close()
      .then(options.onClosed)
      .catch((error) => this.runtime.log("warn", describeError(error)))
      .finally(() => this.#retiring.delete(closing));
    this.#retiring.add(closing);
  }
}
