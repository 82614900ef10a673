// Puts an agent's turns on the timeline: model calls, approvals and tool calls, and none of what was said.

import type { Owner } from "../../sandbox/types.ts";
import { type RunningTurn, Sessions } from "../../sessions/sessions.ts";
import type { TurnRequest } from "../../sessions/turns.ts";
import type { Store } from "../../store/types.ts";
import { newId } from "../../system/ids.ts";
import type { Content } from "../../wire/content.ts";
import { chatHref } from "../../wire/dev/addresses.ts";
import { isTurnEnd, type SessionEvent } from "../../wire/events.ts";
import type { Project } from "../project/project.ts";
import { elapsedSince, type Trace, type TraceDraft } from "./trace.ts";

/** One entry. `span` names what it begins, if it is running, and otherwise what it ends. */
interface Step extends Pick<TraceDraft, "kind" | "summary" | "status" | "details"> {
  span?: string;
}

type Steps = { [Event in SessionEvent as Event["type"]]?: (event: Event) => Step };

const step = (
  kind: string,
  status: Step["status"],
  span: string,
  summary: string,
  details?: Step["details"],
): Step => ({ kind, status, span, summary, details });

const STEPS: Steps = {
  "turn.started": () => step("turn.started", "running", "turn", "Turn"),
  "assistant.final": ({ usage }) => step("turn.completed", "ok", "turn", "Turn completed", { ...usage }),
  "session.interrupted": () => step("turn.interrupted", "error", "turn", "Turn interrupted"),
  error: ({ code, message }) => step("turn.failed", "error", "turn", `Turn failed: ${message}`, { code }),

  "model.started": ({ model }) => step("model.started", "running", "model", `Model ${model}`),
  "assistant.message": ({ usage }) => step("model.completed", "ok", "model", "Model replied", { ...usage }),
  "model.retrying": ({ reason, delayMs }) => ({
    kind: "model.retrying",
    summary: reason,
    details: { delayMs },
  }),
  "context.compacted": ({ kept }) => ({
    kind: "context.compacted",
    summary: "Context compacted",
    details: { kept },
  }),

  "tool.call.started": ({ callId, tool }) =>
    step("tool.started", "running", callId, `Tool ${tool}`, { tool }),
  "tool.call.completed"({ callId, tool, result, denial }) {
    const failure = denial ? "denied" : result.isError && "failed";
    const summary = `Tool ${tool} ${failure || "completed"}`;
    return step("tool.completed", failure ? "error" : "ok", callId, summary, { tool, denial });
  },

  question({ questionId, approval }) {
    const summary = approval ? `Approval of ${approval.tool}` : "Question to the user";
    return step("approval.requested", "running", questionId, summary, { risk: approval?.risk });
  },
  "question.closed"({ questionId, answer }) {
    const isAnswered = answer !== undefined && answer !== false;
    const refusal = answer === false ? "Refused" : "Not answered";
    return step(
      "approval.closed",
      isAnswered ? "ok" : "error",
      questionId,
      isAnswered ? "Answered" : refusal,
    );
  },
};

type Spans = Map<string, { executionId: string; started: number }>;

export class TracedSessions extends Sessions {
  /** What has begun and not ended, for each session that is in a turn. */
  readonly #turns = new Map<string, Spans>();

  constructor(
    store: Store,
    private readonly project: Pick<Project, "active">,
    private readonly trace: Trace,
  ) {
    super({
      store,
      agentFor: () => project.active?.agent,
      observe: ({ sessionId }, event) => this.#observe(sessionId, event),
    });
  }

  /** A turn's first hooks run before its first event, so it is named here. */
  override send(owner: Owner, content: Content, turn: TurnRequest): Promise<RunningTurn> {
    // The turn of an agent route belongs to its invocation, which has bound the session already.
    const isInvocation = this.trace.subjectOf(owner.sessionId)?.correlation.invocationId === turn.requestId;
    if (!isInvocation) this.#bind(owner.sessionId, turn.requestId);
    return super.send(owner, content, turn);
  }

  /** Its hook is no part of the last turn. */
  override async end(owner: Owner): Promise<void> {
    await this.interrupt(owner);
    this.#bind(owner.sessionId);
    return super.end(owner);
  }

  /** A message that is refused because a turn is running must not take that turn's entries. */
  #bind(sessionId: string, requestId?: string): void {
    if (this.#turns.has(sessionId)) return;
    const correlation = { correlationId: requestId, requestId, sessionId, epochId: this.project.active?.id };
    this.trace.bind(sessionId, { correlation, href: chatHref(sessionId) });
  }

  #observe(sessionId: string, event: SessionEvent): void {
    const described = STEPS[event.type]?.(event as never);
    if (!described) return;
    // A turn that an earlier run left waiting goes on without a message.
    if (!this.trace.subjectOf(sessionId)) this.#bind(sessionId, event.requestId);
    const { span: name = "", kind, ...facts } = described;
    const spans: Spans = this.#turns.get(sessionId) ?? new Map();
    this.#turns.set(sessionId, spans);
    const subject = this.trace.subjectOf(sessionId);
    const publish = (draft: Omit<TraceDraft, "source" | "correlation">, executionId?: string): void => {
      const correlation = { ...subject?.correlation, executionId };
      this.trace.publish({ ...subject, source: "kernel", correlation, ...draft });
    };

    const model = isTurnEnd(event) && spans.get("model");
    if (model) {
      const durationMs = elapsedSince(model.started);
      publish(
        { kind: "kernel.model.failed", summary: "No reply", status: "error", durationMs },
        model.executionId,
      );
    }
    const isStart = facts.status === "running";
    if (isStart) spans.set(name, { executionId: newId("exe"), started: performance.now() });
    const span = spans.get(name);
    const durationMs = span && !isStart ? elapsedSince(span.started) : undefined;
    publish({ kind: `kernel.${kind}`, ...facts, durationMs }, span?.executionId);
    if (!isStart) spans.delete(name);
    if (isTurnEnd(event)) this.#turns.delete(sessionId);
  }
}
