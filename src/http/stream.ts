// Streamed responses that take from their source only as fast as the reader reads.
import type { Server } from "bun";

const KEEP_ALIVE_MS = 15_000;
/** For protocols whose Python clients use httpx as it comes, which gives up after five quiet seconds. */
export const BRISK_KEEP_ALIVE_MS = 2000;
const STALLED_READER_SECONDS = 30;

export type Timeouts = Pick<Server<unknown>, "timeout">;

/** One server-sent event. */
export function sseFrame(data: unknown, fields: { event?: string; id?: number } = {}): string {
  const id = fields.id === undefined ? "" : `id: ${fields.id}\n`;
  const event = fields.event ? `event: ${fields.event}\n` : "";
  return `${id}${event}data: ${JSON.stringify(data)}\n\n`;
}

/** `chunks` should end when `request.signal` aborts. */
export function sseResponse(
  server: Timeouts,
  request: Request,
  chunks: AsyncIterable<string>,
  keepAliveMs = KEEP_ALIVE_MS,
): Response {
  return streamResponse(server, request, chunks, "text/event-stream", keepAliveMs);
}

export function ndjsonResponse(server: Timeouts, request: Request, chunks: AsyncIterable<string>): Response {
  return streamResponse(server, request, chunks, "application/x-ndjson");
}

function streamResponse(
  server: Timeouts,
  request: Request,
  chunks: AsyncIterable<string>,
  type: string,
  keepAliveMs?: number,
): Response {
  const source = chunks[Symbol.asyncIterator]();
  let beat: Timer | undefined;
  let cancelled = false;
  const body = new ReadableStream<string>({
    async pull(controller) {
      // A quiet source may take as long as it likes. A reader that stops reading may not.
      server.timeout(request, 0);
      if (keepAliveMs) beat = setInterval(() => controller.enqueue(": keep-alive\n\n"), keepAliveMs);
      let next: IteratorResult<string>;
      try {
        // Enqueueing nothing would not bring another pull.
        do next = await source.next();
        while (next.value === "");
      } finally {
        clearInterval(beat);
      }
      if (cancelled) return;
      server.timeout(request, STALLED_READER_SECONDS);
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel() {
      cancelled = true;
      clearInterval(beat);
      void source.return?.();
    },
  });
  return new Response(body, {
    headers: { "content-type": type, "cache-control": "no-store", "x-accel-buffering": "no" },
  });
}
