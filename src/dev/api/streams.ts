// A stream is SSE or NDJSON, as a response or over a WebSocket. The pages take the socket, because a browser has
// only six HTTP connections to a server for all its tabs, and every request would wait behind their streams.
import type { ServerWebSocket } from "bun";
import { ndjsonResponse, sseResponse } from "../../http/stream.ts";
import type { ApiCall } from "./router.ts";

/** It should end when the signal aborts. */
type Chunks = (signal: AbortSignal) => AsyncIterable<string>;

const RESPONSES = { sse: sseResponse, ndjson: ndjsonResponse };

export function stream(call: ApiCall, format: keyof typeof RESPONSES, chunks: Chunks): Response | undefined {
  const { server, request } = call;
  if (server.upgrade(request, { data: { stream: new SocketStream(chunks) } })) return undefined;
  return RESPONSES[format](server, request, chunks(request.signal));
}

export class SocketStream {
  readonly #closed = new AbortController();
  #drained?: PromiseWithResolvers<void>;

  constructor(private readonly chunks: Chunks) {}

  /** Takes a chunk only once the last has left, so a slow reader costs no memory. */
  async run(socket: ServerWebSocket<unknown>): Promise<void> {
    for await (const chunk of this.chunks(this.#closed.signal)) {
      this.#drained = Promise.withResolvers();
      if (chunk && socket.sendText(chunk) === -1) await this.#drained.promise;
    }
    socket.close();
  }

  drain(): void {
    this.#drained?.resolve();
  }

  stop(): void {
    this.#closed.abort();
    this.drain();
  }
}
