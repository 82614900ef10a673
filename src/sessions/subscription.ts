// One reader's view of a session: each event once and in order, whichever process it comes from.
import { within } from "../system/waiting.ts";
import { leavesIdle, type SessionEvent } from "../wire/events.ts";
import { isFailure } from "../wire/failure.ts";

/** How long a turn in another process may be silent before its reader checks that it is still alive. */
const SILENCE_MS = 2000;
/** Past this many unread events, a call's progress replaces its earlier progress. */
const CROWDED = 256;

/** What a reader who comes late needs beyond the stored events. */
export interface Snapshot {
  /** The sequence number of the last event that the turn has announced. */
  sequence: number;
  recent: SessionEvent[];
  /** Events up to this sequence number are no longer in `recent`. */
  evictedThrough: number;
  /** The text of the reply that is being written. */
  partial: string;
}

/** Where a subscription finds what it has not been told. */
export interface Source {
  /** Asks the session's turn, on whichever replica it runs. */
  snapshot(): Promise<Snapshot | undefined>;
  stored(after: number, through?: number): AsyncIterable<SessionEvent>;
  /** True while this process runs the session's turn, so that no event can be lost. */
  isLocal(): boolean;
  onClose(): void;
}

/** What a reader has missed, up to and including `through`. */
export interface Backlog {
  stored: AsyncIterable<SessionEvent> | SessionEvent[];
  /** Absent if the live events up to `through` are to be left out. */
  recent?: SessionEvent[];
  through: number;
}

/** Without a source, every event must be pushed to it. Leaving a loop over it closes it. */
export class Subscription implements AsyncIterable<SessionEvent>, Disposable {
  /** The sequence number of the last event that the reader has had. */
  #cursor = 0;
  /** The highest sequence number that has been pushed or read. */
  #heard = 0;
  #unread: SessionEvent[] = [];
  #backlog?: Backlog;
  /** Whether an event may be missing before one in `unread`, or after them. */
  #isBehind = false;
  #isInTurn = false;
  #isWaiting = false;
  #isFinished = false;
  #isClosed = false;
  #wake?: () => void;

  constructor(private readonly source?: Source) {}

  get hasUnread(): boolean {
    return this.#unread.length > 0;
  }

  /** Says where it starts. What was pushed before is kept. */
  seek(after: number, backlog?: Backlog, isInTurn = false): void {
    this.#cursor = after;
    this.#heard = Math.max(this.#heard, backlog?.through ?? after);
    this.#backlog = backlog;
    this.#isInTurn = isInTurn;
  }

  /** Without an event, it only says that something has changed. */
  push(event?: SessionEvent): void {
    if (this.#isClosed) return;
    if (this.source && (!event || event.sequence > this.#heard + 1)) this.#isBehind = true;
    if (event) this.#hold(event);
    this.#wake?.();
  }

  /** Ends it once all that was pushed has been read. */
  finish(): void {
    this.#isFinished = true;
    this.#wake?.();
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
    this.#unread = [];
    this.source?.onClose();
    this.#wake?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<SessionEvent> {
    while (!this.#isClosed) {
      if (this.#backlog || this.#isBehind) yield* this.#catchUpOrWait();
      else if (this.hasUnread) {
        const event = this.#unread.shift() as SessionEvent;
        if (this.#isNext(event)) yield event;
      } else if (this.#isFinished) return;
      else await this.#pushed();
    }
  }

  /** Gives what has been missed, and no more. */
  async *catchUp(): AsyncGenerator<SessionEvent> {
    const prepared = this.#backlog;
    this.#backlog = undefined;
    const { stored, recent, through } = prepared ?? (await this.#lookUp());
    const live = recent
      ? [...recent, ...this.#unread]
      : this.#unread.filter(({ sequence }) => sequence > through);
    this.#unread = live.sort((a, b) => a.sequence - b.sequence);
    for await (const event of stored) {
      if (this.hasUnread) yield* this.#take(event.sequence - 1);
      if (this.#isClosed) return;
      if (this.#isNext(event)) yield event;
    }
    yield* this.#take(through);
    this.#cursor = Math.max(this.#cursor, through);
  }

  /** An event is announced only once all before it are stored. So the store has what is missing before any heard so far. */
  async #lookUp(): Promise<Backlog> {
    this.#isBehind = false;
    const heard = this.#heard;
    const snapshot = await this.source?.snapshot();
    const through = Math.max(heard, snapshot?.sequence ?? 0);
    // What is stored but not yet announced is left to come in its turn, after the deltas before it.
    const stored = this.source?.stored(this.#cursor, snapshot && through) ?? [];
    return { stored, recent: snapshot?.recent ?? [], through };
  }

  async *#catchUpOrWait(): AsyncGenerator<SessionEvent> {
    try {
      yield* this.catchUp();
    } catch (error) {
      if (isFailure(error, "SESSION_NOT_FOUND")) return this[Symbol.dispose]();
      // Nothing may be given past a hole, except the news that the turn has failed, as it does when the store has.
      const failure = this.#unread.find(({ type, sequence }) => type === "error" && sequence > this.#cursor);
      if (failure && this.#isNext(failure)) yield failure;
      else if (!this.#isClosed) await within(SILENCE_MS, this.#woken());
      this.#isBehind = true;
    }
  }

  *#take(through: number): Generator<SessionEvent> {
    while (this.#unread[0] && this.#unread[0].sequence <= through) {
      const event = this.#unread.shift() as SessionEvent;
      if (this.#isNext(event)) yield event;
    }
  }

  #isNext(event: SessionEvent): boolean {
    if (this.#isClosed || event.sequence <= this.#cursor) return false;
    this.#cursor = event.sequence;
    this.#heard = Math.max(this.#heard, event.sequence);
    this.#isInTurn = !leavesIdle(event);
    return true;
  }

  /** A slow reader costs no more than one turn does. For earlier ones, it goes to the store. */
  #hold(event: SessionEvent): void {
    const unread = this.#unread;
    this.#heard = Math.max(this.#heard, event.sequence);
    if (this.source && event.type === "turn.started" && unread.some(({ type }) => type === event.type)) {
      unread.length = 0;
      this.#isBehind = true;
    }
    // A reader that was waiting when a burst began is not slow.
    const last = !this.#isWaiting && unread.length > CROWDED && unread.at(-1);
    const isProgress = last && last.type === "tool.call.progress" && event.type === last.type;
    if (isProgress && last.callId === event.callId) unread.pop();
    unread.push(event);
  }

  async #pushed(): Promise<void> {
    this.#isWaiting = true;
    if (!this.#isInTurn || !this.source || this.source.isLocal()) await this.#woken();
    else if (!(await within(SILENCE_MS, this.#woken()))) this.#isBehind = true;
    this.#isWaiting = false;
  }

  #woken(): Promise<true> {
    return new Promise((resolve) => {
      this.#wake = () => resolve(true);
    });
  }
}
