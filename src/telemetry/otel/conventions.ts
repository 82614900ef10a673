// What spans and metrics both say, in the words of OpenTelemetry's GenAI conventions (1.41). None of it is content.
import type { Attributes } from "@opentelemetry/api";
import type { Facts, OutcomeOf } from "../../agent/observer.ts";
import { Failure } from "../../wire/failure.ts";

/** Where the conventions have another name for a provider. */
const PROVIDERS: Record<string, string> = {
  azure: "azure.ai.openai",
  bedrock: "aws.bedrock",
  gemini: "gcp.gemini",
  mistral: "mistral_ai",
  vertex: "gcp.vertex_ai",
  xai: "x_ai",
};

const CANCELLED = "cancelled";

export interface Operation<Outcome> {
  /** What it acts on, which follows the operation in a span's name. */
  target?: string;
  attributes: Attributes & { "gen_ai.operation.name": string };
  /** A code and never a message, which could quote content. */
  errorType(outcome?: Outcome): string | undefined;
}

export function turnOperation({ bundle, protocol }: Facts<"turn">): Operation<OutcomeOf<"turn">> {
  const target = bundle.manifest.name ?? bundle.manifest.id ?? undefined;
  return {
    target,
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": target,
      "ab.protocol": protocol,
    },
    errorType(end) {
      if (end?.type === "session.interrupted") return CANCELLED;
      return end?.type === "error" ? end.code : end?.stop && "INCOMPLETE";
    },
  };
}

export function modelOperation(call: Facts<"model">): Operation<OutcomeOf<"model">> {
  const [, provider = "", target = call.model] = /^([a-z-]+)[/:](.*)/.exec(call.model) ?? [];
  return {
    target,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": PROVIDERS[provider] ?? provider,
      "gen_ai.request.model": target,
    },
    errorType(reply) {
      if (!call.failure) return reply ? undefined : CANCELLED;
      return call.failure instanceof Failure ? call.failure.code : "_OTHER";
    },
  };
}

export function toolOperation({ call, origin }: Facts<"tool">): Operation<OutcomeOf<"tool">> {
  // A name that the model made up is content.
  const target = origin && call.tool;
  return {
    target,
    attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": target },
    errorType(end) {
      if (!end) return CANCELLED;
      if (end.denial) return "denied";
      return end.result.isError ? "tool_error" : undefined;
    },
  };
}
