// Starts the triggers of each served bundle, and swaps them with it. Nothing is loaded until a bundle has one.
import { HttpError } from "../http/error.ts";
import type { Incoming } from "../http/router.ts";
import { idOf } from "../sessions/registry.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Triggers } from "../triggers/triggers.ts";

export class ServedTriggers {
  #triggers?: Promise<Triggers>;

  constructor(private readonly sessions: Sessions) {}

  /** For the agents that are served now, and those that come later. */
  start(): void {
    this.sessions.agents.whileServed((agent) => {
      // Once any are running, a bundle that has lost its last trigger is tidied up too.
      if (agent.bundle.triggers.length === 0 && !this.#triggers) return undefined;
      const retired = new AbortController();
      void this.#load().then((triggers) => triggers.serve(agent, retired.signal));
      return () => retired.abort();
    });
  }

  /** Its caller is not known yet, so a refusal does not say which agents there are. */
  async receive({ request, params }: Incoming): Promise<Response> {
    const { agent: id, name = "" } = params;
    const agent = this.sessions.agents.served.find(({ bundle }) => id === undefined || idOf(bundle) === id);
    const receipt = agent && (await (await this.#triggers)?.receive(agent, name, request));
    if (!receipt) throw new HttpError(404, "NOT_FOUND", "There is no such webhook.");
    return Response.json(receipt, { status: receipt.status === "ignored" ? 200 : 202 });
  }

  /** Resolves after `drained` has. */
  async stop(drained: Promise<void>): Promise<void> {
    await Promise.all([(await this.#triggers)?.stop(drained), drained]);
  }

  #load(): Promise<Triggers> {
    this.#triggers ??= import("../triggers/triggers.ts").then(({ Triggers }) => new Triggers(this.sessions));
    return this.#triggers;
  }
}
