import {
  type AgentEvent,
  isDurable,
  type RequestId,
  type SessionEvent,
  type Stamp,
  type StoredEvent,
} from "../../wire/events.ts";
import type { AuditEvent, TimedEvent } from "../../wire/serving/audit.ts";

export interface JournalOptions {
  requestId: RequestId;
  /** The sequence number before its first event. */
  sequence: number;
  save(events: StoredEvent[], audit: TimedEvent[]): Promise<void>;
  announce(event: SessionEvent): void;
}

/** Numbers a turn's events and announces them in order, a durable one only once it is stored. */
export class Journal {
  /** The last number given out. */
  sequence: number;
  #pending: SessionEvent[] = [];
  #audit: TimedEvent[] = [];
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

  /** An audit record goes into the same transaction as the events around it. */
  note(event: AuditEvent): void {
    this.#audit.push({ ...event, time: Date.now() });
  }

  /** Stores all that was written since the last flush in one transaction. */
  async flush(): Promise<void> {
    if (this.#hasUnsaved) this.#saving ??= this.#save();
    await this.#saving;
  }

  get #hasUnsaved(): boolean {
    return this.#pending.length > 0 || this.#audit.length > 0;
  }

  async #save(): Promise<void> {
    while (this.#hasUnsaved) {
      const batch = this.#pending.splice(0);
      const durable = batch.filter(isDurable);
      const audit = this.#audit.splice(0);
      if (durable.length > 0 || audit.length > 0) await this.options.save(durable, audit);
      for (const event of batch) this.options.announce(event);
    }
    this.#saving = undefined;
  }
}
