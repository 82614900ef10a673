import { isTurnEnd, type SessionEvent } from "../wire/events.ts";

/** How long a running turn may be silent before its reader checks that its process is still alive. */
const SILENCE_MS = 2000;

/** It must not throw. */
export type Listener = (event: SessionEvent) => void;

export interface FeedOptions {
  /** The sequence number that the reader has seen. */
  cursor: number;
  listener: Listener;
  /** All that is known after a sequence number, in any order. */
  lookUp(after: number): Promise<SessionEvent[]>;
  /** True while this process runs the session's turn, so that no event can be lost. */
  isLocal(): boolean;
  onClose(): void;
}

/** One reader's view of a session: each event once and in order, whichever process it comes from. */
export class Feed {
  cursor: number;
  /** What arrives during a look-up waits here. */
  #held?: SessionEvent[];
  #isStale = false;
  #isClosed = false;
  #heard = false;
  #watchdog?: Timer;

  constructor(private readonly options: FeedOptions) {
    this.cursor = options.cursor;
  }

  /** Without an event, it only says that something has changed. */
  push(event?: SessionEvent): void {
    if (event && !this.#held && event.sequence <= this.cursor + 1) {
      this.#deliver(event);
      return;
    }
    if (!this.#held) this.#refresh();
    else if (!event) this.#isStale = true;
    if (event) this.#held?.push(event);
  }

  /** Delivers what `find` gives, merged with what arrives meanwhile. */
  async catchUp(find: () => Promise<SessionEvent[]>): Promise<void> {
    const held: SessionEvent[] = [];
    this.#held = held;
    try {
      const events = [...(await find()), ...held].sort((a, b) => a.sequence - b.sequence);
      for (const event of events) this.#deliver(event);
    } catch (error) {
      // Nothing may be delivered past a hole, except the news that the turn has failed.
      for (const event of held) if (event.type === "error") this.#deliver(event);
      this.watch();
      throw error;
    } finally {
      this.#held = undefined;
    }
    if (this.#isStale) this.#refresh();
  }

  /** Until the turn ends, checks on it whenever it falls silent. */
  watch(): void {
    if (this.#isClosed) return;
    this.#watchdog ??= setInterval(() => {
      if (!this.#heard && !this.options.isLocal()) this.push();
      this.#heard = false;
    }, SILENCE_MS).unref();
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#watchdog);
    this.options.onClose();
  }

  #refresh(): void {
    this.#isStale = false;
    // The watchdog tries again after a failure.
    this.catchUp(() => this.options.lookUp(this.cursor)).catch(() => {});
  }

  #deliver(event: SessionEvent): void {
    if (event.sequence <= this.cursor || this.#isClosed) return;
    this.cursor = event.sequence;
    this.#heard = true;
    if (isTurnEnd(event)) {
      clearInterval(this.#watchdog);
      this.#watchdog = undefined;
    } else this.watch();
    this.options.listener(event);
  }
}
