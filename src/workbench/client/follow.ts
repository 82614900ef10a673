// The one way to follow a stream of the dev server, whether it is SSE or NDJSON. Both come over a WebSocket.

import { createParser } from "eventsource-parser";
import { parseAsWritten } from "../../wire/json.ts";
import { retryDelay } from "../ui/pacing.ts";
import { ApiError, send } from "./api.ts";

export interface Follower<T> {
  /**
   * Each connection replays from the start, so what the last one gave is void. The server bounds every history,
   * and a cursor would mean nothing to one that has been restarted.
   */
  onOpen?(): void;
  /** `event` is the SSE event's name. */
  onMessage(message: T, event?: string): void;
  onError?(error: unknown): void;
  /** It ends only when the server stops, so its end is no reason to stop following. */
  isEndless?: boolean;
}

/** The close code of a stream that has come to its end. */
const ENDED = 1000;

/** Follows `path`, connecting again as needed, until it ends, is not found, or the returned function is called. */
export function follow<T>(path: string, follower: Follower<T>): () => void {
  let socket: WebSocket;
  let retry: Timer | undefined;
  let failures = 0;
  let isStopped = false;
  const sse = createParser({
    onEvent: ({ data, event }) => follower.onMessage(parseAsWritten(data) as T, event),
  });

  /** A message holds whole lines or whole events. */
  function receive(text: string): void {
    if (!text.startsWith("{")) sse.feed(text);
    else for (const line of text.trimEnd().split("\n")) follower.onMessage(JSON.parse(line));
  }

  function connect(): void {
    socket = new WebSocket(location.origin.replace("http", "ws") + path);
    socket.onopen = () => {
      failures = 0;
      follower.onOpen?.();
    };
    socket.onmessage = ({ data }) => receive(data);
    socket.onclose = async ({ code }) => {
      if (code === ENDED && !follower.isEndless) return;
      const error = await refusalOf(path);
      if (isStopped) return;
      if (error) follower.onError?.(error);
      const isFinal = error instanceof ApiError && [400, 404].includes(error.status);
      if (!isFinal) retry = setTimeout(connect, retryDelay(failures++));
    };
  }

  connect();
  return () => {
    isStopped = true;
    clearTimeout(retry);
    // Closing one that is still opening would be logged as an error.
    Object.assign(socket, { onopen: () => socket.close(), onmessage: null, onclose: null });
    if (socket.readyState === WebSocket.OPEN) socket.close();
  };
}

/** A WebSocket does not say why it failed, but the same request as a plain one does. */
const refusalOf = (path: string): Promise<unknown> =>
  send(path, { cache: "no-store" })
    .then(({ body }) => body?.cancel())
    .catch((error) => error);
