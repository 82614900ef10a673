// Which bundles are served: those named at the start, their reloads, and the socket's `bundle:*` messages.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Agent } from "../agent/agent.ts";
import { isError } from "../bundle/diagnostics/codes.ts";
import { placeOf } from "../bundle/diagnostics/frame.ts";
import { type OpenedBundle, openBundle, redactBundle } from "../bundle/open.ts";
import { recordHolder } from "../bundle/remote/holders.ts";
import { shownPath } from "../bundle/remote/shown.ts";
import type { Mode, ResolvedBundle } from "../bundle/types.ts";
import { idOf, type Registry } from "../sessions/registry.ts";
import { Queue } from "../system/waiting.ts";
import { describeError, Failure, noSession } from "../wire/failure.ts";
import type { LastGood } from "./last-good.ts";

export interface Source {
  /** As it was named, so that a reload follows a link to where it leads by then. */
  path: string;
  opened: OpenedBundle;
}

/** Throws to keep a new version from running. */
export type Consent = (bundle: ResolvedBundle) => Promise<void>;

/** What is known of the bundle that an agent was made from. */
interface Version extends Source {
  loadedAt: number;
  /** Settles once `copy` is made, or cannot be. */
  copying?: Promise<void>;
  copy?: LastGood;
  /** Whether its last reload failed. */
  isStale?: boolean;
}

export class Bundles {
  readonly #versions = new WeakMap<Agent, Version>();
  /** Asked about each reload, and about a fetched bundle that a client loads. */
  consent: Consent = () => Promise.reject(new Error("nobody can consent to it"));
  readonly #reloads = new Queue();

  constructor(
    private readonly agents: Registry,
    private readonly mode?: Mode,
  ) {}

  /** How many go on serving because their last reload failed. */
  get staleCount(): number {
    return this.agents.served.filter((agent) => this.#versionOf(agent).isStale).length;
  }

  /** The first is the default. */
  serve(sources: Source[]): void {
    const bundles = sources.map(({ opened }) => opened.resolved);
    for (const [id, [first, second]] of Map.groupBy(sources, ({ opened }) => idOf(opened.resolved))) {
      if (!first || !second) continue;
      const both = `${shownPath(first.path)} and ${shownPath(second.path)}`;
      const hint = "Give each an `id` of its own in its manifest.";
      throw new Failure("USAGE", `the bundles at ${both} both have the id "${id}"`, { hint });
    }
    const { project } = this.agents.runtime;
    if (bundles.length > 1 && bundles.some(({ root }) => root === project)) {
      throw new Failure(
        "USAGE",
        `--project ${project} is a bundle, which the other agents could then change`,
      );
    }
    this.agents.serve(sources.map((source) => this.#create(source, bundles)));
  }

  /** Has each folder copied, in the background, so that an edit takes effect only with a reload that works. */
  keepCopies(): void {
    this.agents.whileServed((agent) => {
      const { root, source } = agent.bundle;
      // An archive's folder never changes.
      if (root === source) this.#versionOf(agent).copying = this.#copy(agent);
    });
  }

  /** Reads each bundle again, after any reload that is under way. One that fails is logged, and stays as it was. */
  reload(): Promise<unknown> {
    return this.#reloads.run(async () => {
      const { served } = this.agents;
      const opening = served.map((agent) => this.#open(this.#versionOf(agent).path));
      const fresh = (await Promise.allSettled(opening)).flatMap((each) =>
        each.status === "fulfilled" ? each.value.opened.resolved : [],
      );
      await Promise.all(
        served.map((agent, index) =>
          this.#report(agent, this.#renew(agent, opening[index] as Promise<Source>, fresh)),
        ),
      );
    });
  }

  /**
   * For the session that is named alone, which keeps it whatever is loaded later. Without one, it replaces the
   * bundle that has its id, or else the default. Changes nothing if it fails.
   */
  async load(path: string, sessionId?: string): Promise<OpenedBundle> {
    const { agents } = this;
    const source = await this.#open(path);
    if (sessionId && !(await agents.runtime.store.sessions.get(sessionId))) throw noSession(sessionId);
    if (source.opened.resolved.origin) await this.consent(source.opened.resolved);
    else recordHolder(source.opened.resolved);
    const agent = this.#create(source);
    const namesake = agents.served.find(({ bundle }) => idOf(bundle) === idOf(agent.bundle));
    const replaced = namesake ?? agents.served[0];
    if (sessionId) {
      agents.bind(sessionId, agent);
      void announce(agent, agents);
    } else if (replaced) this.#replace(replaced, agent);
    else agents.activate(agent);
    return redactBundle(source.opened);
  }

  /** Of a session's bundle, or else of the default one. */
  async info(sessionId?: string): Promise<(OpenedBundle & { loadedAt: number }) | null> {
    const session = sessionId && (await this.agents.runtime.store.sessions.get(sessionId));
    if (sessionId && !session) throw noSession(sessionId);
    const agent = session ? this.agents.find(session) : this.agents.served[0];
    const source = agent && this.#versionOf(agent);
    return source ? { ...redactBundle(source.opened), loadedAt: source.loadedAt } : null;
  }

  unload(): { unloaded: boolean } {
    return { unloaded: this.agents.unload() };
  }

  #versionOf(agent: Agent): Version {
    return this.#versions.get(agent) as Version;
  }

  async #open(path: string): Promise<Source> {
    const opened = await openBundle(path, { mode: this.mode, log: this.agents.runtime.log });
    const errors = opened.resolved.diagnostics.filter(isError);
    if (errors.length === 0) return { path, opened };
    const lines = errors.map((error) => `${placeOf(error)}: ${error.message} [${error.code}]`);
    throw new Failure("BUNDLE_INVALID", lines.join("\n"));
  }

