// Turns the spans of one turn into audit records.
import type { Observer, Span } from "../../agent/observer.ts";
import type { Outcome } from "../../agent/pipeline/pipeline.ts";
import { type ToolCall, textOf } from "../../wire/content.ts";
import { approves, type Denial, type Ending } from "../../wire/events.ts";
import type { AuditEvent, Decider } from "../../wire/serving/audit.ts";

type Decision = Pick<AuditEvent, "name" | "decision" | "decidedBy">;

interface OpenCall {
  call: ToolCall;
  /** The id of the call that started the subagent whose call this is. */
  parent?: string;
  isAdmitted?: boolean;
}

const DENIERS: Record<Denial, Decider> = {
  hook: "hook",
  rule: "rule",
  user: "user",
  timeout: "timeout",
  unattended: "policy",
  plan: "policy",
};

/** The errors that are somebody's decision. */
const REFUSERS: Record<string, Decider> = {
  PROMPT_DENIED: "hook",
  BUDGET: "policy",
  DAILY_LIMIT: "policy",
  MAX_TURNS: "policy",
};

export function endDecision(end: Ending): Decision {
  if (end.type === "session.interrupted") return { decision: "interrupted" };
  if (end.type === "assistant.final") return { decision: end.stop ? "incomplete" : "answered" };
  const decidedBy = REFUSERS[end.code];
  return { name: end.code, decision: decidedBy ? "stopped" : "failed", decidedBy };
}

function refusal(end?: Outcome): Decision {
  if (end?.hasHookFailed) return { decision: "failed", decidedBy: "hook" };
  if (!end?.denial) return { decision: end ? "invalid" : "withdrawn" };
  return { decision: "denied", decidedBy: DENIERS[end.denial] };
}

/** `approver` gives who answered the last question, if it was not the session's own user. */
export function auditTrail(note: (event: AuditEvent) => void, approver: () => string | undefined): Observer {
  const calls = new Map<Span | undefined, OpenCall>();

  return {
    tool({ call, origin }, span) {
      const open: OpenCall = { call, parent: calls.get(span.parent)?.call.callId };
      calls.set(span, open);
      return (end) => {
        calls.delete(span);
        const { tool, callId, args } = call;
        if (open.isAdmitted) {
          const ending = end?.result.isError ? "failed" : "succeeded";
          return note({ kind: "tool.end", name: tool, call: callId, decision: end ? ending : "interrupted" });
        }
        // A name that the model made up is content.
        const name = origin || end?.denial ? tool : undefined;
        const reason = end && textOf(end.result.content);
        const details = { tool: name ? undefined : tool, parent: open.parent, reason, args };
        note({ kind: "tool", name, call: callId, ...refusal(end), details });
      };
    },

    admission({ args, subjects, by }, span) {
      const open = calls.get(span.parent);
      if (!open) return;
      open.isAdmitted = true;
      const { tool: name, callId: call } = open.call;
      const details = { parent: open.parent, subjects, args };
      note({ kind: "tool", name, call, decision: "allowed", decidedBy: by, details });
    },

    question({ questionType, question, approval }, span) {
      // Any other answer is text, and may be a secret.
      if (questionType !== "confirm") return;
      const open = calls.get(span.parent);
      const { tool: name, callId: call } = open?.call ?? {};
      const details = approval ? { risk: approval.risk, reason: approval.reason } : { question };
      const close = (decision: Decision, rules?: string[]): void =>
        note({
          kind: "approval",
          name,
          call,
          ...decision,
          details: { ...details, rules, approver: decision.decidedBy === "user" ? approver() : undefined },
        });
      return (end) => {
        if (!end) return close({ decision: "withdrawn" });
        const { answer } = end;
        if (answer === undefined) close({ decision: "denied", decidedBy: "timeout" });
        else if (answer === "always") close({ decision: "always", decidedBy: "user" }, approval?.rules);
        else close({ decision: approves(answer) ? "allowed" : "denied", decidedBy: "user" });
      };
    },
  };
}
