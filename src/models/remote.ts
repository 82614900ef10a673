// A model behind an HTTP API, in any of the wire formats.
import { addUsage, NO_USAGE } from "../wire/content.ts";
import type { Endpoint, Format } from "./format.ts";
import { prepareHistory, type Refused, refuseParts, tidyReply } from "./history.ts";
import { isUnavailable, type Model, type ModelRequest } from "./model.ts";
import { diagnose } from "./service-error.ts";
import { type Connection, streamReply } from "./stream.ts";

const FIRST_DELAY_MS = 500;

/** With jitter, so that sessions that failed together do not come back together. */
const backoff = (retry: number): number => Math.round(FIRST_DELAY_MS * 2 ** retry * (1 - Math.random() / 4));

async function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  const { setTimeout: sleep } = await import("node:timers/promises");
  await sleep(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
}

export function remoteModel(loadFormat: () => Promise<Format>, endpoint: Endpoint): Model {
  const { id, limits } = endpoint;
  const refused: Refused = new WeakSet();
  let connecting: Promise<Connection> | undefined;

  function prepare(request: ModelRequest): ModelRequest {
    return {
      ...request,
      system: request.system.filter((block) => /\S/.test(block)),
      messages: prepareHistory(request.messages, id, refused),
      maxOutputTokens: request.maxOutputTokens && Math.min(request.maxOutputTokens, limits.maxOutput),
    };
  }

  return {
    id,
    contextWindow: limits.prompt,
    async generate(request, signal, emit) {
      connecting ??= loadFormat().then((format) => ({ endpoint, format, post: format.connect(endpoint) }));
      const connection = await connecting;
      let counted = NO_USAGE;
      for (let retry = 0; ; ) {
        const earlier = counted;
        const body = connection.format.encode(prepare(request), endpoint);
        try {
          const reply = await streamReply(connection, body, signal, (event) => {
            if (event.type !== "model.counted") return emit(event);
            counted = addUsage(earlier, event.usage);
            emit({ ...event, usage: counted });
          });
          return { ...reply, content: tidyReply(reply.content, request.messages) };
        } catch (error) {
          signal.throwIfAborted();
          const { failure, retries, waitMs, objection } = diagnose(error, endpoint);
          // Signed reasoning stops being valid when the prompt before it changes, and not every model takes images.
          const isRepaired = objection && refuseParts(request.messages, objection, refused);
          const allowed = request.hasFallback && isUnavailable(failure) ? Math.min(retries, 1) : retries;
          if (!isRepaired && retry >= allowed) throw failure;
          const delayMs = isRepaired ? 0 : (waitMs ?? backoff(retry));
          if (!isRepaired) retry++;
          emit({ type: "model.retrying", reason: failure.message, delayMs });
          await pause(delayMs, signal);
        }
      }
    },
  };
}
