// Socket Mode: Slack sends its events down a WebSocket that `ab` opens, so `ab` needs no public address.
import { getProxyForUrl } from "proxy-from-env";
import type { SlackApi } from "./api.ts";

const PING_MS = 15_000;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;

/** The DOM's type, which the pages need, hides Bun's. */
const BunSocket = WebSocket as unknown as new (
  url: string,
  options: { proxy?: string },
) => WebSocket & Pick<Bun.WebSocket, "ping" | "terminate">;

interface Frame {
  type: string;
  envelope_id?: string;
  payload?: unknown;
}

export interface Listener {
  /** An envelope is acknowledged once this resolves. */
  take(type: string, payload: unknown): Promise<void>;
  warn(error: unknown): void;
  onConnected?(): void;
  /** A connection that is silent for this long is pinged, and after as long again dropped. */
  pingMs?: number;
}

/** Stays connected until `signal` aborts, however long Slack is away. `api` has the app-level token. */
export async function stayConnected(api: SlackApi, listener: Listener, signal: AbortSignal): Promise<void> {
  for (let pause = FIRST_PAUSE_MS; !signal.aborted; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    const began = Date.now();
    try {
      const { url } = await api.call<{ url: string }>("apps.connections.open");
      if (signal.aborted) return;
      await listen(url, listener, signal);
      pause = FIRST_PAUSE_MS / 2;
    } catch (error) {
      listener.warn(error);
    }
    await Bun.sleep(Math.max(0, began + pause - Date.now()));
  }
}

/** Resolves when the next connection is due. Slack says so ahead of closing this one, which works until then. */
function listen(url: string, listener: Listener, signal: AbortSignal): Promise<void> {
  const { take, warn, onConnected, pingMs = PING_MS } = listener;
  // Unlike `fetch`, a socket does not look for a proxy itself.
  const socket = new BunSocket(url, { proxy: getProxyForUrl(url.replace(/^ws/, "http")) || undefined });
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const close = (): void => socket.close();
  let isGreeted = false;
  let isAlive = true;

  async function read(text: string): Promise<void> {
    const { type, envelope_id, payload }: Frame = JSON.parse(text);
    if (type === "hello") {
      isGreeted = true;
      onConnected?.();
    }
    if (type === "disconnect") resolve();
    if (!envelope_id) return;
    await take(type, payload);
    socket.send(JSON.stringify({ envelope_id }));
  }

  // A connection that a router has dropped never closes by itself.
  const watchdog = setInterval(() => {
    if (!isAlive) socket.terminate();
    else if (socket.readyState === WebSocket.OPEN) socket.ping();
    isAlive = false;
  }, pingMs);
  for (const sign of ["message", "ping", "pong"]) socket.addEventListener(sign, () => (isAlive = true));
  socket.addEventListener("message", ({ data }) => read(String(data)).catch(warn));
  socket.addEventListener("close", ({ code }) => {
    clearInterval(watchdog);
    signal.removeEventListener("abort", close);
    if (isGreeted || signal.aborted) resolve();
    else reject(new Error(`Slack's socket closed with the code ${code} before it was ready`));
  });
  signal.addEventListener("abort", close);
  return promise;
}
