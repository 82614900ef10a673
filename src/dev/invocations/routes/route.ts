// What each kind of route provides, and what it is given.

import type { Sessions } from "../../../sessions/sessions.ts";
import type { DocumentNode } from "../../../wire/dev/document.ts";
import type { Outcome, Projection, Provider, RunningRouteInvocation } from "../../../wire/dev/invocations.ts";
import type { Route, RouteManifest } from "../../../wire/dev/routes.ts";
import type { Progress } from "../../../wire/events.ts";
import { clip } from "../../../wire/text.ts";
import type { McpSessions } from "../../mcp/sessions.ts";
import type { Epoch } from "../../project/epoch.ts";
import type { Endpoint } from "../../project/state-folder.ts";
import { elapsedSince, type Subject } from "../../trace/trace.ts";

export interface RouteServices {
  sessions: Sessions;
  mcpSessions: McpSessions;
  /** Where a simulated hook posts its receipt. */
  receipts(): Endpoint;
  /** Brings a conversation's open question to every chat socket. */
  offerInChat(sessionId: string, requestId: string): void;
}

export interface RouteRun {
  readonly id: string;
  readonly running: RunningRouteInvocation;
  readonly subject: Subject;
  readonly input: unknown;
  readonly args?: string[];
  readonly signal: AbortSignal;
  progress(progress: Progress): void;
  /** Text that follows what was last shown. */
  stream(text: string): void;
  /** All that there is to see so far. */
  show(nodes: DocumentNode[]): void;
  time<T>(phase: string, work: () => Promise<T>): Promise<T>;
  recordProvider(provider: Provider): void;
}

export interface Finish {
  outcome: Outcome;
  denied?: boolean;
  nodes: DocumentNode[];
  /** The document's own value, where the result is data. */
  value?: unknown;
  result: unknown;
  projection: Projection;
}

export interface RunnableRoute extends Route {
  /** A rejection is a failed run. It must settle soon after the run's signal aborts. */
  run(run: RouteRun, services: RouteServices): Promise<Finish>;
}

export type RouteLister = (
  epoch: Epoch,
  problems: RouteManifest["problems"],
) => RunnableRoute[] | Promise<RunnableRoute[]>;

export function identify(kind: Route["kind"], name: string, group?: string): Omit<Route, "description"> {
  const id = group === undefined ? `${kind}:${name}` : `${kind}:${group}/${name}`;
  return { id, kind, name, group, fixtures: [], targets: ["ab"] };
}

export const outcomeOf = (error: string | undefined): Outcome =>
  error === undefined ? { kind: "success" } : { kind: "represented-error", summary: clip(error, 240) };

/** Times `work` as the use of a provider. */
export async function withProvider<T>(
  run: RouteRun,
  id: string,
  name: string,
  work: () => Promise<T>,
): Promise<T> {
  const started = performance.now();
  let status: Provider["status"] = "failed";
  try {
    const result = await run.time(id, work);
    status = "mounted";
    return result;
  } finally {
    run.recordProvider({ id, name, status, durationMs: elapsedSince(started) });
  }
}
