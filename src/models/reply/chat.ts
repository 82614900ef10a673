import { NO_USAGE, type Usage } from "../../wire/content.ts";
import type { Decoder, Deltas, Target } from "../format.ts";
import type { ModelReply } from "../model.ts";
import { ServiceError } from "../service-error.ts";
import { addPiece, type CallPiece, finishCalls, type OpenCall, readPiece } from "./chat-calls.ts";
import { endingOf, stopOf } from "./ending.ts";
import { Prose } from "./prose.ts";
import { asText, tokens } from "./values.ts";

/** OpenRouter's form of the reasoning of the provider behind it. */
interface Detail {
  type: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
  data?: string;
}

/** Mistral sends content as parts, with its reasoning among them. */
interface ContentPart {
  type?: string;
  text?: unknown;
  thinking?: Content;
}

type Content = string | ContentPart | (string | ContentPart)[] | null;

interface Delta {
  content?: Content;
  refusal?: string | null;
  /** DeepSeek's name for it. */
  reasoning_content?: unknown;
  /** OpenRouter's and Groq's. */
  reasoning?: unknown;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallPiece[] | null;
  /** The older form of a single call. */
  function_call?: CallPiece["function"];
}

interface Counts {
  [name: string]: unknown;
  prompt_tokens_details?: Record<string, unknown> | null;
}

interface Choice {
  delta?: Delta | null;
  /** A server that cannot stream sends the whole message as one event. */
  message?: Delta;
  finish_reason?: string | null;
  native_finish_reason?: string | null;
  error?: unknown;
  usage?: Counts;
}

interface Chunk {
  choices?: Choice[] | null;
  usage?: Counts | null;
  x_groq?: { usage?: Counts; error?: unknown };
  error?: unknown;
  /** With "error", the chunk itself is the error. */
  object?: string;
}

/** OpenRouter reports these as a plain stop, with the truth in `native_finish_reason`. */
const FAILED_BEHIND = /malformed|error|unexpected_tool_call|too_many_tool_calls|^other$/i;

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

function decodeUsage(counts: Counts): Usage {
  const details = counts.prompt_tokens_details;
  const cacheReadTokens = tokens(
    details?.cached_tokens ||
      counts.prompt_cache_hit_tokens ||
      counts.cached_tokens ||
      counts.num_cached_tokens ||
      counts.cache_read_input_tokens,
  );
  const cacheWriteTokens = tokens(details?.cache_write_tokens || counts.cache_creation_input_tokens);
  const prompt = tokens(counts.prompt_tokens ?? counts.input_tokens);
  const cached = cacheReadTokens + cacheWriteTokens;
  // A gateway to Claude may leave the cache out of the prompt's count.
  const inputTokens = cached > prompt ? prompt + cached : prompt;
  // Gemini and xAI leave reasoning, which is paid for, out of the completion's count.
  const rest = inputTokens && tokens(counts.total_tokens) - inputTokens;
  const outputTokens = Math.max(tokens(counts.completion_tokens ?? counts.output_tokens), rest);
  return { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
}

function finishOf({ finish_reason, native_finish_reason: native }: Choice): string {
  const isHidden = native && (FAILED_BEHIND.test(native) || (stopOf(native) ?? "done") !== "done");
  return isHidden && stopOf(asText(finish_reason)) !== "refusal" ? native : asText(finish_reason);
}

export function decoder(deltas: Deltas, { id: model, quirks }: Target): Decoder {
  const prose = new Prose(deltas);
  const calls: OpenCall[] = [];
  const details: Detail[] = [];
  let reasoningField = "reasoning";
  let refusal = "";
  let usage = NO_USAGE;
  let finish = "";
  let hasDeltas = false;
  let isClosed = false;

  function appendParts(content: Content | undefined, isThinking: boolean): void {
    for (const part of [content ?? []].flat()) {
      const { type, text, thinking } = typeof part === "object" ? part : ({ text: part } as ContentPart);
      if (thinking) {
        reasoningField = "thinking";
        appendParts(thinking, true);
      } else if (isThinking || type === "thinking" || type === "reasoning") prose.think(asText(text));
      else prose.say(asText(text));
    }
  }

  function appendDetails(pieces: Detail[], isShown: boolean): void {
    for (const piece of pieces) {
      if (!isShown) prose.think(asText(piece.text ?? piece.summary));
      deltas.unshown += (piece.signature ?? piece.data ?? "").length + 1;
      addDetail(details, piece);
    }
  }

  function appendCall(raw: CallPiece): void {
    const piece = readPiece(raw);
    deltas.unshown += piece.name.length + piece.json.length + 1;
    addPiece(calls, piece);
  }

  function append(delta: Delta): void {
    const thought = delta.reasoning_content || delta.reasoning;
    if (typeof thought === "string") prose.think(thought);
    else if (thought) appendParts(thought as Content, true);
    if (delta.reasoning_content) reasoningField = "reasoning_content";
    if (delta.reasoning_details) appendDetails(delta.reasoning_details, Boolean(thought));
    if (typeof delta.content === "string") prose.say(delta.content);
    else if (delta.content != null) appendParts(delta.content, false);
    if (delta.refusal) {
      refusal += asText(delta.refusal);
      prose.say(delta.refusal);
    }
    if (delta.tool_calls) for (const piece of delta.tool_calls) appendCall(piece);
    else if (delta.function_call) appendCall({ function: delta.function_call });
  }

  function count(counts: Counts): void {
    const counted = decodeUsage(counts);
    if (counted.inputTokens + counted.outputTokens > 0) usage = counted;
  }

  function reasoningParts(): ModelReply["content"] {
    const { reasoning, tagged } = prose;
    if (!reasoning && details.length === 0) return tagged.trim() ? [{ type: "reasoning", text: tagged }] : [];
    // Each server gets its reasoning back in the field that it came in.
    const data = details.length > 0 ? { reasoning_details: details } : { [reasoningField]: reasoning };
    return [{ type: "reasoning", text: reasoning + tagged, provider: { model, data } }];
  }

  return {
    read(data) {
      if (isClosed) return;
      if (data === "[DONE]") {
        isClosed = true;
        // Snowflake never gives a reason.
        finish ||= "stop";
        return;
      }
      const chunk: Chunk = JSON.parse(data);
      const choice = chunk.choices?.[0];
      const counts = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage;
      if (counts) count(counts);
      const error =
        chunk.error || choice?.error || chunk.x_groq?.error || (chunk.object === "error" && chunk);
      if (error) throw new ServiceError(error);
      if (!choice) return;
      const delta = choice.delta ?? (hasDeltas ? undefined : choice.message);
      if (delta) append(delta);
      hasDeltas = true;
      // A last chunk may repeat a plain stop after the real reason.
      if (choice.finish_reason && (!finish || stopOf(finish) === "done")) finish = finishOf(choice);
    },
    isWhole: () => finish !== "",
    usage: () => usage,
    reply() {
      prose.end(quirks.opensThinking);
      const content: ModelReply["content"] = [
        ...reasoningParts(),
        { type: "text", text: prose.text },
        ...finishCalls(calls, model),
      ];
      return { content, usage, ...endingOf(refusal ? "refusal" : finish, content, refusal) };
    },
  };
}
