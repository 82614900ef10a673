// The chat protocol's socket: it signs in, matches replies to requests, and connects again when it drops.
import type { ClientMessage, ClientType, Envelope, Payloads, ServerFrame } from "../../wire/socket.ts";
import { newId } from "../ui/ids.ts";
import { retryDelay } from "../ui/pacing.ts";

/** `locked`: the server wants a token, or another one. */
export type LinkState = "connecting" | "online" | "away" | "locked";

const UNAUTHORIZED = 4001;

interface Replies {
  "session-create": "session.started";
  "session-list": "session.list";
  "run-list": "run.list";
  "session-resume": "session.resumed";
  "session-message": "turn.started";
  "session-answer": "command.response";
  "session-interrupt": "session.interrupted";
}

type Fields<Type extends ClientType> = Omit<ClientMessage<Type>, "id" | "type">;

export class ChatSocket {
  readonly #listeners = new Set<(frame: ServerFrame) => void>();
  readonly #pending = new Map<string | number | undefined, PromiseWithResolvers<unknown>>();
  #socket?: WebSocket;
  #retry?: Timer;
  #failures = 0;

  constructor(
    private readonly path: string,
    private readonly token: string | undefined,
    private readonly onState: (state: LinkState) => void,
  ) {}

  open(): void {
    const socket = new WebSocket(location.origin.replace("http", "ws") + this.path);
    this.#socket = socket;
    socket.onopen = () => {
      if (this.token) this.#send("auth", { token: this.token });
      // Only a caller who has been let in gets a pong.
      this.#send("ping", {});
    };
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = ({ code }) => this.#lost(code === UNAUTHORIZED ? "locked" : "away");
  }

  close(): void {
    clearTimeout(this.#retry);
    if (this.#socket) this.#socket.onclose = null;
    this.#socket?.close();
    for (const { reject } of this.#pending.values()) reject(new Error("The connection was lost."));
    this.#pending.clear();
  }

  listen(listener: (frame: ServerFrame) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves with the first frame that answers it, and rejects if that is an error. */
  async request<Type extends keyof Replies>(
    type: Type,
    fields: Fields<Type>,
    id = newId("msg"),
  ): Promise<Payloads[Replies[Type]]> {
    if (this.#socket?.readyState !== WebSocket.OPEN) throw new Error("The server is not connected.");
    const reply = Promise.withResolvers<unknown>();
    this.#pending.set(id, reply);
    this.#send(type, fields, id);
    return (await reply.promise) as Payloads[Replies[Type]];
  }

  #send(type: ClientType, fields: object, id = newId("msg")): void {
    this.#socket?.send(JSON.stringify({ id, type, ...fields }));
  }

  #receive(frame: ServerFrame): void {
    if (frame.type === "pong") {
      this.#failures = 0;
      this.onState("online");
    }
    if ("payload" in frame) this.#settle(frame);
    else if (frame.type === "error" && frame.code === "AUTH_REQUIRED") this.#lost("locked");
    for (const listener of this.#listeners) listener(frame);
  }

  #settle(frame: Envelope): void {
    const reply = this.#pending.get(frame.requestId);
    this.#pending.delete(frame.requestId);
    if (frame.type === "error") reply?.reject(new Error(frame.payload.message));
    else reply?.resolve(frame.payload);
  }

  #lost(state: "away" | "locked"): void {
    this.close();
    this.onState(state);
    if (state === "away") this.#retry = setTimeout(() => this.open(), retryDelay(this.#failures++));
  }
}
