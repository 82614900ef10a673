// The subscriptions in this process, by session, and what each is told as it starts.
import type { Bus, SessionStore, StoredSession } from "../store/types.ts";
import { leavesIdle, type SessionEvent, type StoredEvent } from "../wire/events.ts";
import { overhear } from "./replicas.ts";
import { type Snapshot, Subscription } from "./subscription.ts";

/**
 * Where the events start: after a number that the reader has seen, the running turn's `prompt`, or the `latest`
 * event. `stored` is after the last stored one, and is the cheapest: it gives no more of the state than the record.
 */
export type After = number | "prompt" | "latest" | "stored";

/** The session as it stands. The events after `after` follow. */
export interface Subscribed {
  record: StoredSession;
  running: boolean;
  after: number;
  /** The finished turns and the running turn's prompt lie up to here. */
  settled: number;
  /** The events up to here had happened already. */
  latest: number;
  question?: Extract<StoredEvent, { type: "question" }>;
  /** The reply so far, when its deltas can no longer be replayed. Later deltas continue it. */
  partial?: string;
  events: Subscription;
}

/** Whether it is a question that had been answered before the subscription began, and so must not be asked again. */
export function isClosedQuestion(
  { type, sequence }: SessionEvent,
  { latest, question }: Subscribed,
): boolean {
  return type === "question" && sequence <= latest && sequence !== question?.sequence;
}

/** What only the owner's `Sessions` can say of one session. */
export interface Access {
  /** Rejects unless it is the reader's. */
  record(): Promise<StoredSession>;
  snapshot(): Promise<Snapshot | undefined>;
  isLocal(): boolean;
}

export class Subscribers {
  readonly #bySession = new Map<string, Set<Subscription>>();

  constructor(
    private readonly store: Pick<SessionStore, "read">,
    private readonly bus?: Bus,
  ) {}

  /** Without an event, it makes them look the session up. */
  announce(sessionId: string, event?: SessionEvent): void {
    for (const subscription of this.#bySession.get(sessionId) ?? []) subscription.push(event);
  }

  async subscribe(sessionId: string, from: After, access: Access): Promise<Subscribed> {
    // It listens before it looks, so that nothing falls between the two.
    using opened = new DisposableStack();
    const events = opened.use(this.#open(sessionId, access));
    const record = await access.record();
    const isQuiet = from === "stored" || record.state === "idle";
    const snapshot = isQuiet ? undefined : await access.snapshot();
    const tail: Tail = isQuiet
      ? { last: record.sequence }
      : await this.#readTail(sessionId, snapshot?.sequence);

    const latest = Math.max(tail.last, snapshot?.sequence ?? 0);
    const settled = tail.first ?? tail.last;
    const after =
      typeof from === "number" ? Math.min(from, latest) : { prompt: settled, latest, stored: latest }[from];
    const running =
      from === "stored" ? record.state !== "idle" : snapshot !== undefined || tail.first !== undefined;
    const hasGap = snapshot !== undefined && after < snapshot.evictedThrough;
    const backlog = after < latest && {
      stored: await started(this.store.read(sessionId, { after, through: latest })),
      recent: hasGap ? undefined : (snapshot?.recent ?? []),
      through: latest,
    };
    events.seek(after, backlog || undefined, running);
    opened.move();
    const partial = hasGap ? snapshot.partial : undefined;
    return { record, running, after, settled, latest, question: tail.question, partial, events };
  }

  #open(sessionId: string, { snapshot, isLocal }: Access): Subscription {
    const all = this.#bySession.get(sessionId) ?? new Set();
    const stopListening = this.bus && overhear(this.bus, sessionId, (event) => subscription.push(event));
    const subscription = new Subscription({
      snapshot,
      isLocal,
      stored: (after, through) => this.store.read(sessionId, { after, through }),
      onClose: () => {
        stopListening?.();
        if (all.delete(subscription) && all.size === 0) this.#bySession.delete(sessionId);
      },
    });
    this.#bySession.set(sessionId, all.add(subscription));
    return subscription;
  }

  /** The last event's number and, of a turn that has not ended, its first event's and its open question. */
  async #readTail(sessionId: string, through?: number): Promise<Tail> {
    const tail: Tail = { last: 0 };
    let isAnswered = false;
    const outline = (event: StoredEvent): Outline => ({
      sequence: event.sequence,
      type: leavesIdle(event) ? "end" : event.type,
      question: event.type === "question" ? event : undefined,
    });
    for await (const event of this.store.read(sessionId, { through, newestFirst: true }, outline)) {
      tail.last ||= event.sequence;
      if (event.type === "end") break;
      tail.first = event.sequence;
      isAnswered ||= event.type === "question.closed";
      if (!isAnswered) tail.question ??= event.question;
    }
    return tail;
  }
}

type Tail = Pick<Subscribed, "question"> & { last: number; first?: number };
type Outline = Pick<Subscribed, "question"> & { sequence: number; type: StoredEvent["type"] | "end" };

/** Reads the first page now, so that an ordinary session's replay follows its state with no wait between. */
async function started<T>(items: AsyncGenerator<T>): Promise<AsyncIterable<T>> {
  const first = await items.next();
  return (async function* () {
    if (first.done) return;
    yield first.value;
    yield* items;
  })();
}
