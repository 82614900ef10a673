// The socket protocol over any transport: checks each message, and runs those of one session in order.

import { Check } from "@sinclair/typebox/value";
import type { Sessions } from "../../sessions/sessions.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { tryParse } from "../../wire/json.ts";
import { CLIENT_MESSAGES, type ClientMessage, MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { clip } from "../../wire/text.ts";
import type { Caller } from "../auth/callers.ts";
import type { Bundles } from "../bundles.ts";
import { shownError } from "../refusals.ts";
import { Client, type Transport } from "./client.ts";
import { COMMANDS } from "./commands.ts";
import { faultOf, strayField } from "./faults.ts";
import { errorBody } from "./frames.ts";

const AUTH_DEADLINE_MS = 15_000;
const MAX_ID_LENGTH = 256;
/** What a client may have waiting. Each message counts for at least 4 KiB. */
const MAX_QUEUED_BYTES = 4 * MAX_MESSAGE_BYTES;
const MIN_MESSAGE_BYTES = 4096;

export const CLOSE = { goingAway: 1001, policy: 1008, full: 1013, unauthorized: 4001 };

export interface Services {
  sessions: Sessions;
  bundles?: Bundles;
  /** Absent where callers are known before they connect. */
  authenticate?(token: string): Promise<Caller | undefined>;
}

const sessionOf = (message: ClientMessage): string | null =>
  "sessionId" in message && typeof message.sessionId === "string" ? message.sessionId : null;

const isSame = (one: Caller, other: Caller): boolean =>
  one.user === other.user && Bun.deepEquals(one.reach?.toSorted(), other.reach?.toSorted());

export class Connection {
  readonly #client: Client;
  /** The last message of each session, which its next one waits for. All wait for `#barrier`: an `auth` or `bundle:*`. */
  readonly #tails = new Map<string | null, Promise<void>>();
  /** Ends the watch on the current token. */
  #watch = new AbortController();
  #isClosed = false;
  #barrier?: Promise<void>;
  #caller?: Caller;
  #deadline?: Timer;
  #queuedBytes = 0;

  constructor(
    private readonly services: Services,
    private readonly transport: Transport,
    caller?: Caller,
  ) {
    this.#client = new Client(services.sessions, transport);
    if (caller) this.#admit(caller);
    else {
      this.#deadline = setTimeout(() => this.#drop(CLOSE.policy, "No auth message came"), AUTH_DEADLINE_MS);
    }
  }

  receive(text: string): void {
    const message = this.#decode(text);
    if (!message) return;
    const bytes = Math.max(text.length, MIN_MESSAGE_BYTES);
    this.#queuedBytes += bytes;
    if (this.#queuedBytes > MAX_QUEUED_BYTES) {
      this.#drop(CLOSE.policy, "Too many messages are waiting");
      return;
    }
    // A long search must not hold up the pong that tells a client its line is alive.
    const key = message.type === "session-search" ? message.type : sessionOf(message);
    const done = Promise.all([this.#barrier, this.#tails.get(key)]).then(async () => {
      await this.#run(message);
      this.#queuedBytes -= bytes;
      if (this.#tails.get(key) === done) this.#tails.delete(key);
    });
    this.#tails.set(key, done);
    if (message.type === "auth" || message.type.startsWith("bundle:")) this.#barrier = done;
  }

  /** A transport that can make its sender wait should do so now, before the connection is dropped. */
  get isCrowded(): boolean {
    return this.#queuedBytes > MAX_QUEUED_BYTES / 2;
  }

  /** Resolves when all that has been received has been handled. */
  async idle(): Promise<void> {
    await Promise.all(this.#tails.values());
  }

  /** The transport has closed. */
  close(): void {
    clearTimeout(this.#deadline);
    this.#isClosed = true;
    this.#watch.abort();
    this.#client.close();
  }

  #drop(code: number, reason: string): void {
    this.#caller = undefined;
    this.close();
    this.transport.close(code, reason);
  }

  #refuse(id: string | number | undefined, code: string, message: string): undefined {
    this.#client.send({ id, type: "error", code, message });
  }

  #decode(text: string): ClientMessage | undefined {
    const message = tryParse(text) as { id?: unknown; type?: unknown } | null | undefined;
    if (message === undefined) return this.#refuse(undefined, "INVALID_JSON", "The message is not JSON.");
    const id = message?.id;
    if (typeof id !== "number" && (typeof id !== "string" || !id || id.length > MAX_ID_LENGTH)) {
      return this.#refuse(
        undefined,
        "MISSING_ID",
        `A message needs an "id" of up to ${MAX_ID_LENGTH} characters.`,
      );
    }
    return { ...message, type: typeof message?.type === "string" ? message.type : "" } as ClientMessage;
  }

  async #run(message: ClientMessage): Promise<void> {
    const { id, type } = message;
    const caller = this.#caller;
    if (!caller && type !== "auth") return this.#refuse(id, "AUTH_REQUIRED", "Send an auth message first.");
    if (!Object.hasOwn(CLIENT_MESSAGES, type)) {
      return this.#refuse(id, "UNKNOWN_TYPE", `There is no message type "${clip(type, 64)}".`);
    }
    try {
      const stray = strayField(message);
      if (stray) return this.#refuse(id, "INVALID_MESSAGE", stray);
      if (type === "auth") return await this.#authenticate(message);
      if (!Check(CLIENT_MESSAGES[type], message)) {
        return this.#refuse(id, "INVALID_MESSAGE", await faultOf(message));
      }
      const client = this.#client;
      const { user, credential } = caller as Caller;
      const context = { ...this.services, client, sessions: client.sessions, user, credential };
      await COMMANDS[type](message as never, context);
    } catch (error) {
      const code = error instanceof Failure ? error.code : "";
      const sessionId = sessionOf(message);
      const owner = sessionId === null ? undefined : { user: caller?.user ?? "", sessionId };
      const { log } = this.services.sessions.agents.runtime;
      await this.#client.reply(
        id,
        owner,
        errorBody(code, describeError(shownError(caller?.user, error, log))),
      );
    }
  }

  /** A connection has one user and reach for good: a second `auth` can renew its token, but not change those. */
  async #authenticate({ id, token }: ClientMessage<"auth">): Promise<void> {
    const { authenticate } = this.services;
    const caller = authenticate ? await authenticate(typeof token === "string" ? token : "") : this.#caller;
    const success = caller !== undefined && isSame(caller, this.#caller ?? caller);
    this.#client.send({ id, type: "auth-result", success });
    if (success) this.#admit(caller);
    else this.#drop(CLOSE.unauthorized, "The token is not valid");
  }

  #admit(caller: Caller): void {
    clearTimeout(this.#deadline);
    const old = this.#caller?.credential;
    // The turns that this connection started go on with its new token.
    if (old) this.services.sessions.lapses.renew(old, caller.credential);
    this.#caller = caller;
    this.#client.user = caller.user;
    this.#client.sessions = this.services.sessions.within(caller.reach);
    if (this.#isClosed) return;
    this.#watch.abort();
    this.#watch = new AbortController();
    caller.onLapse?.(this.#watch.signal, () =>
      this.#drop(CLOSE.unauthorized, "The token has been revoked or has expired"),
    );
  }
}
