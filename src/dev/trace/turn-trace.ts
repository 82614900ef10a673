// Puts what an agent does on the timeline: turns, model calls, hooks, approvals and tool calls, and none of what was said.

import type { Observer, Span } from "../../agent/observer.ts";
import { textOf } from "../../wire/content.ts";
import { chatHref } from "../../wire/dev/addresses.ts";
import type { TraceCorrelation } from "../../wire/dev/trace.ts";
import { denialNote } from "../../wire/hosts/denial.ts";
import { executionIdOf } from "./execution-id.ts";
import { hookOutcome } from "./hook-outcome.ts";
import { elapsedSince, type Subject, type Trace, type TraceDraft } from "./trace.ts";

type Entry = [kind: string, summary: string, status?: TraceDraft["status"], details?: TraceDraft["details"]];

export function traceObserver(trace: Trace, epochId: string): Observer {
  const chat = (sessionId: string, requestId?: string): Subject => ({
    correlation: { correlationId: requestId, requestId, sessionId, epochId },
    href: chatHref(sessionId),
  });

  function publish({ owner }: Span, entry: Entry, own?: TraceCorrelation, durationMs?: number): undefined {
    const [kind, summary, status, details] = entry;
    const subject = trace.subjectOf(owner.sessionId) ?? chat(owner.sessionId);
    const correlation = { ...subject.correlation, ...own };
    trace.publish({
      ...subject,
      source: "kernel",
      kind: `kernel.${kind}`,
      summary,
      status,
      details,
      correlation,
      durationMs,
    });
  }

  /** Publishes a start, and gives the function that publishes its end. */
  function begin(span: Span, entry: Entry, routeId?: string): (...entry: Entry) => void {
    const own = { executionId: executionIdOf(span), ...(routeId && { routeId }) };
    const started = performance.now();
    publish(span, entry, own);
    return (...last) => publish(span, last, own, elapsedSince(started));
  }

  return {
    turn({ requestId }, span) {
      const { sessionId } = span.owner;
      // The turn of an agent route belongs to its invocation, which has bound the session already.
      const isInvocation = trace.subjectOf(sessionId)?.correlation.invocationId === requestId;
      if (!isInvocation) trace.bind(sessionId, chat(sessionId, `${requestId}`));
      const finish = begin(span, ["turn.started", "Turn", "running"]);
      return (end) => {
        if (end?.type === "assistant.final" && end.stop)
          finish("turn.failed", "Turn incomplete", "error", { code: "INCOMPLETE", stop: end.stop });
        else if (end?.type === "assistant.final")
          finish("turn.completed", "Turn completed", "ok", { ...end.usage });
        else if (end?.type === "error")
          finish("turn.failed", `Turn failed: ${end.message}`, "error", { code: end.code });
        else finish("turn.interrupted", "Turn interrupted", "error");
        // What comes now, such as the session's last hook, is no part of this turn.
        trace.bind(sessionId, chat(sessionId));
      };
    },

    model(call, span) {
      const finish = begin(span, [
        "model.started",
        `Model ${call.model}`,
        "running",
        { purpose: call.request.purpose },
      ]);
      return (reply) =>
        reply
          ? finish("model.completed", "Model replied", "ok", { ...call.usage })
          : finish("model.failed", "No reply", "error");
    },

    retry: ({ reason, delayMs }, span) => publish(span, ["model.retrying", reason, undefined, { delayMs }]),

    compaction:
      ({ kept }, span) =>
      (end) =>
        end && publish(span, ["context.compacted", "Context compacted", undefined, { kept }]),

    tool({ call: { tool, args } }, span) {
      const finish = begin(span, ["tool.started", `Tool ${tool}`, "running", { tool }]);
      return (end) => {
        const { denial, result } = end ?? {};
        const isExplained = result && (denial === "hook" || denial === "rule");
        const reason = isExplained ? denialNote(textOf(result.content), args) : undefined;
        const failure = denial ? "denied" : (!result || result.isError) && "failed";
        const summary = `Tool ${tool} ${failure || "completed"}${reason ? `: ${reason}` : ""}`;
        finish("tool.completed", summary, failure ? "error" : "ok", { tool, denial, reason });
      };
    },

    hook({ name, event }, span) {
      const finish = begin(span, ["handler.start", `${name} hook`, "running"], `event:${name}`);
      return (end) => {
        if (!end || end.failure) return finish("failure", `${name} hook failed`, "error");
        const { result } = end;
        const shown = event && [event.prompt, event.toolInput, event.toolResponse, event.answer];
        const reason = shown && result.outcome === "deny" ? denialNote(result.reason, shown) : undefined;
        const { summary, status, details } = hookOutcome(name, {
          outcome: result.outcome,
          tool: event?.toolName,
          reason,
        });
        finish("handler.outcome", `${name} hook: ${summary}`, status, details);
      };
    },

    question({ approval }, span) {
      const summary = approval ? `Approval of ${approval.tool}` : "Question to the user";
      const finish = begin(span, ["approval.requested", summary, "running", { risk: approval?.risk }]);
      return ({ answer } = {}) => {
        if (answer === undefined) finish("approval.closed", "Not answered", "error");
        else if (answer === false) finish("approval.closed", "Refused", "error");
        else finish("approval.closed", "Answered", "ok");
      };
    },
  };
}
