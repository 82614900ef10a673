// The one place where agents are made, swapped and retired.
import { type Agent, createAgent, type Runtime } from "../agent/agent.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { SessionRecord } from "../wire/events.ts";
import { describeError } from "../wire/failure.ts";

export interface LoadOptions {
  /** What differs from the registry's own runtime. */
  runtime?: Partial<Runtime>;
  /** Called once it is retired, its work has ended and its processes have stopped. */
  onClosed?(): Promise<void>;
}

/** Is given an agent that is now served. What it gives back is called when the agent no longer is. */
export type Attachment = (agent: Agent) => (() => void) | undefined;

/** What clients call an agent. Never the bundle's key, which may be a path on the server. */
export const idOf = ({ manifest }: ResolvedBundle): string => manifest.id ?? "agent";

/** An agent stays while it is served or is bound to a session, and then until its work has ended. */
export class Registry {
  #served: readonly Agent[] = [];
  readonly #bound = new Map<string, Agent>();
  readonly #loaded = new Map<Agent, LoadOptions & { detach: (() => void)[] }>();
  readonly #attachments: Attachment[] = [];
  readonly #retiring = new Set<Promise<void>>();

  constructor(readonly runtime: Runtime) {}

  /** The first is the default. */
  get served(): readonly Agent[] {
    return this.#served;
  }

  /** Those that are bound to a session too. */
  get loaded(): Agent[] {
    return [...this.#loaded.keys()];
  }

  /** Starts nothing. Serve, bind or retire it next. */
  load(bundle: ResolvedBundle, options: LoadOptions = {}): Agent {
    const agent = createAgent(bundle, { ...this.runtime, ...options.runtime });
    this.#loaded.set(agent, { ...options, detach: [] });
    return agent;
  }

  /** The agent for a session's next turn. A running turn keeps the one that it began with. */
  find({ id, bundle }: Pick<SessionRecord, "id" | "bundle">): Agent | undefined {
    return this.#bound.get(id) ?? this.#served.find((agent) => agent.bundle.key === bundle);
  }

  /** False once it is retired. */
  has(agent: Agent): boolean {
    return this.#loaded.has(agent);
  }

  /** Serves these in place of all others, in one step. Those that go are detached before any is attached. */
  serve(agents: readonly Agent[]): void {
    const before = this.#served;
    this.#served = agents;
    for (const agent of before.filter((each) => !agents.includes(each))) {
      for (const detach of this.#loaded.get(agent)?.detach.splice(0) ?? []) detach();
      this.retire(agent);
    }
    for (const agent of agents.filter((each) => !before.includes(each))) {
      for (const attachment of this.#attachments) this.#attach(agent, attachment);
    }
  }

  /** Serves it alone. */
  activate(agent: Agent): Agent {
    this.serve([agent]);
    return agent;
  }

  /** For what lasts as long as an agent is served, such as a timer. It applies to those served now and later. */
  whileServed(attachment: Attachment): void {
    this.#attachments.push(attachment);
    for (const agent of this.#served) this.#attach(agent, attachment);
  }

  /** The session keeps it, whatever is served later. Without an agent, it has its own bundle's again. */
  bind(sessionId: string, agent?: Agent): void {
    const replaced = this.#bound.get(sessionId);
    if (agent) this.#bound.set(sessionId, agent);
    else this.#bound.delete(sessionId);
    if (replaced) this.retire(replaced);
  }

  /** Retires every agent. False if there is none. */
  unload(): boolean {
    const hasAny = this.#loaded.size > 0;
    this.#bound.clear();
    this.serve([]);
    for (const agent of this.#loaded.keys()) this.retire(agent);
    return hasAny;
  }

  /** Resolves once all work has ended and all processes have stopped. */
  async close(): Promise<void> {
    this.unload();
    await Promise.all(this.#retiring);
  }

  /** Closes it once its work has ended, unless it is served or bound. */
  retire(agent: Agent): void {
    const options = this.#loaded.get(agent);
    if (!options || [...this.#served, ...this.#bound.values()].includes(agent)) return;
    this.#loaded.delete(agent);
    const closing = agent
      .close()
      .then(options.onClosed)
      .catch((error) => this.runtime.log("warn", describeError(error)))
      .finally(() => this.#retiring.delete(closing));
    this.#retiring.add(closing);
  }

  #attach(agent: Agent, attachment: Attachment): void {
    const detach = attachment(agent);
    if (detach) this.#loaded.get(agent)?.detach.push(detach);
  }
}
