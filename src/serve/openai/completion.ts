import { HttpError, statusOf } from "../../http/error.ts";
import { sseFrame } from "../../http/stream.ts";
import { newId } from "../../system/ids.ts";
import type { Usage } from "../../wire/content.ts";
import { isTurnEnd, type SessionEvent, type TurnEnd } from "../../wire/events.ts";
import { denialNote } from "../translation.ts";
import type { ChatRequest } from "./request.ts";

const FINISH_REASONS = { done: "stop", length: "length", refusal: "content_filter" };

type Final = Extract<TurnEnd, { type: "assistant.final" }>;

/** One turn as a chat completion. Both `whole` and `chunks` throw an `HttpError` if the turn has failed. */
export class Completion {
  readonly id = newId("chatcmpl").replace("_", "-");
  readonly #created = Math.floor(Date.now() / 1000);
  readonly #denied = new Set<string>();
  #stop: keyof typeof FINISH_REASONS = "done";
  #hasBegun = false;
  /** Whether the current model call has streamed text, and what sets the next one's text apart from it. */
  #isWriting = false;
  #gap = "";

  constructor(private readonly request: ChatRequest) {}

  /** Undefined until the turn's last event. */
  whole(event: SessionEvent): object | undefined {
    const final = this.#note(event);
    if (!final) return undefined;
    const message = { role: "assistant", content: final.content + denialNote(this.#denied), refusal: null };
    const choice = { index: 0, message, logprobs: null, finish_reason: FINISH_REASONS[this.#stop] };
    return this.#object("chat.completion", [choice], usageOf(final.usage));
  }

  /** Empty until there is something to show, so that an early failure can still be an HTTP status. */
  chunks(event: SessionEvent): string {
    const final = this.#note(event);
    if (final) return this.#ending(final);
    switch (event.type) {
      case "assistant.delta": {
        const content = this.#isWriting ? event.token : this.#gap + event.token;
        this.#isWriting = true;
        return this.#chunk({ content });
      }
      case "reasoning.delta":
        return this.#chunk({ reasoning_content: event.token });
      case "tool.call.started":
        return this.#hasBegun ? "" : this.#chunk({ content: "" });
      case "assistant.message":
        return this.#breakOff("\n\n");
      case "model.retrying":
        // What has been sent cannot be taken back.
        return this.#breakOff("\n\n[The model broke off here, and starts again.]\n\n");
      default:
        return "";
    }
  }

  #note(event: SessionEvent): Final | undefined {
    if (event.type === "approval.unavailable") this.#denied.add(event.tool);
    if (event.type === "assistant.message") this.#stop = event.stop ?? "done";
    if (!isTurnEnd(event)) return undefined;
    if (event.type === "assistant.final") return event;
    if (event.type === "error") throw new HttpError(statusOf(event.code), event.code, event.message);
    throw new HttpError(503, "INTERRUPTED", "The turn was interrupted, because the server is shutting down.");
  }

  #breakOff(gap: string): string {
    if (this.#isWriting) this.#gap = gap;
    this.#isWriting = false;
    return "";
  }

  #ending({ usage }: Final): string {
    const note = denialNote(this.#denied);
    const totals = this.#object("chat.completion.chunk", [], usageOf(usage));
    return [
      note && this.#chunk({ content: note }),
      this.#chunk({}, FINISH_REASONS[this.#stop]),
      this.request.includeUsage ? sseFrame(totals) : "",
      "data: [DONE]\n\n",
    ].join("");
  }

  #chunk(news: object, finishReason: string | null = null): string {
    const delta = this.#hasBegun ? news : { role: "assistant", ...news };
    const choice = { index: 0, delta, logprobs: null, finish_reason: finishReason };
    this.#hasBegun = true;
    return sseFrame(
      this.#object("chat.completion.chunk", [choice], this.request.includeUsage ? null : undefined),
    );
  }

  #object(object: string, choices: object[], usage?: object | null): object {
    return { id: this.id, object, created: this.#created, model: this.request.model, choices, usage };
  }
}

function usageOf({ inputTokens, outputTokens, cacheReadTokens }: Usage): object {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cacheReadTokens },
  };
}
