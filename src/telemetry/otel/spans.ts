// Exports the observer's spans. Content reaches them only through `capture`.
import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  type Span as Exported,
  ROOT_CONTEXT,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import type { Observer, Span } from "../../agent/observer.ts";
import type { ModelReply, ModelRequest } from "../../models/model.ts";
import type { Redact } from "../../system/secrets.ts";
import { textOf, type Usage } from "../../wire/content.ts";
import { approves } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import { messageOf } from "./content.ts";
import { modelOperation, type Operation, toolOperation, turnOperation } from "./conventions.ts";

/** Each call would otherwise repeat the whole conversation. */
const MAX_MESSAGES = 20;

const FINISH_REASONS = { done: "stop", length: "length", refusal: "content_filter" };

const propagator = new W3CTraceContextPropagator();

function finishReason({ stop, content }: ModelReply): string {
  return stop === "done" && content.some(({ type }) => type === "tool-call")
    ? "tool_call"
    : FINISH_REASONS[stop];
}

const usageAttributes = (usage: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": usage.inputTokens,
  "gen_ai.usage.output_tokens": usage.outputTokens,
  "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
  "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
  "ab.cost_usd": usage.costUsd,
});

function exchangeAttributes(
  capture: Redact,
  { system, messages }: ModelRequest,
  reply?: ModelReply,
): Attributes {
  const output = reply && {
    ...messageOf({ role: "assistant", content: reply.content }),
    finish_reason: finishReason(reply),
  };
  return {
    "gen_ai.system_instructions": capture(system.map((content) => ({ type: "text", content }))),
    "gen_ai.input.messages": capture(messages.slice(-MAX_MESSAGES).map(messageOf)),
    "gen_ai.output.messages": output && capture([output]),
  };
}

export function spansObserver(tracer: Tracer, capture?: Redact): Observer {
  const exported = new WeakMap<Span, Exported>();

  function parentOf({ parent }: Span): Exported | undefined {
    return parent && exported.get(parent);
  }

  function start(span: Span, name: string, options?: SpanOptions, outer: Context = ROOT_CONTEXT): Exported {
    const parent = parentOf(span);
    const own = tracer.startSpan(name, options, parent ? trace.setSpan(outer, parent) : outer);
    exported.set(span, own);
    return own;
  }

  /** Gives what ends it. `problem` says what went wrong, if something did. */
  function begin<Outcome>(
    span: Span,
    { target, attributes, errorType }: Operation<Outcome>,
    options: SpanOptions,
    outer?: Context,
  ): (outcome: Outcome | undefined, more: Attributes, problem?: unknown) => void {
    const name = [attributes["gen_ai.operation.name"], target].filter(Boolean).join(" ");
    const shared = { ...attributes, "gen_ai.conversation.id": span.owner.sessionId };
    const own = start(span, name, { ...options, attributes: { ...shared, ...options.attributes } }, outer);
    return (outcome, more, problem) => {
      const type = errorType(outcome);
      own.setAttributes({ ...more, "error.type": type });
      const message = type && problem ? capture?.(describeError(problem)) : undefined;
      if (type) own.setStatus({ code: SpanStatusCode.ERROR, message });
      own.end();
    };
  }

  return {
    turn(turn, span) {
      const { key, manifest } = turn.bundle;
      const attributes = {
        "gen_ai.agent.id": key,
        "gen_ai.agent.version": manifest.version,
        "user.id": span.owner.user,
      };
      const outer = propagator.extract(ROOT_CONTEXT, turn.trace ?? {}, defaultTextMapGetter);
      const finish = begin(span, turnOperation(turn), { attributes }, outer);
      return (end) =>
        finish(end, end ? usageAttributes(end.usage) : {}, end?.type === "error" && end.message);
    },

    model(call, span) {
      // The conversation goes on growing.
      const request = capture ? { ...call.request, messages: [...call.request.messages] } : call.request;
      const attributes = {
        "gen_ai.request.max_tokens": request.maxOutputTokens,
        "gen_ai.request.temperature": request.sampling?.temperature,
        "gen_ai.request.top_p": request.sampling?.top_p,
        "ab.purpose": request.purpose,
      };
      const finish = begin(span, modelOperation(call), { kind: SpanKind.CLIENT, attributes });
      return (reply) => {
        const more = {
          ...usageAttributes(call.usage),
          "gen_ai.response.finish_reasons": reply && [finishReason(reply)],
          ...(capture && exchangeAttributes(capture, request, reply)),
        };
        finish(reply, more, call.failure);
      };
    },

    retry: ({ reason, delayMs }, span) =>
      void parentOf(span)?.addEvent("retry", { "ab.delay_ms": delayMs, "ab.reason": capture?.(reason) }),

    tool(tool, span) {
      const { callId, args } = tool.call;
      const attributes = {
        "gen_ai.tool.call.id": callId,
        "gen_ai.tool.call.arguments": capture?.(args),
        "ab.tool.origin": tool.origin?.server,
      };
      const finish = begin(span, toolOperation(tool), { attributes });
      const carrier = {};
      propagator.inject(
        trace.setSpan(ROOT_CONTEXT, exported.get(span) as Exported),
        carrier,
        defaultTextMapSetter,
      );
      span.trace = traceContextOf(carrier);
      return (end) => {
        const result = end && capture?.(textOf(end.result.content));
        finish(end, { "ab.denied_by": end?.denial, "gen_ai.tool.call.result": result }, result);
      };
    },

    admission: ({ by }, span) => void parentOf(span)?.setAttribute("ab.allowed_by", by),

    hook({ name }, span) {
      const own = start(span, `hook ${name}`);
      return (end) => {
        if (end?.failure)
          own.setStatus({ code: SpanStatusCode.ERROR, message: capture?.(describeError(end.failure)) });
        own.setAttributes({ "ab.hook.outcome": end?.result.outcome }).end();
      };
    },

    question({ approval }, span) {
      const own = start(span, approval ? "approval" : "question");
      return (end) => own.setAttributes({ "ab.approved": approval && approves(end?.answer) }).end();
    },

    compaction(_, span) {
      const own = start(span, "compaction");
      return () => own.end();
    },
  };
}
