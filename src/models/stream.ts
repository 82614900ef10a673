// One attempt at a model call: the request, then its stream, under the idle deadline.
import { createParser } from "eventsource-parser";
import { NO_USAGE } from "../wire/content.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { Decoder, Deltas, Endpoint, Format, Post } from "./format.ts";
import type { ModelEvent, ModelReply } from "./model.ts";
import { ServiceError, SilenceError } from "./service-error.ts";

export interface Connection {
  endpoint: Endpoint;
  format: Format;
  post: Post;
}

/** How long to wait, once the reply is whole, for trailing usage and for an end that lets the socket be reused. */
const LINGER_MS = 2000;
const MAX_EVENT_CHARACTERS = 32 * 2 ** 20;

export async function streamReply(
  { endpoint, format, post }: Connection,
  body: object,
  signal: AbortSignal,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  signal.throwIfAborted();
  // Not `AbortSignal.any`: one attempt's listeners must not pile up on a signal that outlives it.
  const attempt = new AbortController();
  const cancel = (): void => attempt.abort();
  signal.addEventListener("abort", cancel);
  let deadline = setTimeout(cancel, endpoint.idleMs);

  const deltas: Deltas = { text: "", reasoning: "" };
  const decoder = format.decoder(deltas, endpoint);
  let isWhole = false;
  let usage = NO_USAGE;

  function count(): void {
    if (decoder.usage() === usage) return;
    usage = decoder.usage();
    emit({ type: "model.counted", usage });
  }

  function afterChunk(): void {
    if (deltas.reasoning) emit({ type: "reasoning.delta", token: deltas.reasoning });
    if (deltas.text) emit({ type: "assistant.delta", token: deltas.text });
    deltas.text = deltas.reasoning = "";
    count();
    isWhole = decoder.isWhole();
    clearTimeout(deadline);
    deadline = setTimeout(cancel, isWhole ? LINGER_MS : endpoint.idleMs);
  }

  try {
    const response = await post(body, attempt.signal);
    await readEvents(response, format, decoder, afterChunk);
    if (!isWhole) throw endedEarly(response, endpoint);
  } catch (error) {
    const cause = attempt.signal.aborted ? new SilenceError() : error;
    cancel();
    count();
    signal.throwIfAborted();
    if (!isWhole) throw cause;
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener("abort", cancel);
  }
  return decoder.reply();
}

async function readEvents(
  response: Response,
  format: Format,
  decoder: Decoder,
  afterChunk: () => void,
): Promise<void> {
  const parser = createParser({
    maxBufferSize: MAX_EVENT_CHARACTERS,
    onEvent({ data }) {
      if (data) decoder.read(data);
    },
  });
  const utf8 = new TextDecoder();
  if (format.isJsonLines) parser.feed("data:");
  try {
    for await (const chunk of response.body ?? []) {
      const text = utf8.decode(chunk, { stream: true });
      parser.feed(format.isJsonLines ? text.replaceAll("\n", "\n\ndata:") : text);
      afterChunk();
    }
  } catch (error) {
    throw error instanceof ServiceError
      ? error
      : new ServiceError(`the stream broke (${describeError(error)})`);
  }
}

function endedEarly(response: Response, { id }: Endpoint): Error {
  const type = response.headers.get("content-type") ?? "no content type";
  if (/event-stream|ndjson/.test(type)) return new ServiceError("the stream ended before the reply did");
  return new Failure("MODEL_ERROR", `${id} answered with ${type} instead of a stream of events`, {
    hint: "Check the base URL. That of an OpenAI-compatible server usually ends in /v1.",
  });
}
