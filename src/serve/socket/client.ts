import type { Owner } from "../../sandbox/types.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { isClosedQuestion, type Subscribed } from "../../sessions/subscribers.ts";
import type { Subscription } from "../../sessions/subscription.ts";
import { newId } from "../../system/ids.ts";
import { nextTask } from "../../system/waiting.ts";
import type { RequestId } from "../../wire/events.ts";
import type { Body, ServerFrame } from "../../wire/serving/socket.ts";
import { shownTo } from "../../wire/serving/summaries.ts";
import { envelope, frameOf, historyPage, recordOf, SEQUENCE_SPACING } from "./frames.ts";

/** Past this, the session that the client used longest ago stops reaching it until it is used again. */
const MAX_FOLLOWED = 4096;

export interface Transport {
  send(text: string): void;
  /** Defined while the reader is behind, and resolves when it has caught up or gone. */
  drained?(): Promise<void> | undefined;
  close(code: number, reason: string): void;
}

interface Followed {
  /** The last number that the client was given or has named. */
  sequence: number;
  events?: Subscription;
  /** Its events only keep `sequence` current. */
  isMuted?: boolean;
}

/** One connection's side of the conversation: what it follows, and the numbering of what it is sent. */
export class Client {
  readonly #followed = new Map<string, Followed>();
  #isClosed = false;
  /** Empty until the client has authenticated. */
  user = "";

  constructor(
    /** Those that the client's token reaches. */
    public sessions: Sessions,
    private readonly transport: Transport,
  ) {}

  send(frame: ServerFrame): void {
    this.transport.send(JSON.stringify(frame));
  }

  /** An enveloped answer to one of the client's messages, after the events that the message caused. */
  async reply(requestId: RequestId, owner: Owner | undefined, body: Body): Promise<void> {
    const followed = owner && this.#followed.get(owner.sessionId);
    if (followed?.events?.hasUnread) await nextTask();
    if (owner && followed) await this.#makeRoom(owner, followed);
    this.#answer(requestId, owner?.sessionId, followed, body);
  }

  /** Starts the numbering of a new session. */
  begin(sessionId: string): void {
    this.#use(sessionId);
  }

  /** Sends the session's events from now on, or with `isMuted` only numbers replies after them. */
  async follow(owner: Owner, isMuted = false): Promise<void> {
    const known = this.#followed.get(owner.sessionId);
    const subscribed = known?.events ? undefined : await this.sessions.subscribe(owner, "stored");
    const followed = this.#use(owner.sessionId);
    followed.isMuted = isMuted && (subscribed !== undefined || followed.isMuted);
    if (!subscribed) return;
    followed.sequence = Math.max(followed.sequence, subscribed.after * SEQUENCE_SPACING);
    void this.#pass(owner.sessionId, followed, subscribed);
  }

  /** Answers with the session as it stands, then sends what came after `seen`, and all that follows. */
  async resume(requestId: RequestId, owner: Owner, seen?: number, withHistory = true): Promise<void> {
    const { sessionId } = owner;
    const place: Followed = { sequence: seen ?? 0 };
    await this.#makeRoom(owner, place);
    const from = seen === undefined ? "prompt" : Math.floor(place.sequence / SEQUENCE_SPACING);
    const subscribed = await this.sessions.subscribe(owner, from);
    const { record, running, partial, after, settled, question, events } = subscribed;
    const page = await this.sessions
      .history(owner, { before: withHistory ? settled + 1 : 0, isSpoken: true })
      .catch((error) => {
        events[Symbol.dispose]();
        throw error;
      });

    this.unfollow(sessionId);
    const followed = this.#use(sessionId);
    followed.isMuted = false;
    followed.sequence = after === from ? place.sequence : after * SEQUENCE_SPACING;
    const payload = { ...historyPage(sessionId, page), record: recordOf(record), running, partial };
    this.#answer(requestId, sessionId, followed, { type: "session.resumed", payload });
    // An open question is always asked again.
    const asked = question && question.sequence <= after && frameOf(sessionId, question);
    if (asked) this.send(asked);
    void this.#pass(sessionId, followed, subscribed);
    // The replay of an ordinary session is at hand, and goes out before the next message is answered.
    await nextTask();
  }

  unfollow(sessionId: string): void {
    const followed = this.#followed.get(sessionId);
    followed?.events?.[Symbol.dispose]();
    if (followed) followed.events = undefined;
  }

  /** Its turns go on without it. */
  close(): void {
    this.#isClosed = true;
    for (const sessionId of this.#followed.keys()) this.unfollow(sessionId);
  }

  async #pass(sessionId: string, followed: Followed, subscribed: Subscribed): Promise<void> {
    const { events } = subscribed;
    followed.events = events;
    if (this.#isClosed) this.unfollow(sessionId);
    for await (const event of events) {
      followed.sequence = Math.max(followed.sequence, event.sequence * SEQUENCE_SPACING);
      const frame =
        !followed.isMuted &&
        !isClosedQuestion(event, subscribed) &&
        frameOf(sessionId, shownTo(this.user, event));
      if (frame) this.send(frame);
      const drained = this.transport.drained?.();
      if (drained) await drained;
    }
    // The events end by themselves if the session is not found: it was deleted, or its bundle is unloaded for now.
    if (followed.events !== events) return;
    followed.events = undefined;
    const stored = await this.sessions.agents.runtime.store.sessions.get(sessionId).catch(() => "unknown");
    if (!stored && !followed.isMuted)
      this.#answer("", sessionId, followed, { type: "session.deleted", payload: {} });
  }

  #answer(
    requestId: RequestId,
    sessionId: string | undefined,
    followed: Followed | undefined,
    body: Body,
  ): void {
    if (followed && (followed.sequence + 1) % SEQUENCE_SPACING !== 0) followed.sequence++;
    const stamp = {
      eventId: newId("evt"),
      requestId,
      sequence: followed?.sequence ?? 0,
      timestamp: Date.now(),
    };
    this.send(envelope(body, { ...stamp, sessionId: sessionId ?? null }));
  }

  /** Replies take the numbers between two events. Before those run out, the next event's number is skipped to give more. */
  async #makeRoom(owner: Owner, followed: Followed): Promise<void> {
    if (followed.sequence % SEQUENCE_SPACING < SEQUENCE_SPACING / 2) return;
    const next = Math.ceil(followed.sequence / SEQUENCE_SPACING);
    // The reply may be the news that the store has failed.
    const isFree = await this.sessions.skip(owner, next).catch(() => false);
    if (isFree) followed.sequence = Math.max(followed.sequence, next * SEQUENCE_SPACING);
  }

  #use(sessionId: string): Followed {
    const followed = this.#followed.get(sessionId) ?? { sequence: 0 };
    this.#followed.delete(sessionId);
    this.#followed.set(sessionId, followed);
    const [oldest] = this.#followed.size > MAX_FOLLOWED ? this.#followed.keys() : [];
    if (oldest) {
      this.unfollow(oldest);
      this.#followed.delete(oldest);
    }
    return followed;
  }
}
