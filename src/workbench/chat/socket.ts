// The chat protocol's socket: it signs in, matches replies to requests, and connects again when it drops or goes silent.
import { Failure, isFailure } from "../../wire/failure.ts";
import type {
  ClientMessage,
  ClientType,
  Envelope,
  Payloads,
  ServerFrame,
} from "../../wire/serving/socket.ts";
import { newId } from "../ui/ids.ts";
import { retryDelay } from "../ui/pacing.ts";

/** `locked`: the server wants a token, or another one. */
export type LinkState = "connecting" | "online" | "away" | "locked";

const UNAUTHORIZED = 4001;
const TOO_BIG = 1009;

/** A dead connection gives no error, so the server is pinged after this much silence. */
const QUIET_MS = 5000;
/** The time allowed for a pong. It doubles after each miss, so that a slow connection gets its large frames through. */
const PATIENCE_MS = 4000;
const MAX_PATIENCE_MS = 60_000;

/** Its pong shows that nothing large is under way any more. */
const IDLE_PING = "idle";

export interface Replies {
  "session-create": "session.started";
  "session-list": "session.list";
  "session-search": "session.matches";
  "session-history": "session.events";
  "session-resume": "session.resumed";
  "session-message": "turn.started";
  "session-steer": "turn.started" | "command.response";
  "session-answer": "command.response";
  "session-interrupt": "session.interrupted";
  "session-rewind": "session.rewound";
  "session-rename": "command.response";
  "session-delete": "command.response";
  "run-list": "run.list";
  "memory-list": "memory.list";
  "memory-forget": "command.response";
  "credential-list": "credential.list";
  "credential-remove": "command.response";
  usage: "usage";
}

export type Fields<Type extends ClientType> = Omit<ClientMessage<Type>, "id" | "type">;
export type Reply<Type extends keyof Replies> = Payloads[Replies[Type]];

/** Whether a request that failed with this may have reached the server all the same. */
export const isLost = (error: unknown): boolean => isFailure(error, "LOST");

export class ChatSocket {
  readonly #listeners = new Set<(frame: ServerFrame) => void>();
  readonly #pending = new Map<string | number | undefined, PromiseWithResolvers<Envelope>>();
  #socket?: WebSocket;
  /** The next try, the next ping or the deadline for its pong. */
  #timer?: Timer;
  #isExpecting = false;
  #failures = 0;
  #patience = PATIENCE_MS;

  constructor(
    private readonly path: string,
    private readonly token: string | undefined,
    private readonly onState: (state: LinkState) => void,
  ) {}

  open(): void {
    const socket = new WebSocket(location.origin.replace("http", "ws") + this.path);
    this.#socket = socket;
    this.#expect();
    socket.onopen = () => {
      if (this.token) this.#send("auth", { token: this.token });
      // Only a caller who has been let in gets a pong.
      this.#send("ping", {});
    };
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = ({ code }) => {
      if (code === TOO_BIG)
        this.#rejectAll(new Failure("TOO_LARGE", "The message is too long. Attach it as a file."));
      this.#lost(code === UNAUTHORIZED ? "locked" : "away");
    };
  }

  close(): void {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#rejectAll(new Failure("LOST", "The connection was lost."));
  }

  listen(listener: (frame: ServerFrame) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves with the first frame that answers it, and rejects if that is an error. */
  async exchange<Type extends keyof Replies>(
    type: Type,
    fields: Fields<Type>,
    id = newId("msg"),
  ): Promise<Envelope> {
    if (this.#socket?.readyState !== WebSocket.OPEN) throw new Error("The server is not connected.");
    const reply = Promise.withResolvers<Envelope>();
    this.#pending.set(id, reply);
    // A reply may rightly take long, as when a hook runs first. A pong does not.
    this.#probe();
    this.#send(type, fields, id);
    return reply.promise;
  }

  async request<Type extends keyof Replies>(
    type: Type,
    fields: Fields<Type>,
    id?: string,
  ): Promise<Reply<Type>> {
    return (await this.exchange(type, fields, id)).payload as Reply<Type>;
  }

  #send(type: ClientType, fields: object, id = newId("msg")): void {
    this.#socket?.send(JSON.stringify({ id, type, ...fields }));
  }

  #schedule(work: () => void, ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(work, ms);
  }

  #probe(id?: string): void {
    if (this.#isExpecting) return;
    this.#send("ping", {}, id);
    this.#expect();
  }

  #expect(): void {
    this.#isExpecting = true;
    this.#schedule(() => {
      this.#patience = Math.min(2 * this.#patience, MAX_PATIENCE_MS);
      this.#lost("away");
    }, this.#patience);
  }

  #receive(frame: ServerFrame): void {
    this.#isExpecting = false;
    this.#schedule(() => this.#probe(IDLE_PING), QUIET_MS);
    if (frame.type === "pong") {
      if (frame.id === IDLE_PING) this.#patience = PATIENCE_MS;
      this.#failures = 0;
      this.onState("online");
    }
    if ("payload" in frame)
      this.#settle(frame.requestId, frame.type === "error" ? failureOf(frame.payload) : frame);
    else if (frame.type === "error" && frame.code === "AUTH_REQUIRED") this.#lost("locked");
    else if (frame.type === "error") this.#settle(frame.id, failureOf(frame));
    for (const listener of this.#listeners) listener(frame);
  }

  #settle(id: string | number | undefined, outcome: Envelope | Failure): void {
    const reply = this.#pending.get(id);
    this.#pending.delete(id);
    if (outcome instanceof Failure) reply?.reject(outcome);
    else reply?.resolve(outcome);
  }

  #rejectAll(failure: Failure): void {
    for (const id of this.#pending.keys()) this.#settle(id, failure);
  }

  #lost(state: "away" | "locked"): void {
    this.close();
    this.onState(state);
    if (state === "away") this.#schedule(() => this.open(), retryDelay(this.#failures++));
  }
}

const failureOf = ({ code, message }: { code: string; message: string }): Failure =>
  new Failure(code, message);
