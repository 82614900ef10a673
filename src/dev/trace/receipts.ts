// Puts a hook wrapper's receipt on the timeline.

import { hostSessionHref, routeHref } from "../../wire/dev/addresses.ts";
import type { KernelEvent, Receipt } from "../../wire/hosts/receipt.ts";
import type { Project } from "../project/project.ts";
import type { HostSessions } from "../terminals/host-sessions.ts";
import { hookOutcome } from "./hook-outcome.ts";
import type { Subject, Trace, TraceDraft } from "./trace.ts";

export interface ReceiptServices {
  trace: Trace;
  hostSessions: Pick<HostSessions, "attach">;
  project: Pick<Project, "active">;
}

const LONGEST_RUN_MS = 24 * 60 * 60 * 1000;

/** What the schema cannot say. */
export function receiptProblem({ events, startedAt }: Receipt): string | undefined {
  if (Number.isNaN(Date.parse(startedAt))) return '"startedAt" is not a time.';
  for (const [index, { sequence, at }] of events.entries()) {
    const previous = events[index - 1];
    if (previous && sequence <= previous.sequence) return 'The events\' "sequence" must rise.';
    if (Math.abs(at - (events[0]?.at ?? at)) > LONGEST_RUN_MS) return "The events are more than a day apart.";
  }
  return undefined;
}

function subjectOf({ execution, identity, devSession }: Receipt, services: ReceiptServices): Subject {
  const { trace, hostSessions, project } = services;
  const routeId = `event:${execution.event}`;
  const session = devSession ? hostSessions.attach(devSession, identity.sessionId) : undefined;
  // An invocation that simulates a host has bound the session id that it made up.
  const simulation = devSession ? undefined : trace.subjectOf(identity.sessionId);
  const isRoute = project.active?.agent.hooks.has(execution.event);
  return {
    correlation: {
      sessionId: devSession ?? identity.sessionId,
      conversationId: identity.conversationId ?? identity.sessionId,
      requestId: identity.requestId,
      epochId: session?.authority.epochId,
      executionId: execution.executionId,
      host: execution.host,
      routeId,
      ...simulation?.correlation,
    },
    href: session
      ? hostSessionHref(session.id)
      : (simulation?.href ?? (isRoute ? routeHref(routeId) : undefined)),
  };
}

function describe(
  event: KernelEvent,
  execution: Receipt["execution"],
): Pick<TraceDraft, "summary" | "status" | "durationMs" | "details"> {
  const { phase } = event;
  if (event.kind === "handler.start") return { summary: "started", status: "running", details: { phase } };
  if (event.kind === "failure") {
    return { summary: "failed", status: "error", details: { phase, ...event.error } };
  }
  const ending = hookOutcome(execution.event, { ...event, tool: execution.tool });
  return { ...ending, durationMs: event.durationMs, details: { phase, ...ending.details } };
}

export function recordReceipt(receipt: Receipt, services: ReceiptServices): void {
  const { execution, events, lineage } = receipt;
  const subject = subjectOf(receipt, services);
  const origin = events[0]?.at ?? 0;
  const publish = (at: number, draft: Omit<TraceDraft, "correlation">): void => {
    const occurredAt = new Date(Date.parse(receipt.startedAt) + at - origin).toISOString();
    services.trace.publish({ ...subject, occurredAt, ...draft });
  };
  const title = `${execution.host} ${execution.event}`;

  const place = lineage.state === "available" ? lineage.value : undefined;
  const details = { nativeEvent: execution.nativeEvent, lineage: lineage.state, ...place };
  publish(origin, { source: "hook", kind: "hook.received", summary: title, status: "running", details });
  for (const event of events) {
    const { summary, ...facts } = describe(event, execution);
    const kind = `kernel.${event.kind}`;
    publish(event.at, {
      source: "kernel",
      kind,
      summary: `${execution.event} ${event.phase}: ${summary}`,
      ...facts,
    });
  }

  const end = events.at(-1)?.at ?? origin;
  const last =
    events.find(({ kind }) => kind === "failure") ?? events.findLast((event) => "outcome" in event);
  const ending = last && describe(last, execution);
  const hasFailed = last?.kind === "failure";
  publish(end, {
    source: "hook",
    kind: hasFailed ? "hook.failed" : "hook.completed",
    summary: `${title}: ${ending?.summary ?? "completed"}`,
    status: ending?.status ?? "ok",
    durationMs: Math.round(Math.max(0, end - origin) * 100) / 100,
    details: ending?.details,
  });
}
