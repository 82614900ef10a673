// The agents that a caller may use, and which of them a session is with.
import type { Agent } from "../agent/agent.ts";
import type { SessionRecord } from "../wire/events.ts";
import { Failure, noSession } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import { idOf, type Registry } from "./registry.ts";

export class Reach {
  /** Without `ids`, it takes in every agent. */
  constructor(
    private readonly agents: Registry,
    private readonly ids?: readonly string[],
  ) {}

  /** It can only narrow. */
  within(ids: readonly string[]): Reach {
    return new Reach(
      this.agents,
      ids.filter((id) => this.ids?.includes(id) ?? true),
    );
  }

  /** The first is the caller's default. */
  get served(): Agent[] {
    return this.agents.served.filter((agent) => this.includes(agent));
  }

  includes({ bundle }: Agent): boolean {
    return this.ids?.includes(idOf(bundle)) ?? true;
  }

  /** Without an id, the default. */
  named(id?: string): Agent {
    const { served } = this;
    const agent = served.find(({ bundle }) => id === undefined || idOf(bundle) === id);
    if (agent) return agent;
    if (this.agents.served.length === 0) throw new Failure("NO_BUNDLE", "No bundle is loaded.");
    const offer = served.map(({ bundle }) => `"${idOf(bundle)}"`).join(", ") || "none";
    const missing = id === undefined ? "" : `There is no agent "${clip(id, 100)}". `;
    throw new Failure("AGENT_NOT_FOUND", `${missing}Of this server's agents, you can use ${offer}.`);
  }

  /** `running` is the agent of the session's turn, which may have been retired since that began. */
  of(session: Pick<SessionRecord, "id" | "bundle">, running?: Agent): Agent {
    const agent = this.agents.find(session) ?? running;
    if (agent && this.includes(agent)) return agent;
    if (agent) throw noSession(session.id);
    const message = `The server's bundle has changed: the one that session ${session.id} belongs to is not loaded.`;
    throw new Failure("SESSION_NOT_FOUND", message);
  }
}
