// Listens to an agent's model calls, and puts each attempt in the log.
import type { Facts, Observer, Span } from "../../agent/observer.ts";
import type { ModelReply, Tap } from "../../models/model.ts";
import { isScript } from "../../models/open.ts";
import { NO_USAGE, textOf, type Usage } from "../../wire/content.ts";
import type { CallSummary } from "../../wire/dev/calls.ts";
import { describeError } from "../../wire/failure.ts";
import { unwrapCall } from "../../wire/tools/found-tools.ts";
import { executionIdOf } from "../trace/execution-id.ts";
import type { Call, CallLog } from "./call-log.ts";

/** A turn, or a tool call in which a subagent may run. */
interface Scope {
  requestId: string;
  thread: string;
  parentId?: string;
  last?: CallSummary;
}

export function callObserver(log: CallLog): Observer {
  const scopes = new WeakMap<Span, Scope>();
  const retries = new WeakMap<Span, (reason: string) => void>();
  const scopeOf = (span?: Span): Scope | undefined => span && (scopes.get(span) ?? scopeOf(span.parent));

  return {
    turn: ({ requestId }, span) =>
      void scopes.set(span, { requestId: `${requestId}`, thread: span.owner.sessionId }),

    tool(_facts, span) {
      const { requestId = "", last } = scopeOf(span) ?? {};
      scopes.set(span, { requestId, thread: executionIdOf(span), parentId: last?.id });
    },

    model(facts, span) {
      const scope = scopeOf(span) ?? { requestId: "", thread: span.owner.sessionId };
      let attempt = beginAttempt(log, facts, span, scope, 1);
      facts.tap = (...args) => tapFor(log, attempt.call)(...args);
      retries.set(span, (reason) => {
        attempt.end("failed", reason);
        attempt = beginAttempt(log, facts, span, scope, attempt.call.summary.attempt + 1);
      });
      return (reply) => {
        if (reply) attempt.answer(reply);
        else if (facts.failure) attempt.end("failed", describeError(facts.failure));
        else attempt.end("stopped");
      };
    },

    retry: ({ reason }, { parent }) => void (parent && retries.get(parent)?.(reason)),
  };
}

interface Attempt {
  call: Call;
  answer(reply: ModelReply): void;
  end(status: CallSummary["status"], error?: string): void;
}

function beginAttempt(
  log: CallLog,
  facts: Facts<"model">,
  span: Span,
  scope: Scope,
  attempt: number,
): Attempt {
  const { model, request, usage: earlier } = facts;
  const { purpose, tools, system, messages } = request;
  const { requestId, parentId, last } = scope;
  const summary: CallSummary = {
    id: executionIdOf(span) + (attempt > 1 ? `.${attempt}` : ""),
    sessionId: span.owner.sessionId,
    requestId,
    parentId,
    model,
    purpose,
    attempt,
    fallbackFrom: last?.status === "failed" && last.model !== model ? last.model : undefined,
    status: "running",
    startedAt: new Date().toISOString(),
    usage: NO_USAGE,
    gist: "",
  };
  scope.last = summary;
  // A compaction continues no conversation.
  const call = log.begin(summary, purpose === "compaction" ? executionIdOf(span) : scope.thread);
  if (isScript(model)) log.keepBody(call, JSON.stringify({ tools, system, messages }));

  function end(status: CallSummary["status"], error?: string): void {
    const durationMs = Date.now() - Date.parse(summary.startedAt);
    Object.assign(summary, { status, error, durationMs, usage: usageSince(earlier, facts.usage) });
  }

  function answer({ content }: ModelReply): void {
    const called = content.flatMap((part) => (part.type === "tool-call" ? unwrapCall(part).tool : []));
    summary.gist = called.length > 0 ? `Calls ${called.join(", ")}` : textOf(content);
    log.keepContent(call, content);
    end("answered");
  }
  return { call, answer, end };
}

/** A span's usage is that of all its attempts. */
function usageSince(earlier: Usage, now: Usage): Usage {
  return {
    inputTokens: now.inputTokens - earlier.inputTokens,
    outputTokens: now.outputTokens - earlier.outputTokens,
    cacheReadTokens: now.cacheReadTokens - earlier.cacheReadTokens,
    cacheWriteTokens: now.cacheWriteTokens - earlier.cacheWriteTokens,
    costUsd: now.costUsd && now.costUsd - (earlier.costUsd ?? 0),
  };
}

function tapFor(log: CallLog, call: Call): Tap {
  return async ({ body, ...sent }, send) => {
    call.sent = sent;
    // A retry has waited until now.
    call.summary.startedAt = new Date().toISOString();
    log.keepBody(call, body);
    const response = await send();
    call.received = { status: response.status, headers: response.headers, chunks: [], bytes: 0 };
    const copying = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        log.keepChunk(call, chunk);
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(copying), response);
  };
}
