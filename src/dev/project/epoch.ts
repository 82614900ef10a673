// One good build of the folder, ready to run. Work that has begun on it stays on it.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Agent, Runtime } from "../../agent/agent.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { Owner, Workspace } from "../../sandbox/types.ts";
import type { Registry } from "../../sessions/registry.ts";
import { OPERATOR } from "../../store/types.ts";
import type { EpochRef } from "../../wire/dev/project.ts";
import type { CallLog } from "../calls/call-log.ts";
import { callObserver } from "../calls/observer.ts";
import type { ChatRecorder } from "../evals/chat-recorder.ts";
import type { Trace } from "../trace/trace.ts";
import { traceObserver } from "../trace/turn-trace.ts";
import type { Snapshot } from "./snapshot.ts";
import type { StatePaths } from "./state-folder.ts";

export interface DevRuntime extends Runtime {
  /** The bundle's own folder, of which an epoch is a copy. */
  source: string;
  project: string;
  paths: StatePaths;
  trace: Trace;
  calls: CallLog;
  chats: ChatRecorder;
  /** By MCP server, the files that it imports, which the pool watches. Each good build renews it. */
  serverModules: Map<string, string[]>;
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
  readonly scope: Owner & { workspace: Workspace };
  /** Where its dev installs go. */
  readonly installs: string;

  constructor(
    readonly id: string,
    readonly snapshot: Snapshot,
    source: ResolvedBundle,
    readonly runtime: DevRuntime,
    agents: Registry,
  ) {
    this.ref = { id, createdAt: new Date().toISOString() };
    this.bundle = { ...source, root: snapshot.folder };
    this.installs = join(runtime.paths.installs, id);
    this.agent = agents.load(this.bundle, {
      runtime: {
        observers: [traceObserver(runtime.trace, id), callObserver(runtime.calls), runtime.chats.observer],
      },
      onClosed: async () => {
        const folders = [snapshot.folder, this.installs];
        await Promise.all(folders.map((folder) => rm(folder, { recursive: true, force: true })));
      },
    });
    this.scope = { ...VIEWER, workspace: this.agent.workspaces.open(VIEWER) };
  }
}
