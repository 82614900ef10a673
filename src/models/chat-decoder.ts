import type { ChatCompletionChunk } from "openai/resources/chat/completions/completions";
import type { CompletionUsage } from "openai/resources/completions";
import { NO_USAGE, type ToolCall, type Usage } from "../wire/content.ts";
import { type Decoder, type Deltas, type Endpoint, parseArguments } from "./format.ts";
import type { ModelReply } from "./model.ts";
import { ServiceError } from "./service-error.ts";

/** Gemini leaves out `index`, and signs a call in `extra_content`. */
type CallPiece = Partial<ChatCompletionChunk.Choice.Delta.ToolCall> & { extra_content?: unknown };

/** OpenRouter's form of the reasoning of the provider behind it. */
interface Detail {
  type: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

interface Delta extends ChatCompletionChunk.Choice.Delta {
  /** DeepSeek's name for it. */
  reasoning_content?: string;
  /** OpenRouter's. */
  reasoning?: string;
  reasoning_details?: Detail[];
}

interface OpenCall {
  index?: number;
  id: string;
  name: string;
  json: string;
  extra?: unknown;
}

const STOPS: Record<string, ModelReply["stop"]> = { length: "length", content_filter: "refusal" };
const FAILED = ["error", "insufficient_system_resource"];

function addCallPiece(calls: OpenCall[], { index, id, function: part, extra_content }: CallPiece): void {
  let call = calls.findLast((open) => (index == null || open.index === index) && (!id || open.id === id));
  // With neither an index nor an id to go by, a name starts the next call.
  if (!call || (index == null && !id && part?.name)) {
    call = { index, id: id ?? "", name: "", json: "" };
    calls.push(call);
  }
  call.name ||= part?.name ?? "";
  call.json += part?.arguments ?? "";
  call.extra ??= extra_content;
}

/** A block comes in pieces, and has to go back whole for its signature to hold. */
function addDetail(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  if (last?.type !== piece.type || last.index !== piece.index || piece.type === "reasoning.encrypted") {
    details.push(piece);
    return;
  }
  for (const field of ["text", "summary", "signature"] as const) {
    if (piece[field]) last[field] = (last[field] ?? "") + piece[field];
  }
}

function decodeCall({ id, name, json, extra }: OpenCall, model: string): ToolCall {
  const call: ToolCall = { type: "tool-call", callId: id, tool: name, args: parseArguments(json) };
  return extra ? { ...call, provider: { model, data: { extra_content: extra } } } : call;
}

function decodeUsage(usage: CompletionUsage): Usage {
  return {
    inputTokens: usage.prompt_tokens ?? 0,
    outputTokens: usage.completion_tokens ?? 0,
    cacheReadTokens: usage.prompt_tokens_details?.cached_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
  };
}

export function decoder(deltas: Deltas, { id: model }: Endpoint): Decoder {
  const calls: OpenCall[] = [];
  const details: Detail[] = [];
  let text = "";
  let reasoning = "";
  let reasoningField = "reasoning";
  let usage = NO_USAGE;
  let finish = "";

  function append(delta: Delta): void {
    const words = delta.content || delta.refusal || "";
    text += words;
    deltas.text += words;
    const thought = delta.reasoning_content || delta.reasoning || "";
    reasoning += thought;
    deltas.reasoning += thought;
    if (delta.reasoning_content) reasoningField = "reasoning_content";
    for (const piece of delta.reasoning_details ?? []) addDetail(details, piece);
    for (const piece of delta.tool_calls ?? []) addCallPiece(calls, piece);
  }

  return {
    read(data) {
      if (data === "[DONE]") {
        finish ||= "stop";
        return;
      }
      const chunk: ChatCompletionChunk & { error?: unknown } = JSON.parse(data);
      if (chunk.error) throw new ServiceError(chunk.error);
      if (chunk.usage) usage = decodeUsage(chunk.usage);
      const choice = chunk.choices?.[0];
      if (choice?.delta) append(choice.delta);
      if (!choice?.finish_reason) return;
      if (FAILED.includes(choice.finish_reason)) {
        throw new ServiceError(`it gave up (${choice.finish_reason})`);
      }
      finish = choice.finish_reason;
    },
    isWhole: () => finish !== "",
    usage: () => usage,
    reply() {
      const content: ModelReply["content"] = [
        { type: "text", text },
        ...calls.map((call) => decodeCall(call, model)),
      ];
      if (reasoning || details.length > 0) {
        // Each server gets its reasoning back in the field that it came in.
        const data = details.length > 0 ? { reasoning_details: details } : { [reasoningField]: reasoning };
        content.unshift({ type: "reasoning", text: reasoning, provider: { model, data } });
      }
      return { content, usage, stop: STOPS[finish] ?? "done" };
    },
  };
}
