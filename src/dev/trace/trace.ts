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

/** Flat facts about an event. A payload has no place here: an entry links to it. */
export type Details = Record<string, string | number | boolean | undefined>;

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
  readonly #watchers = new Map<string, (entry: TraceEntry) => void>();

  constructor(private readonly safe: SafeText) {}

  publish({ occurredAt = new Date().toISOString(), details, ...draft }: TraceDraft): TraceEntry {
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
    this.#watchers.get(entry.correlation.invocationId ?? "")?.(entry);
    return entry;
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

  /** Passes on the entries of one invocation, until the function that it gives is called. */
  watch(invocationId: string, watcher: (entry: TraceEntry) => void): () => void {
    this.#watchers.set(invocationId, watcher);
    return () => this.#watchers.delete(invocationId);
  }
}
