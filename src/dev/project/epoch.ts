// One good build of the folder, ready to run. Work that has begun on it stays on it.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Agent, createAgent, type Runtime } from "../../agent/agent.ts";
import { createHooks } from "../../agent/pipeline/hooks.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { type CodeRunner, createCodeRunner } from "../../code/runner.ts";
import type { Owner, Workspace } from "../../sandbox/types.ts";
import { OPERATOR } from "../../store/types.ts";
import { newId } from "../../system/ids.ts";
import { createMcpTools, type McpTools } from "../../tools/mcp/tools.ts";
import type { EpochRef } from "../../wire/dev/project.ts";
import type { HookEvent, HookName, HookResult } from "../../wire/hooks.ts";
import { elapsedSince, type Trace, type TraceDraft } from "../trace/trace.ts";
import type { Snapshot } from "./snapshot.ts";
import type { StatePaths } from "./state-folder.ts";

export interface DevRuntime extends Runtime {
  /** The bundle's own folder, of which an epoch is a copy. */
  source: string;
  project: string;
  paths: StatePaths;
  trace: Trace;
  /** For the processes that a host starts, which read the operator's settings anew. */
  envFile?: string;
  allowEnv: string[];
}

/** Whose conversation it is when a page only looks at the bundle. */
const VIEWER: Owner = { user: OPERATOR, sessionId: "workbench" };

export class Epoch {
  readonly ref: EpochRef;
  readonly bundle: ResolvedBundle;
  readonly agent: Agent;
  /** The same connections that the agent's tools use. */
  readonly servers: McpTools;
  readonly scope: Owner & { workspace: Workspace };
  /** Settles once nothing holds it any more. */
  readonly unused: Promise<void>;
  readonly #unused = Promise.withResolvers<void>();
  readonly #hookRunner: CodeRunner;
  #holds = 0;

  constructor(
    readonly id: string,
    readonly snapshot: Snapshot,
    source: ResolvedBundle,
    readonly runtime: DevRuntime,
  ) {
    this.ref = { id, createdAt: new Date().toISOString() };
    this.bundle = { ...source, root: snapshot.folder };
    this.unused = this.#unused.promise;
    this.#hookRunner = createCodeRunner({ ...runtime, root: snapshot.folder });
    const agent = createAgent(this.bundle, runtime);
    const run = async (...call: Parameters<Epoch["runHook"]>): Promise<HookResult> =>
      (await this.runHook(...call)).result;
    this.agent = { ...agent, hooks: { has: agent.hooks.has, run } };
    this.servers = createMcpTools(runtime.pool, this.bundle);
    this.scope = { ...VIEWER, workspace: agent.workspaces.open(VIEWER) };
  }

  /** Where its dev installs go. */
  get installs(): string {
    return join(this.runtime.paths.installs, this.id);
  }

  hold(): Disposable {
    let isHeld = true;
    this.#holds++;
    return {
      [Symbol.dispose]: () => {
        if (isHeld && --this.#holds === 0) this.#unused.resolve();
        isHeld = false;
      },
    };
  }

  /** Runs a hook as the agent would, in the trace. `failure` is set if the result stands for a throw or timeout. */
  async runHook(
    name: HookName,
    event: HookEvent,
    signal?: AbortSignal,
  ): Promise<{ result: HookResult; failure?: unknown }> {
    const { trace, log } = this.runtime;
    let failure: unknown;
    const hooks = createHooks(this.bundle, this.#hookRunner, log, (error) => {
      failure = error;
    });
    if (!hooks.has(name)) return { result: { outcome: "continue" } };

    const subject = trace.subjectOf(event.sessionId);
    const correlation = { ...subject?.correlation, executionId: newId("exe"), routeId: `event:${name}` };
    const publish = (kind: string, summary: string, rest: Partial<TraceDraft>): void => {
      trace.publish({ ...subject, source: "kernel", kind: `kernel.${kind}`, summary, correlation, ...rest });
    };
    const started = performance.now();
    publish("handler.start", `${name} hook`, { status: "running" });
    const result = await hooks.run(name, event, signal);
    const durationMs = elapsedSince(started);
    if (failure) publish("failure", `${name} hook failed`, { status: "error", durationMs });
    else publish("handler.outcome", `${name} hook: ${result.outcome}`, { status: "ok", durationMs });
    return { result, failure };
  }

  /** Waits for its chat turns, then stops its processes and deletes its files. */
  async close(): Promise<void> {
    await this.agent.close();
    await Promise.all([this.servers.close(), this.#hookRunner.close()]);
    const folders = [this.snapshot.folder, this.installs];
    await Promise.all(folders.map((folder) => rm(folder, { recursive: true, force: true })));
  }
}
