// What the providers' words for the end of a reply mean. A word that is not listed never counts as success.
import { FULL_CONTEXT } from "../../wire/events.ts";
import type { Prepared, Target } from "../format.ts";
import type { ModelReply } from "../model.ts";
import { ServiceError } from "../service-error.ts";

type Stop = ModelReply["stop"];

/** llama.cpp rounds its context up to a multiple of this, and fills it to the last token. */
const CONTEXT_UNIT = 256;

const CALLING = /^(tool_calls?|tool_use|function_call)$/;

const STOPS: [Stop, RegExp][] = [
  ["done", /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?)$/],
  ["done", CALLING],
  ["length", /^(length|model_length|max_tokens|max_output_tokens|max_messages)$/],
  ["length", /^(model_context_window_exceeded|reasoning_deadline_exceeded)$/],
  ["refusal", /^(refusal|content_filter|content_filtered|guardrail_intervened|sensitive)$/],
  ["refusal", /^(safety|image_safety|recitation|prohibited_content|blocklist|spii)$/],
];

/** Gemini adds its own reason after a colon. */
const wordOf = (finish: string): string => finish.toLowerCase().replace(/:.*/s, "");

export const stopOf = (finish: string): Stop | undefined =>
  STOPS.find(([, words]) => words.test(wordOf(finish)))?.[0];

/** Throws unless `finish` says that `content` is an answer, a cut-off answer or a refusal. */
export function endingOf(
  finish: string,
  content: ModelReply["content"],
  explanation?: string | null,
): Pick<ModelReply, "stop" | "reason"> {
  const stop = stopOf(finish);
  if (!stop) throw new ServiceError(`it gave up (${finish})`);
  if (CALLING.test(wordOf(finish)) && !content.some(({ type }) => type === "tool-call")) {
    throw new ServiceError(`it stopped for a tool call (${finish}), but sent none`);
  }
  if (finish === FULL_CONTEXT && content.every((part) => part.type === "text" && !part.text)) {
    throw new ServiceError(`the prompt left no room for a reply (${finish})`);
  }
  return stop === "done" ? { stop } : { stop, reason: explanation || finish };
}

/** Whether a reply ran into the end of the context, though the server may call that an output limit. */
export function hasFilledContext(
  { stop, usage }: ModelReply,
  sent: Prepared,
  { limits, quirks }: Target,
  window: number,
): boolean {
  if (stop !== "length") return false;
  if (usage.outputTokens === 0 || usage.outputTokens >= (sent.maxOutputTokens ?? limits.output)) return false;
  const total = usage.inputTokens + usage.outputTokens;
  return total > window || (quirks.hidesFullContext === true && total % CONTEXT_UNIT === 0);
}
