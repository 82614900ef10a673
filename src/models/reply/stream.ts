// One attempt at a model call: the request, then its stream, under the idle deadline and the limit on its size.
import { createParser } from "eventsource-parser";
import { NO_USAGE } from "../../wire/content.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { isRecord, parseOrKeep } from "../../wire/json.ts";
import type { Decoder, Deltas, Format, Target } from "../format.ts";
import type { ModelEvent, ModelReply } from "../model.ts";
import { ServiceError, SilenceError } from "../service-error.ts";

export interface Attempt {
  format: Format;
  target: Target;
  send(signal: AbortSignal): Promise<Response>;
}

/** How long to wait, once the reply is whole, for trailing usage and for an end that lets the socket be reused. */
const LINGER_MS = 2000;
/** Several times what the longest output limit of any model comes to. */
export const MAX_REPLY_CHARACTERS = 16 * 2 ** 20;
/** How much to keep of a body that is not a stream, in case it explains itself. */
const MAX_OTHER_CHARACTERS = 16_384;

function tooLarge({ id }: Target): Failure {
  return new Failure("MODEL_ERROR", `${id} sent a reply of more than ${MAX_REPLY_CHARACTERS} characters`, {
    hint: "No model writes that much in one reply. Check the server, and the base URL.",
  });
}

export async function streamReply(
  { format, target, send }: Attempt,
  signal: AbortSignal,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  signal.throwIfAborted();
  // Not `AbortSignal.any`: one attempt's listeners must not pile up on a signal that outlives it.
  const attempt = new AbortController();
  const cancel = (): void => attempt.abort();
  signal.addEventListener("abort", cancel);
  let deadline = setTimeout(cancel, target.idleMs);

  const deltas: Deltas = { text: "", reasoning: "", unshown: 0 };
  const decoder = format.decoder(deltas, target);
  let shown = 0;
  let usage = NO_USAGE;

  function count(): void {
    if (decoder.usage() === usage) return;
    usage = decoder.usage();
    emit({ type: "model.counted", usage });
  }

  function show(): void {
    shown += deltas.text.length + deltas.reasoning.length;
    if (shown + deltas.unshown > MAX_REPLY_CHARACTERS) throw tooLarge(target);
    if (deltas.reasoning) emit({ type: "reasoning.delta", token: deltas.reasoning });
    if (deltas.text) emit({ type: "assistant.delta", token: deltas.text });
    deltas.text = deltas.reasoning = "";
  }

  function afterChunk(): void {
    show();
    count();
    if (decoder.isWhole()) {
      clearTimeout(deadline);
      deadline = setTimeout(cancel, LINGER_MS);
    } else deadline.refresh();
  }

  try {
    await readEvents(await send(attempt.signal), { format, target, decoder, afterChunk });
    signal.throwIfAborted();
  } catch (error) {
    const cause = attempt.signal.aborted ? new SilenceError() : error;
    count();
    cancel();
    throw cause;
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener("abort", cancel);
  }
  count();
  const reply = decoder.reply();
  show();
  return reply;
}

interface Reading extends Pick<Attempt, "format" | "target"> {
  decoder: Decoder;
  afterChunk(): void;
}

/** Returns once the decoder has a whole reply and the stream has no more to say. */
async function readEvents(
  response: Response,
  { format, target, decoder, afterChunk }: Reading,
): Promise<void> {
  let other: string | undefined = "";
  const parser = createParser({
    maxBufferSize: MAX_REPLY_CHARACTERS,
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw tooLarge(target);
    },
    onEvent({ event, data }) {
      if (!data) return;
      other = undefined;
      if (event === "error") throw new ServiceError(parseOrKeep(data));
      decoder.read(data);
    },
  });
  const utf8 = new TextDecoder();
  if (format.isJsonLines) parser.feed("data:");
  try {
    for await (const chunk of response.body ?? []) {
      const text = utf8.decode(chunk, { stream: true });
      if (other !== undefined && other.length < MAX_OTHER_CHARACTERS) other += text;
      parser.feed(format.isJsonLines ? text.replaceAll("\n", "\n\ndata:") : text);
      afterChunk();
    }
    // Some servers do not end their last event.
    parser.feed("\n\n");
  } catch (error) {
    if (error instanceof ServiceError || error instanceof Failure) throw error;
    if (!decoder.isWhole()) throw new ServiceError(`the stream broke (${describeError(error)})`);
  }
  if (!decoder.isWhole()) throw endedEarly(response, parseOrKeep(other ?? ""), target);
}

function endedEarly(response: Response, body: unknown, { id }: Target): Error {
  // Some gateways send their errors with the status 200.
  if (isRecord(body) && body.error) return new ServiceError(body);
  const type = response.headers.get("content-type") ?? "no content type";
  if (/event-stream|ndjson/.test(type)) return new ServiceError("the stream ended before the reply did");
  return new Failure("MODEL_ERROR", `${id} answered with ${type} instead of a stream of events`, {
    hint: "Check the base URL. That of an OpenAI-compatible server usually ends in /v1.",
  });
}
