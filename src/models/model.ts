import type { AssistantMessage, JsonSchema, Message, ToolSpec, Usage } from "../wire/content.ts";
import type { LiveEvent } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { Effort } from "../wire/settings.ts";

/** Every wire format has these names. Whether a model takes them is for its provider to say. */
export interface Sampling {
  temperature?: number;
  top_p?: number;
}

export interface ModelRequest {
  /** Blocks of the system prompt, the most widely shared first, so that a cached prefix is reused. */
  system: string[];
  /** Every tool call in here is followed by its result. Messages of one role may follow each other. */
  messages: Message[];
  tools: ToolSpec[];
  maxOutputTokens?: number;
  sampling?: Sampling;
  /** Translated for each provider, and left out for a model that has no such setting. */
  effort?: Effort;
  /** Passed on only if the provider can enforce it, so the caller must still check the answer. */
  outputSchema?: JsonSchema;
  /** The same for all sessions that share the first system block and the tools. */
  cacheKey?: string;
  /** Another model can take over, so an unavailable one is given up sooner. */
  hasFallback?: boolean;
  /** Who is asking: the agent itself, `subagent:<name>`, or a side job. A script answers each apart. */
  purpose: "turn" | "compaction" | "judge" | `subagent:${string}`;
}

export interface ModelReply {
  content: AssistantMessage["content"];
  /** That of the attempt that answered. */
  usage: Usage;
  /** `length` means that the output limit or the end of the context cut the reply short. */
  stop: "done" | "length" | "refusal";
  /** The provider's own word or text for a cut-off or a refusal. */
  reason?: string;
}

/** The model is overloaded, down, unreachable or out of quota. */
export class Unavailable extends Failure {
  constructor(message: string, hint?: string) {
    super("MODEL_ERROR", message, { hint });
  }
}

/** Whether another model might answer the request that failed with this error. */
export const isUnavailable = (error: unknown): boolean => error instanceof Unavailable;

export type ModelEvent =
  | Extract<LiveEvent, { type: "assistant.delta" | "reasoning.delta" | "model.retrying" }>
  /** All that the provider has counted for the call so far, failed attempts included. */
  | { type: "model.counted"; usage: Usage };

/** An HTTP request as it leaves, after the provider's client has addressed and signed it. */
export interface Outgoing {
  url: string;
  headers: Headers;
  body: string;
  /** The keys, tokens and header values that it carries. */
  secrets: Set<string>;
}

/** Stands between a model and the network, to look on. It must call `send`, and give the same response. */
export type Tap = (outgoing: Outgoing, send: () => Promise<Response>) => Promise<Response>;

export interface Model {
  /** `provider/model`. */
  id: string;
  /** A script of version 1. Its calls were fixed in advance, so the file tools neither ask it to read first nor correct them. */
  isBlind?: boolean;
  /** The tokens that a prompt may take. It falls when the provider names a smaller context in a refusal. */
  contextWindow(): number;
  /** In US dollars, for one call: a long prompt may have dearer rates. Absent if the price is unknown. */
  costOf?(usage: Usage): number;
  /**
   * Tokens that arrive together are emitted as one delta. Rejects with the signal's reason when aborted, and
   * otherwise with a `Failure`: `CONTEXT_TOO_LONG` if the prompt does not fit, else `MODEL_ERROR`.
   */
  generate(
    request: ModelRequest,
    signal: AbortSignal,
    emit: (event: ModelEvent) => void,
    tap?: Tap,
  ): Promise<ModelReply>;
}
