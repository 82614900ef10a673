// The one way to follow a stream of the dev server, whether it is SSE or NDJSON.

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
  /** Otherwise it rests while its tab is hidden: a browser has six connections to a server, for all its tabs. */
  inBackground?: boolean;
}

/** Follows `path`, connecting again as needed, until it ends, is not found, or the returned function is called. */
export function follow<T>(path: string, follower: Follower<T>): () => void {
  let connection = new AbortController();

  async function persist(signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        const response = await send(path, { signal, cache: "no-store" });
        failures = 0;
        follower.onOpen?.();
        await read(response, follower.onMessage);
        if (!follower.isEndless) return stop();
      } catch (error) {
        if (signal.aborted) return;
        follower.onError?.(error);
        if (error instanceof ApiError && [400, 404].includes(error.status)) return stop();
      }
      await new Promise((resolve) => setTimeout(resolve, retryDelay(failures)));
    }
  }

  function connect(): void {
    connection.abort();
    connection = new AbortController();
    if (follower.inBackground || !document.hidden) void persist(connection.signal);
  }

  function stop(): void {
    connection.abort();
    document.removeEventListener("visibilitychange", connect);
  }

  connect();
  if (!follower.inBackground) document.addEventListener("visibilitychange", connect);
  return stop;
}

/**
 * Calls `listener` whenever an endless stream opens, breaks or has a message. To spare connections, one of the tabs
 * in view follows it and tells the others.
 */
export function onAnyChange(path: string, listener: () => void): () => void {
  const tabs = new BroadcastChannel(path);
  tabs.onmessage = listener;
  let turn = new AbortController();

  function tell(): void {
    listener();
    tabs.postMessage(null);
  }

  function volunteer(): void {
    turn.abort();
    turn = new AbortController();
    const { signal } = turn;
    if (document.hidden) return;
    void navigator.locks.request(path, async () => {
      if (signal.aborted) return;
      const stop = follow(path, { isEndless: true, onOpen: tell, onMessage: tell, onError: tell });
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
      stop();
    });
  }

  volunteer();
  document.addEventListener("visibilitychange", volunteer);
  return () => {
    document.removeEventListener("visibilitychange", volunteer);
    turn.abort();
    tabs.close();
  };
}

async function read<T>({ headers, body }: Response, emit: Follower<T>["onMessage"]): Promise<void> {
  const feed = headers.get("content-type")?.startsWith("text/event-stream")
    ? createParser({ onEvent: ({ data, event }) => emit(parseAsWritten(data) as T, event) }).feed
    : splitLines((line) => emit(JSON.parse(line)));
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: feed }));
}

function splitLines(onLine: (line: string) => void): (text: string) => void {
  let rest = "";
  return (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line) onLine(line);
  };
}
