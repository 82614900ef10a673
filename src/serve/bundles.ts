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
import { describeError, Failure, noSession } from "../wire/failure.ts";
import type { LastGood } from "./last-good.ts";

export interface Source {
  /** As it was named, so that a reload follows a link to where it leads by then. */
  path: string;
  opened: OpenedBundle;
}

/** Throws to keep a new version from running. */
export type Consent = (bundle: ResolvedBundle) => Promise<void>;

export class Bundles {
  readonly #sources = new WeakMap<Agent, Source & { loadedAt: number }>();
  readonly #copies = new WeakMap<Agent, Promise<LastGood | undefined>>();
  /** The same, once they are made. */
  readonly #kept = new WeakMap<Agent, LastGood>();
  readonly #stale = new WeakSet<Agent>();
  /** Asked about each reload, and about a fetched bundle that a client loads. */
  consent: Consent = () => Promise.reject(new Error("nobody can consent to it"));
  #reloading: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly agents: Registry,
    private readonly mode?: Mode,
  ) {}

  /** How many go on serving because their last reload failed. */
  get staleCount(): number {
    return this.agents.served.filter((agent) => this.#stale.has(agent)).length;
  }

  /** The first is the default. */
  serve(sources: Source[]): void {
    const bundles = sources.map(({ opened }) => opened.resolved);
    for (const [id, [first, second]] of Map.groupBy(sources, ({ opened }) => idOf(opened.resolved))) {
      if (!first || !second) continue;
      throw new Failure(
        "USAGE",
        `the bundles at ${shownPath(first.path)} and ${shownPath(second.path)} both have the id "${id}"`,
        {
          hint: "Give each an `id` of its own in its manifest.",
        },
      );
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
      if (root === source) this.#copies.set(agent, this.#copy(agent));
    });
  }

  /** Reads each bundle again, after any reload that is under way. One that fails is logged, and stays as it was. */
  reload(): Promise<unknown> {
    this.#reloading = this.#reloading.then(async () => {
      const { served } = this.agents;
      const opening = served.map((agent) => this.#open(this.#sources.get(agent)?.path ?? ""));
      const fresh = (await Promise.allSettled(opening)).flatMap((each) =>
        each.status === "fulfilled" ? each.value.opened.resolved : [],
      );
      await Promise.all(
        served.map((agent, index) =>
          this.#report(agent, this.#renew(agent, opening[index] as Promise<Source>, fresh)),
        ),
      );
    });
    return this.#reloading;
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
    const source = agent && this.#sources.get(agent);
    return source ? { ...redactBundle(source.opened), loadedAt: source.loadedAt } : null;
  }

  unload(): { unloaded: boolean } {
    return { unloaded: this.agents.unload() };
  }

  async #open(path: string): Promise<Source> {
    const opened = await openBundle(path, { mode: this.mode, log: this.agents.runtime.log });
    const errors = opened.resolved.diagnostics.filter(isError);
    if (errors.length === 0) return { path, opened };
    const lines = errors.map((error) => `${placeOf(error)}: ${error.message} [${error.code}]`);
    throw new Failure("BUNDLE_INVALID", lines.join("\n"));
  }

  async #copy(agent: Agent): Promise<LastGood | undefined> {
    const { runtime } = this.agents;
    const id = idOf(agent.bundle);
    try {
      const { keepLastGood } = await import("./last-good.ts");
      const copy = await keepLastGood(agent.bundle, this.#sources.get(agent)?.loadedAt ?? 0, runtime);
      this.#kept.set(agent, copy);
      return copy;
    } catch (error) {
      runtime.log("info", `"${id}" has no copy to go on from if a reload fails: ${describeError(error)}`, {
        agent: id,
      });
    }
  }

  /** The same version again, from its copy. Its tools, hooks and MCP servers stay in the folder, where they may keep data. */
  async #fallBack(old: Agent): Promise<Agent> {
    const [source, copy] = [this.#sources.get(old), await this.#copies.get(old)];
    if (!source || !copy?.isNeeded() || !this.agents.served.includes(old)) return old;
    const opened = { ...source.opened, resolved: { ...source.opened.resolved, root: copy.root } };
    const agent = this.#create({ ...source, opened }, [], old);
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
    const copy = (): LastGood | undefined => this.#kept.get(lender ?? agent);
    const originalRoot = (file: string): string | undefined => copy()?.originalRoot(file);
    const code =
      lender && !existsSync(lender.bundle.root)
        ? undefined
        : { root: lender?.bundle.root ?? own.root, originals: () => copy()?.originals() };
    const agent: Agent = this.agents.load(
      { ...own, originalRoot },
      {
        runtime: { noSandbox, shell, hide, code, borrowedServers: lender?.servers },
        onClosed: async () => {
          held?.[Symbol.dispose]();
          await (await this.#copies.get(agent))?.remove();
        },
      },
    );
    this.#sources.set(agent, { path: own.origin ? path : resolve(path), opened, loadedAt: Date.now() });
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
      this.#stale.add(await this.#fallBack(old));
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
