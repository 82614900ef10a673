// A route's runs as the page knows them, from the first render event to the end.

import { applyRenderEvent, type RenderState } from "../../wire/dev/document.ts";
import type {
  InvocationMessage,
  RouteInvocation,
  RouteInvocationSummary,
  RunningRouteInvocationSummary,
} from "../../wire/dev/invocations.ts";
import type { DevLogRecord, DevLogReplay } from "../../wire/dev/logs.ts";
import type { TraceSource } from "../../wire/dev/trace.ts";
import { url } from "../client/api.ts";
import { type Folding, type Loaded, useResource, useStream, useTrace } from "../client/hooks.ts";
import type { Tone } from "../ui/status.tsx";

export const INVOCATIONS = "/api/routes/invocations";

export type Run = RouteInvocationSummary | RunningRouteInvocationSummary;

export interface Watched {
  render: RenderState;
  /** Of the last render event. */
  sequence: number;
  /** Whether some of what was streamed since the last document has been missed. */
  isCut?: boolean;
  final?: RouteInvocation;
}

const WATCHING: Folding<InvocationMessage, Watched> = {
  initial: { render: { draft: "" }, sequence: -1 },
  fold: (state, messages) => messages.reduce(apply, state),
};

function apply(state: Watched, message: InvocationMessage): Watched {
  if (message.type !== "render")
    return message.type === "final" ? { ...state, final: message.invocation } : state;
  const { event } = message;
  const hasGap = event.sequence !== state.sequence + 1;
  const render = applyRenderEvent(hasGap ? { ...state.render, draft: "" } : state.render, event);
  return { render, sequence: event.sequence, isCut: !("document" in event) && (hasGap || state.isCut) };
}

export interface RouteState {
  /** Newest first, with those that are still running. */
  runs: Run[];
  /** The one that the address names. */
  current?: Run;
  watched: Loaded<Watched>;
  printed: DevLogRecord[];
}

/** All that a route's page knows of its runs. It comes from the server, so it is the same after a reload and in any tab. */
export function useRouteState(routeId: string, id: string | undefined): RouteState {
  const entries = useTrace()?.filter(({ correlation }) => correlation.routeId === routeId) ?? [];
  const news = (source: TraceSource): string | undefined =>
    entries.findLast((entry) => entry.source === source)?.id;
  const watched = useStream(id && INVOCATIONS + url`/${id}/stream`, WATCHING);
  const final = watched.data?.final;
  const listed = useResource<{ invocations: Run[] }>(
    `${INVOCATIONS}?limit=200&include=running`,
    `${id} ${news("invocation")}`,
  );
  const logs = useResource<{ replay: DevLogReplay }>(
    id && url`/api/logs/replay?invocationId=${id}`,
    `${final?.id} ${news("log")}`,
  );
  const own = listed.data?.invocations.filter((run) => run.routeId === routeId) ?? [];
  const runs = own.map((run) => (run.id === final?.id ? final : run));
  return {
    runs,
    current: runs.find((run) => run.id === id),
    watched,
    printed: logs.data?.replay.records ?? [],
  };
}

export function statusOf(run: Run | undefined): [Tone, string] {
  if (!run || run.status === "running") return ["busy", "running"];
  const { status, outcome } = run;
  if (status !== "succeeded") return [status === "failed" ? "bad" : "neutral", status];
  if (outcome?.kind === "represented-error") return ["warn", run.denied ? "denied" : "error result"];
  if (outcome?.kind !== "process-exit") return ["ok", status];
  return [outcome.exitCode === 0 ? "ok" : "warn", `exit ${outcome.exitCode}`];
}

export const durationOf = ({ startedAt, completedAt }: RouteInvocationSummary): number =>
  Date.parse(completedAt) - Date.parse(startedAt);
