// /api/routes/invocations. Replies are `{invocation}` and `{invocations}`.

import { type Static, Type } from "@sinclair/typebox";
import type { HostName } from "../hooks.ts";
import { closed } from "../schema.ts";
import type { AgentDocument, RenderEvent } from "./document.ts";
import type { DevDiagnostic } from "./errors.ts";
import type { RouteKind } from "./routes.ts";
import { CorrelationId, Host, Name } from "./schema.ts";
import type { TraceEntry } from "./trace.ts";

export const RouteInvocationRequest = closed({
  routeId: Name,
  input: Type.Optional(Type.Unknown()),
  args: Type.Optional(Type.Array(Type.String())),
  correlationId: Type.Optional(CorrelationId),
  requestId: Type.Optional(CorrelationId),
  fixtureId: Type.Optional(Name),
  host: Type.Optional(Host),
  stream: Type.Optional(Type.Boolean()),
});
export type RouteInvocationRequest = Static<typeof RouteInvocationRequest>;

interface InvocationIdentity {
  id: string;
  routeId: string;
  startedAt: string;
  correlationId?: string;
  requestId?: string;
  host?: HostName;
  fixtureId?: string;
  /** An agent route's conversation. `session-resume` on the chat socket gives its questions. */
  sessionId?: string;
}

export interface RunningRouteInvocation extends InvocationIdentity {
  status: "running";
}

/** GET /api/routes/invocations lists these too with `include=running`. */
export interface RunningRouteInvocationSummary extends RunningRouteInvocation {
  input: unknown;
  args?: string[];
}

export type Outcome =
  | { kind: "success" }
  | { kind: "represented-error"; summary: string }
  | { kind: "process-exit"; exitCode: number };

export interface Timing {
  phase: string;
  startedAt: string;
  durationMs: number;
}

export interface RouteInvocationSummary extends InvocationIdentity {
  kind: RouteKind;
  epochId: string;
  status: "succeeded" | "failed" | "cancelled";
  completedAt: string;
  input: unknown;
  args?: string[];
  diagnostics: (DevDiagnostic & { severity: "error" })[];
  timings: Timing[];
  /** Only when it succeeded. */
  outcome?: Outcome;
  /** True if the represented error is that a hook or a rule said no. */
  denied?: boolean;
}

export type Provenance<T> =
  { state: "available"; source: string; value: T } | { state: "unavailable"; reason: string };

export interface InvocationContext {
  actor: Provenance<{ id: string }>;
  host: Provenance<{ name: string }>;
  session: Provenance<{ sessionId: string }>;
  workspace: Provenance<{ root: string }>;
}

/** Something that the run used: the model, memory, the sandbox or an MCP server. */
export interface Provider {
  id: string;
  name: string;
  status: "mounted" | "failed";
  durationMs?: number;
}

/** The result as each consumer sees it. */
export interface Projection {
  /** Only if a model would not get the whole result. */
  model?: string;
  mcp?: unknown;
  cli?: { text: string; exitCode: number };
  hosts?: { host: HostName; native: unknown }[];
}

interface Retention {
  producedEvents: number;
  evictedEvents: number;
  evictedBytes: number;
  retainedBytes: number;
}

export interface RouteInvocation extends RouteInvocationSummary {
  context: InvocationContext;
  providers: Provider[];
  events: RenderEvent[];
  document?: AgentDocument;
  result?: unknown;
  projection: Projection;
  /** Present once a render event has been evicted. */
  retention?: Retention;
}

/** The data of GET /api/routes/invocations/<id>/stream. The SSE `event` is `type`. */
export type InvocationMessage =
  | { type: "render"; event: RenderEvent }
  | { type: "trace"; event: TraceEntry }
  | { type: "truncated" }
  | { type: "final"; invocation: RouteInvocation };
