// A call as the Workbench is shown it. Nothing leaves the log but through here, where its secrets are masked.
import { REDACTED, secretMasker } from "../../system/secrets.ts";
import type { CallDetail, CallPart, CallSummary, HttpMessage } from "../../wire/dev/calls.ts";
import { clip } from "../../wire/text.ts";
import type { Call, CallLog } from "./call-log.ts";
import { changeBetween, type Outline, outlineOf, readablePart, wordsOf } from "./outline.ts";

/** Any other header may be a gateway's credential, so only its name is shown. */
const HARMLESS_HEADER =
  /^(accept|content-(type|length|encoding)|date|user-agent|retry-after(-ms)?|anthropic-(version|beta)|(x-)?request-id|x-stainless-.*|(x|anthropic)-ratelimit-.*)$/;

const REPLY_LABELS = { text: "Text", reasoning: "Reasoning", "tool-call": "Tool call" };

export type Side = "request" | "reply";

export class CallViews {
  constructor(
    private readonly log: CallLog,
    private readonly secrets: string[],
  ) {}

  summary(call: Call): CallSummary {
    const { gist, error } = call.summary;
    const mask = this.#masker(call);
    return { ...call.summary, gist: clip(mask(gist), 120), error: error && mask(error) };
  }

  /** Undefined if there was none. */
  bytes(call: Call, side: Side): Buffer | undefined {
    const raw = rawBytes(call, side);
    return raw && Buffer.from(this.#masker(call, "latin1")(raw.toString("latin1")), "latin1");
  }

  detail(call: Call): CallDetail {
    const { sent, received, content = [] } = call;
    const mask = this.#masker(call);
    const outline = this.#outline(call);
    const previous = call.body && this.log.previous(call);
    const replyParts = content.map((part): CallPart => {
      return { section: "reply", label: REPLY_LABELS[part.type], text: mask(wordsOf(part)) };
    });
    const url = sent && new URL(sent.url);
    return {
      ...this.summary(call),
      parts: outline.parts.map(readablePart),
      settings: outline.settings,
      replyParts,
      change: previous && {
        ...changeBetween(this.#outline(previous), outline),
        previousId: previous.summary.id,
        gapMs: Date.parse(call.summary.startedAt) - Date.parse(previous.summary.startedAt),
      },
      // A query or a user name in the address may be a credential.
      request: url && this.#message(call, "request", `POST ${url.origin}${url.pathname}`, sent.headers),
      reply: received && {
        ...this.#message(call, "reply", `HTTP ${received.status}`, received.headers),
        isCut: received.bytes > this.log.limits.replyBytes,
      },
    };
  }

  /** With the model among its settings, since some providers take that in the address. */
  #outline(call: Call): Outline {
    if (!call.body) return { parts: [], settings: {} };
    const { parts, settings } = outlineOf(this.#masker(call)(call.body.read().toString()));
    return { parts, settings: { ...settings, model: call.summary.model } };
  }

  #message(call: Call, side: Side, line: string, headers: Headers): HttpMessage {
    const mask = this.#masker(call);
    const shown = [...headers].map(([name, value]) => [
      name,
      HARMLESS_HEADER.test(name) ? mask(value) : REDACTED,
    ]);
    const raw = rawBytes(call, side) ?? Buffer.of();
    const isMasked = !this.bytes(call, side)?.equals(raw);
    return { line: mask(line), headers: Object.fromEntries(shown), bytes: raw.length, isMasked };
  }

  /** Also for a secret as JSON spells it. With `latin1`, for text that has one character for each byte. */
  #masker({ sent }: Call, encoding: "utf8" | "latin1" = "utf8"): (text: string) => string {
    const spellings = [...this.secrets, ...(sent?.secrets ?? [])]
      .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
      .map((secret) => Buffer.from(secret).toString(encoding));
    return secretMasker(spellings, REDACTED);
  }
}

function rawBytes({ sent, body, received }: Call, side: Side): Buffer | undefined {
  if (side === "request") return sent && body?.read();
  return received && Buffer.from(received.chunks.join(""), "latin1");
}
