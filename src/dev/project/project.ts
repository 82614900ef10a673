// Builds the folder whenever it changes, and keeps the last good build serving.

import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isError } from "../../bundle/diagnostics/codes.ts";
import { placeOf } from "../../bundle/diagnostics/frame.ts";
import { MIB } from "../../bundle/limits.ts";
import { type OpenedBundle, openBundle } from "../../bundle/open.ts";
import { listFiles } from "../../bundle/read/contents.ts";
import type { Mode, ResolvedBundle } from "../../bundle/types.ts";
import { Registry } from "../../sessions/registry.ts";
import { OPERATOR } from "../../store/types.ts";
import { newId } from "../../system/ids.ts";
import { Queue } from "../../system/waiting.ts";
import { probeCode } from "../../tools/probe.ts";
import type { ProjectChange, ProjectEvent, ProjectStatus } from "../../wire/dev/project.ts";
import type { Diagnostic } from "../../wire/diagnostic.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { HOST_NAMES } from "../../wire/hooks.ts";
import { DevError } from "../error.ts";
import { jsonHistory } from "../history.ts";
import { elapsedSince } from "../trace/trace.ts";
import { missingCommands, serverFailures } from "./checks.ts";
import { withFrames } from "./code-frames.ts";
import { type DevRuntime, Epoch } from "./epoch.ts";
import { modulesOf } from "./server-modules.ts";
import { changedPaths, type Listing, writeSnapshot } from "./snapshot.ts";
import { Watcher } from "./watcher.ts";

