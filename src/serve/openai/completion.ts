import { HttpError, statusOf } from "../../http/error.ts";
import { sseFrame } from "../../http/stream.ts";
import { newId, newToken } from "../../system/ids.ts";
import type { Usage } from "../../wire/content.ts";
import { describeStop, isTurnEnd, type SessionEvent, type Stop, type TurnEnd } from "../../wire/events.ts";
import { nameOf, type SentFile } from "../../wire/files.ts";
import { denialNote } from "../translation.ts";
import type { ChatRequest } from "./request.ts";

/** The API has no word for the other ways to fall short, so those are errors. */
const FINISH_REASONS: Partial<Record<Stop, string>> = { length: "length", refusal: "content_filter" };

const finishOf = ({ stop }: Final): string | undefined => (stop ? FINISH_REASONS[stop] : "stop");

const refusalOf = (final: Final): string | undefined =>
  final.stop === "refusal" ? describeStop(final) : undefined;

type Final = Extract<TurnEnd, { type: "assistant.final" }>;

/** One turn as a chat completion. Both `whole` and `chunks` throw an `HttpError` if the turn has failed. */
export class Completion {
  readonly id = newId("chatcmpl").replace("_", "-");
  /** Opens the files that it links to. */
  readonly linkKey = newToken();
  readonly #created = Math.floor(Date.now() / 1000);
  readonly #denied = new Set<string>();
  /** Then the client parses all the text, so it gets the checked answer and nothing else. */
  #isJson = false;
  #files: SentFile[] = [];
  #hasBegun = false;
  /** Whether the current model call has streamed text, and what sets the next one's text apart from it. */
  #isWriting = false;
  #gap = "";

  constructor(
    private readonly request: ChatRequest,
    private readonly base: URL,
  ) {}

  /** Undefined until the turn's last event. */
  whole(event: SessionEvent): object | undefined {
    const final = this.#note(event);
    if (!final) return undefined;
    const message = {
      role: "assistant",
      content: final.content + this.#notes,
      refusal: refusalOf(final) ?? null,
    };
    const choice = { index: 0, message, logprobs: null, finish_reason: finishOf(final) };
    return this.#object("chat.completion", [choice], usageOf(final.usage));
  }

  /** Empty until there is something to show, so that an early failure can still be an HTTP status. */
  chunks(event: SessionEvent): string {
    const final = this.#note(event);
    if (final) return this.#ending(final);
    switch (event.type) {
      case "assistant.delta": {
        if (this.#isJson) return this.#hasBegun ? "" : this.#chunk({ content: "" });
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
    if (event.type === "turn.started") this.#isJson = event.options?.outputSchema !== undefined;
    if (!isTurnEnd(event)) return undefined;
    this.#files = event.files ?? [];
    if (event.type === "assistant.final") {
      if (finishOf(event)) return event;
      throw new HttpError(statusOf("INCOMPLETE"), "INCOMPLETE", describeStop(event));
    }
    if (event.type === "error") throw new HttpError(statusOf(event.code), event.code, event.message);
    throw new HttpError(
      503,
      "INTERRUPTED",
      "The turn was interrupted: the server is shutting down, or its user has lost access.",
    );
  }

  #breakOff(gap: string): string {
    if (this.#isWriting) this.#gap = gap;
    this.#isWriting = false;
    return "";
  }

  /** The API has no place for a file in an answer, so a person gets a link, and a program the field `files`. */
  get #notes(): string {
    const links = this.#files.map((file) => {
      const label = nameOf(file).replace(/[\\[\]<>`*_~&$|]/g, "\\$&");
      const url = new URL(`v1/files/${file.id}/content?key=${this.linkKey}`, this.base);
      return `\n\n[${label.replace(/\s+/g, " ")}](${url})`;
    });
    return this.#isJson ? "" : links.join("") + denialNote(this.#denied);
  }

  #ending(final: Final): string {
    const content = this.#isJson ? final.content : this.#notes;
    const refusal = refusalOf(final);
    const totals = this.#object("chat.completion.chunk", [], usageOf(final.usage));
    return [
      content && this.#chunk({ content }),
      refusal && this.#chunk({ refusal }),
      this.#chunk({}, finishOf(final)),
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
    const denied = this.#isJson && this.#denied.size > 0 ? [...this.#denied] : undefined;
    const files = this.#files[0] && this.#files;
    return {
      id: this.id,
      object,
      created: this.#created,
      model: this.request.model,
      choices,
      usage,
      denied,
      files,
    };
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
