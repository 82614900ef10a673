import {
  type AgentEvent,
  isDurable,
  type RequestId,
  type SessionEvent,
  type Stamp,
  type StoredEvent,
} from "../wire/events.ts";

export interface JournalOptions {
  requestId: RequestId;
  /** The sequence number before its first event. */
  sequence: number;
  save(events: StoredEvent[]): Promise<void>;
  announce(event: SessionEvent): void;
}

/** Numbers a turn's events and announces them in order, a durable one only once it is stored. */
export class Journal {
  /** The last number given out. */
  sequence: number;
  #pending: SessionEvent[] = [];
  /** Stays rejected after a failed write: nothing may be stored behind a hole. */
  #saving?: Promise<void>;

  constructor(private readonly options: JournalOptions) {
    this.sequence = options.sequence;
  }

  stamp<E extends AgentEvent>(event: E): E & Stamp {
    return { ...event, sequence: ++this.sequence, requestId: this.options.requestId, timestamp: Date.now() };
  }

  write(event: SessionEvent): void {
    if (isDurable(event) || this.#saving || this.#pending.length > 0) this.#pending.push(event);
    else this.options.announce(event);
  }

  /** Stores all that was written since the last flush in one transaction. */
  async flush(): Promise<void> {
    if (this.#pending.length > 0) this.#saving ??= this.#save();
    await this.#saving;
  }

  async #save(): Promise<void> {
    while (this.#pending.length > 0) {
      const batch = this.#pending.splice(0);
      const durable = batch.filter(isDurable);
      if (durable.length > 0) await this.options.save(durable);
      for (const event of batch) this.options.announce(event);
    }
    this.#saving = undefined;
  }
}
