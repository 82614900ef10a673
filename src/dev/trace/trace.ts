// The one timeline. Producers say what happened; this numbers it, makes it safe and keeps the newest.
import { MIB } from "../../bundle/limits.ts";
import type { TraceCorrelation, TraceEntry } from "../../wire/dev/trace.ts";
import { clip } from "../../wire/text.ts";
import { forgetOldest, jsonHistory } from "../history.ts";
import type { SafeText } from "./safe-text.ts";

const MAX_SUMMARY = 240;
const MAX_DETAIL = 512;
const MAX_KEY = 256;
const MAX_SUBJECTS = 1024;
const MAX_CHATTER = 200;

/** Flat facts about an event. A payload has no place here: an entry links to it. */
type Details = Record<string, string | number | boolean | undefined>;

export interface TraceDraft extends Omit<TraceEntry, "id" | "sequence" | "occurredAt" | "details"> {
  occurredAt?: string;
  details?: Details;
}

/** A turn or an invocation, and the page that shows it. */
export type Subject = { correlation: TraceCorrelation; href?: string };

/** Milliseconds since a reading of `performance.now()`, to a hundredth. */
export const elapsedSince = (start: number): number => Math.round((performance.now() - start) * 100) / 100;

function mapText<T extends object>(record: T, change: (text: string) => string): T {
  const entries = Object.entries(record).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, typeof value === "string" ? change(value) : value]),
  ) as T;
}

export class Trace {
  readonly entries = jsonHistory<TraceEntry>(4096, 2 * MIB);
  readonly #subjects = new Map<string, Subject>();
  readonly #watchers = new Set<(entry: TraceEntry) => void>();
  /** How many chatter entries have come in a row. */
  #chatter = 0;

  constructor(private readonly safe: SafeText) {}

  publish(draft: TraceDraft): void {
    this.#chatter = 0;
    this.#keep(draft);
  }

  /** For what is kept elsewhere too, such as printed lines. A flood of it must not push all else out. */
  chatter(draft: TraceDraft): void {
    if (++this.#chatter <= MAX_CHATTER || draft.status === "error") this.#keep(draft);
    else if (this.#chatter === MAX_CHATTER + 1) {
      const summary = "More of this is left out here. The raw logs and the MCP frames have it.";
      this.#keep({ ...draft, summary, details: undefined });
    }
  }

  #keep({ occurredAt = new Date().toISOString(), details, ...draft }: TraceDraft): void {
    const sequence = this.entries.latest + 1;
    const entry: TraceEntry = {
      id: `trc_${sequence}`,
      sequence,
      occurredAt,
      ...draft,
      summary: this.safe.clean(draft.summary, MAX_SUMMARY),
      // Callers look their ids up again, so these keep their spelling.
      correlation: mapText(draft.correlation, (id) => clip(this.safe.withoutSecrets(id), MAX_KEY)),
      ...(details && { details: mapText(details, (text) => this.safe.clean(text, MAX_DETAIL)) }),
    };
    this.entries.push(entry);
    for (const watcher of this.#watchers) watcher(entry);
  }

  /** The lower layers know only a session's id. From now on, what they report under it belongs to this. */
  bind(sessionId: string, subject: Subject): void {
    this.#subjects.delete(sessionId);
    this.#subjects.set(sessionId, subject);
    forgetOldest(this.#subjects, MAX_SUBJECTS);
  }

  subjectOf(sessionId: string | undefined): Subject | undefined {
    return sessionId === undefined ? undefined : this.#subjects.get(sessionId);
  }

  /** Passes on the entries that have `id` under `key`, until it is disposed of. */
  watch(key: keyof TraceCorrelation, id: string, listener: (entry: TraceEntry) => void): Disposable {
    const watcher = (entry: TraceEntry): unknown => entry.correlation[key] === id && listener(entry);
    this.#watchers.add(watcher);
    return { [Symbol.dispose]: () => void this.#watchers.delete(watcher) };
  }
}
