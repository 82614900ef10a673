// Starts the triggers and channels of each served bundle, and swaps them with it. Nothing is loaded until a bundle has one.

import type { Agent } from "../agent/agent.ts";
import { HttpError } from "../http/error.ts";
import type { Incoming } from "../http/router.ts";
import { idOf } from "../sessions/registry.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Channels } from "../triggers/channels/channels.ts";
import type { Triggers } from "../triggers/triggers.ts";

export class ServedTriggers {
  #triggers?: Promise<Triggers>;
  #channels?: Promise<Channels>;

  constructor(private readonly sessions: Sessions) {}

  /** For the agents that are served now, and those that come later. */
  start(): void {
    this.sessions.agents.whileServed((agent) => {
      const retired = new AbortController();
      void this.#serve(agent, retired.signal);
      return () => retired.abort();
    });
  }

  /** Its caller is not known yet, so a refusal does not say which agents there are. */
  async receive({ request, params }: Incoming): Promise<Response> {
    const agent = this.#agentOf(params);
    const receipt = agent && (await (await this.#triggers)?.receive(agent, params.name ?? "", request));
    if (!receipt) throw new HttpError(404, "NOT_FOUND", "There is no such webhook.");
    return Response.json(receipt, { status: receipt.status === "ignored" ? 200 : 202 });
  }

  async receiveInChannel({ request, params }: Incoming): Promise<Response> {
    const agent = this.#agentOf(params);
    const response =
      agent && (await (await this.#channels)?.receive(agent.bundle, params.name ?? "", request));
    if (!response) throw new HttpError(404, "NOT_FOUND", "There is no channel with a webhook at this path.");
    return response;
  }

  /** Resolves after `drained` has. */
  async stop(drained: Promise<void>): Promise<void> {
    await Promise.all([
      (await this.#triggers)?.stop(drained),
      (await this.#channels)?.stop(drained),
      drained,
    ]);
  }

  async #serve(agent: Agent, retired: AbortSignal): Promise<void> {
    const { key, triggers, channels } = agent.bundle;
    const { runs } = this.sessions.agents.runtime.store;
    // What a bundle's former triggers have left is tidied up too. If the store is down, the next start does that.
    if (triggers.length + channels.length === 0 && !(await runs.hasAny(key).catch(() => false))) return;
    const [all] = await Promise.all([
      this.#load(),
      // Channels come first, since a run may have a report for one at once.
      channels.length > 0 && this.#loadChannels().then((loaded) => loaded.connect(agent.bundle, retired)),
    ]);
    all.serve(agent, retired);
  }

  #agentOf({ agent: id }: Incoming["params"]): Agent | undefined {
    return this.sessions.agents.served.find(({ bundle }) => id === undefined || idOf(bundle) === id);
  }

  #loadChannels(): Promise<Channels> {
    this.#channels ??= import("../triggers/channels/channels.ts").then(
      async ({ Channels }) => new Channels(await this.#load()),
    );
    return this.#channels;
  }

  #load(): Promise<Triggers> {
    this.#triggers ??= import("../triggers/triggers.ts").then(({ Triggers }) => new Triggers(this.sessions));
    return this.#triggers;
  }
}