const MAX_REPORTED_PATHS = 50;
const MAX_LOGGED_ERRORS = 5;
/** A server's file, such as dist/server.js, may be one that the bundle ignores and no watcher sees. */
const SERVER_POLL_MS = 500;
/** Vim and Emacs write these while one types, and nothing has been saved. */
const EDITOR_FILE = /(^|\/)(\.[^/]*\.sw[a-p]|#[^/]*#|[^/]*~)$/;
/** A host that works in the folder keeps its settings there, such as a permission that the user has just given. */
const HOST_FILE = new RegExp(`^\\.(${HOST_NAMES.join("|")})/`);

export class Project {
  readonly events = jsonHistory<ProjectEvent>(256, MIB);
  active?: Epoch;
  readonly agents: Registry;
  #epochs: Epoch[] = [];
  readonly #watcher: Watcher;
  readonly #poll: Timer;
  #source: ProjectStatus["source"] = { state: "ready", diagnostics: [] };
  /** What the last build saw, whether or not it was good. */
  #listing: Listing = new Map();
  #launches = "";
  #problems = new Set<string>();
  readonly #queue = new Queue();
  #isBuilding = false;

  constructor(
    private readonly runtime: DevRuntime,
    private readonly mode?: Mode,
  ) {
    this.agents = new Registry(runtime);
    this.#watcher = new Watcher(() => this.rebuild(), runtime.log);
    this.#poll = setInterval(() => this.#haveServersChanged() && this.rebuild(), SERVER_POLL_MS);
  }

  status(): ProjectStatus {
    const isGood = this.#source.state === "ready";
    const settled = isGood ? "idle" : "failed";
    return {
      source: this.#source,
      build: { state: this.#isBuilding ? "building" : settled },
      artifact: this.active
        ? { state: isGood ? "active" : "stale", activeEpoch: this.active.ref }
        : { state: "missing" },
    };
  }

  /** The active epoch, or one that is still in use. */
  find(epochId: string): Epoch | undefined {
    return this.#epochs.find(({ id, agent }) => id === epochId && !agent.isClosed);
  }

  current(): Epoch {
    if (this.active) return this.active;
    throw new DevError("noEpoch", "The bundle has not built yet. Fix its errors, and it will.");
  }

  /** Unless it is forced, it builds only if something has changed. Never rejects. */
  rebuild({ force = false } = {}): Promise<void> {
    return this.#queue.run(async () => {
      if (this.events.closed) return;
      try {
        await this.#build(force);
      } catch (error) {
        const code = error instanceof Failure ? error.code : "BUILD_FAILED";
        this.#listing = new Map();
        this.#fail([{ code, severity: "error", message: describeError(error), file: "." }]);
      }
      this.#isBuilding = false;
    });
  }

  /** Whatever holds an epoch must have been told to stop. */
  async close(): Promise<void> {
    this.events.close();
    clearInterval(this.#poll);
    await this.#queue.settled();
    this.#watcher.close();
    this.active = undefined;
    await this.agents.close();
  }

  async #build(force: boolean): Promise<void> {
    const { source, paths, env, log } = this.runtime;
    const started = performance.now();
    const files = this.#list();
    const changed = changedPaths(this.#listing, files);
    if (!force && changed.length === 0 && !this.#haveServersChanged()) return;
    this.#listing = files;
    this.#isBuilding = true;
    if (!force) this.#announce({ type: "source.changed", paths: changed.slice(0, MAX_REPORTED_PATHS) });
    this.#announce({ type: "build.started" });

    const opened = await openBundle(source, { mode: this.mode });
    const { resolved } = opened;
    const found = [...resolved.diagnostics, ...missingCommands(opened, env)];
    if (found.some(isError)) return this.#fail(found);
    const id = newId("ep", 12);
    const snapshot = { folder: join(paths.epochs, id), files };
    // A file was saved meanwhile, so the watcher is about to ask for another build.
    if (!writeSnapshot(snapshot, force ? undefined : this.active?.snapshot)) return;

    const isProse = !force && this.#source.state === "ready" && changed.every((file) => file.endsWith(".md"));
    // What the code prints as it loads is logged when the epoch loads it.
    const faults = isProse
      ? []
      : await probeCode({ ...resolved, root: snapshot.folder }, this.runtime, () => {});
    if (faults.length > 0) {
      await rm(snapshot.folder, { recursive: true, force: true });
      return this.#fail([...found, ...faults]);
    }

    await this.#replaceSeeds(resolved);
    for (const server of resolved.mcpServers) {
      this.runtime.serverModules.set(server.name, modulesOf(server, source, files));
    }
    this.#activate(new Epoch(id, snapshot, resolved, this.runtime, this.agents), opened);
    log("info", `${id} is ready, in ${Math.round(elapsedSince(started))} ms`, {
      source: "build",
      kind: "ready",
      epochId: id,
    });
  }

  /** An epoch finds the folder's packages by looking upwards, so they need no copy. */
  #list(): Listing {
    const { source } = this.runtime;
    const onFolder = (folder: string): void => this.#watcher.add(folder);
    const files = listFiles(source, { keepLoaded: true, except: [join(source, "node_modules")], onFolder });
    // A link may lead to a file in a folder that the walk never entered.
    for (const file of files) onFolder(dirname(file.source));
    this.#watcher.prune();
    const own = files.filter(({ file }) => !EDITOR_FILE.test(file) && !HOST_FILE.test(file));
    return new Map(own.map((entry) => [entry.file, entry]));
  }

  #launchIds(): string {
    const bundle = this.active?.bundle;
    return bundle?.mcpServers.map((server) => this.runtime.pool.launchId(bundle, server)).join() ?? "";
  }

  #haveServersChanged(): boolean {
    return this.#source.state === "ready" && this.#launchIds() !== this.#launches;
  }

  /** Elsewhere a seed never overwrites a memory. Here the author is editing the seeds. */
  async #replaceSeeds({ key, memorySeed }: ResolvedBundle): Promise<void> {
    if (Bun.deepEquals(memorySeed, this.active?.bundle.memorySeed)) return;
    const { memories } = this.runtime.store;
    const tenant = { bundle: key, user: OPERATOR };
    await memories.unseed(tenant);
    await memories.seed(tenant, memorySeed);
  }

  #activate(epoch: Epoch, opened: OpenedBundle): void {
    this.agents.activate(epoch.agent);
    this.active = epoch;
    this.#epochs = [...this.#epochs.filter(({ agent }) => !agent.isClosed), epoch];
    this.#launches = this.#launchIds();
    this.#source = { state: "ready", diagnostics: withFrames(this.runtime.source, epoch.bundle.diagnostics) };
    this.#announce({ type: "artifact.available", epoch: epoch.ref });
    // After the news of the epoch has gone out.
    setTimeout(() => this.#warmUp(epoch, opened));
  }

  /** Starts its servers and imports its tools, and reports each problem once instead of at every save. */
  async #warmUp(epoch: Epoch, opened: OpenedBundle): Promise<void> {
    if (epoch !== this.active) return;
    const problems = [...epoch.agent.policy.notices, ...(await epoch.agent.problems())];
    if (epoch !== this.active) return;
    const failures = withFrames(this.runtime.source, await serverFailures(opened, epoch));
    if (epoch !== this.active) return;
    if (failures.length > 0) {
      this.#source = { ...this.#source, diagnostics: [...this.#source.diagnostics, ...failures] };
      this.#announce({ type: "servers.failed", servers: failures.length });
    }
    for (const problem of problems.filter((text) => !this.#problems.has(text))) {
      this.runtime.log("warn", problem, { source: "agent", kind: "problem", epochId: epoch.id });
    }
    this.#problems = new Set(problems);
  }

  #fail(diagnostics: Diagnostic[]): void {
    const { source, trace, log } = this.runtime;
    const errors = diagnostics.filter(isError);
    const lines = errors.slice(0, MAX_LOGGED_ERRORS).map((error) => `${placeOf(error)}: ${error.message}`);
    this.#source = { state: "invalid", diagnostics: withFrames(source, diagnostics) };
    this.#announce({ type: "build.failed", errors: errors.length });
    for (const line of lines) log("error", line, { source: "build", kind: "failed" });
    trace.publish({
      source: "diagnostic",
      kind: "diagnostic.build.failed",
      summary: `The build failed: ${lines[0]}`,
      correlation: {},
      status: "error",
      details: { errors: errors.length, code: errors[0]?.code },
      href: "/problems",
    });
  }

  #announce(change: ProjectChange): void {
    this.events.push({ ...change, sequence: this.events.latest + 1, occurredAt: new Date().toISOString() });
  }
}