  async #copy(agent: Agent): Promise<void> {
    const { runtime } = this.agents;
    const id = idOf(agent.bundle);
    try {
      const { keepLastGood } = await import("./last-good.ts");
      const version = this.#versionOf(agent);
      version.copy = await keepLastGood(agent.bundle, version.loadedAt, runtime);
    } catch (error) {
      runtime.log(
        "info",
        `"${id}" was not copied, so edits to its folder take effect at once: ${describeError(error)}`,
        {
          agent: id,
        },
      );
    }
  }

  /** The same version again, from its copy. Its tools, hooks and MCP servers stay in the folder, where they may keep data. */
  async #fallBack(old: Agent): Promise<Agent> {
    await this.#versionOf(old).copying;
    const { path, opened, copy } = this.#versionOf(old);
    if (!copy?.isNeeded() || !this.agents.served.includes(old)) return old;
    const resolved = { ...opened.resolved, root: copy.root };
    const agent = this.#create({ path, opened: { ...opened, resolved } }, [], old);
    this.#replace(old, agent);
    return agent;
  }

  /** `coming` are the bundles that are about to be served with it. It borrows the servers and the copy of `lender`. */
  #create({ path, opened }: Source, coming: ResolvedBundle[] = [], lender?: Agent): Agent {
    const { runtime, served } = this.agents;
    const own = opened.resolved;
    // `--no-sandbox` does not reach a hosted bundle.
    const noSandbox = runtime.noSandbox && own.mode !== "hosted";
    // A bundle may lie in the project, or in a system folder that sandboxes show.
    const neighbours = [...served.map(({ bundle }) => bundle), ...coming]
      .filter((other) => idOf(other) !== idOf(own) && ![own.root, runtime.project].includes(other.root))
      .flatMap(({ root, source }) => [root, source]);
    const hide = [...runtime.hide, ...new Set(neighbours)];
    const shell = noSandbox ? "always" : "sandboxed";
    const held = lender?.hold();
    const version: Version = { path: own.origin ? path : resolve(path), opened, loadedAt: Date.now() };
    const copied = lender ? this.#versionOf(lender) : version;
    const { root } = copied.opened.resolved;
    // If the folder itself has gone, the code runs in the copy.
    const code =
      lender && !existsSync(root) ? undefined : { root, originals: () => copied.copy?.originals() };
    const bundle = { ...own, originalRoot: (file: string) => copied.copy?.originalRoot(file) };
    const agent = this.agents.load(bundle, {
      runtime: { noSandbox, shell, hide, code, borrowedServers: lender?.servers },
      onClosed: async () => {
        held?.[Symbol.dispose]();
        await version.copying;
        await version.copy?.remove();
      },
    });
    this.#versions.set(agent, version);
    return agent;
  }

  /** The new version starts beside the old, and takes its place only once it works. */
  async #renew(old: Agent, opening: Promise<Source>, coming: ResolvedBundle[]): Promise<void> {
    const source = await opening;
    const bundle = source.opened.resolved;
    if (bundle.key !== old.bundle.key) {
      throw new Error(`it is now "${bundle.key}", and its sessions belong to "${old.bundle.key}"`);
    }
    await this.consent(bundle);
    const agent = this.#create(source, coming);
    try {
      const problems = [...(await agent.problems()), ...(await agent.hooks.problems())];
      if (problems.length > 0) throw new Error(problems.join("\n"));
      if (!this.agents.served.includes(old)) throw new Error("it was unloaded or replaced meanwhile");
      this.#replace(old, agent);
    } finally {
      // Does nothing once it is served.
      this.agents.retire(agent);
    }
  }

  async #report(old: Agent, renewal: Promise<void>): Promise<void> {
    const { log } = this.agents.runtime;
    const id = idOf(old.bundle);
    try {
      await renewal;
      log("info", `reloaded "${id}"`, { agent: id });
    } catch (error) {
      this.#versionOf(await this.#fallBack(old)).isStale = true;
      log("error", `"${id}" was not reloaded: ${describeError(error)}`, { agent: id });
    }
  }

  #replace(old: Agent, agent: Agent): void {
    agent.workspaces.inherit(old.workspaces);
    this.agents.serve(this.agents.served.map((each) => (each === old ? agent : each)));
  }
}

/** Starts an agent's servers, and tells the operator what was capped and what keeps it from being ready. */
export async function announce(agent: Agent, { runtime: { log }, served }: Registry): Promise<void> {
  const id = idOf(agent.bundle);
  const context = { agent: id, source: served.length > 1 ? id : undefined };
  for (const notice of agent.policy.notices) log("warn", notice, context);
  for (const problem of await agent.problems()) log("error", `not ready: ${problem}`, context);
}
