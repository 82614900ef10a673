// The socket's `bundle:*` messages: which bundle is being served.
import type { Agent, Runtime } from "../agent/agent.ts";
import { isError } from "../bundle/diagnostics/codes.ts";
import { placeOf } from "../bundle/diagnostics/frame.ts";
import { type OpenedBundle, openBundle, redactBundle } from "../bundle/open.ts";
import type { Mode } from "../bundle/types.ts";
import type { Registry } from "../sessions/registry.ts";
import { Failure, noSession } from "../wire/failure.ts";

type Info = OpenedBundle & { loadedAt: number };

export class Bundles {
  #info?: Info;

  constructor(
    private readonly agents: Registry,
    private readonly mode?: Mode,
  ) {}

  activate(opened: OpenedBundle): Agent {
    const { agents } = this;
    // `--no-sandbox` does not reach a hosted bundle.
    const noSandbox = agents.runtime.noSandbox && opened.resolved.mode !== "hosted";
    const runtime = { noSandbox, shell: noSandbox ? "always" : "sandboxed" } as const;
    this.#info = { ...opened, loadedAt: Date.now() };
    return agents.activate(agents.load(opened.resolved, { runtime }));
  }

  /** A session that is named keeps the bundle, whatever is loaded later. Changes nothing if it fails. */
  async load(path: string, sessionId?: string): Promise<OpenedBundle> {
    const { store, log } = this.agents.runtime;
    const opened = await openBundle(path, { mode: this.mode });
    const errors = opened.resolved.diagnostics.filter(isError);
    if (errors.length > 0) {
      const lines = errors.map((error) => `${placeOf(error)}: ${error.message} [${error.code}]`);
      throw new Failure("BUNDLE_INVALID", lines.join("\n"));
    }
    if (sessionId && !(await store.sessions.get(sessionId))) {
      throw noSession(sessionId);
    }
    const agent = this.activate(opened);
    if (sessionId) this.agents.bind(sessionId, agent);
    void announce(agent, log);
    return redactBundle(opened);
  }

  info(): Info | null {
    return this.#info ? { ...redactBundle(this.#info), loadedAt: this.#info.loadedAt } : null;
  }

  unload(): { unloaded: boolean } {
    this.#info = undefined;
    return { unloaded: this.agents.unload() };
  }
}

/** Starts an agent's servers, and tells the operator what was capped and what keeps it from being ready. */
export async function announce(agent: Agent, log: Runtime["log"]): Promise<void> {
  for (const notice of agent.policy.notices) log("warn", notice);
  for (const problem of await agent.problems()) log("error", `not ready: ${problem}`);
}
