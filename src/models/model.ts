import type { AssistantMessage, Message, ToolSpec, Usage } from "../wire/content.ts";
import type { LiveEvent } from "../wire/events.ts";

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
  /** Who is asking: the agent itself, `subagent:<name>`, or a side job. A script answers each apart. */
  purpose: "turn" | "compaction" | "judge" | `subagent:${string}`;
}

export interface ModelReply {
  content: AssistantMessage["content"];
  usage: Usage;
  /** `length` means that the output limit cut the reply short. */
  stop: "done" | "length" | "refusal";
}

export type ModelEvent =
  | Extract<LiveEvent, { type: "assistant.delta" | "reasoning.delta" | "model.retrying" }>
  /** All that the provider has counted for the call so far, failed attempts included. */
  | { type: "model.counted"; usage: Usage };

export interface Model {
  /** `provider/model`. */
  id: string;
  /** The tokens that a prompt may take. */
  contextWindow: number;
  /**
   * Tokens that arrive together are emitted as one delta. Rejects with the signal's reason when aborted, and
   * otherwise with a `Failure`: `CONTEXT_TOO_LONG` if the prompt does not fit, else `MODEL_ERROR`.
   */
  generate(
    request: ModelRequest,
    signal: AbortSignal,
    emit: (event: ModelEvent) => void,
  ): Promise<ModelReply>;
}
