// The log only grows, so a rewind is an event too. It sets aside all from its `before` up to itself, earlier rewinds
// included, which is how one is undone.
import type { SessionStore } from "../store/types.ts";
import type { StoredEvent } from "../wire/events.ts";

type Log = Pick<SessionStore, "read">;

/** Gives a test for whether an event still counts. It must be shown every rewind, and the newest event first. */
export function backwardSieve(): (event: StoredEvent) => boolean {
  let limit = Number.POSITIVE_INFINITY;
  return (event) => {
    if (event.sequence >= limit) return false;
    if (event.type === "session.rewound") limit = event.before;
    return true;
  };
}

/** The events that no rewind has set aside, the oldest first. With `through`, as the log stood at that number. */
export async function* currentEvents(
  log: Log,
  sessionId: string,
  { after = 0, through }: { after?: number; through?: number } = {},
): AsyncGenerator<StoredEvent> {
  const counts = backwardSieve();
  const rewinds = await Array.fromAsync(
    log.read(sessionId, { after, through, newestFirst: true }, (event) =>
      event.type === "session.rewound" && counts(event) ? event : undefined,
    ),
  );
  for (const { before, sequence } of rewinds.reverse()) {
    if (before > after + 1) yield* log.read(sessionId, { after, through: before - 1 });
    after = sequence - 1;
  }
  yield* log.read(sessionId, { after, through });
}

/** Whether a prompt or a rewind has this number, so that the session was between turns just before it. */
export async function canRewindTo(log: Log, sessionId: string, before: number): Promise<boolean> {
  if (!Number.isInteger(before)) return false;
  const range = { after: before - 1, through: before };
  const [event] = await Array.fromAsync(log.read(sessionId, range, ({ type }) => ({ type })));
  return event?.type === "turn.started" || event?.type === "session.rewound";
}

/** A prompt, or a rewind that took prompts back. */
export interface RewindPoint {
  sequence: number;
  timestamp: number;
  prompt?: string;
}

/** Where the conversation can go back to, the latest first. */
export async function rewindPoints(log: Log, sessionId: string): Promise<RewindPoint[]> {
  const counts = backwardSieve();
  const rewinds = new Set<number>();
  const points = log.read<RewindPoint & { before?: number }>(sessionId, { newestFirst: true }, (event) => {
    const { sequence, timestamp } = event;
    if (event.type === "session.rewound") rewinds.add(sequence);
    if (!counts(event)) return undefined;
    if (event.type === "session.rewound") return { sequence, timestamp, before: event.before };
    if (event.type !== "turn.started") return undefined;
    return { sequence, timestamp, prompt: event.content.find((part) => part.type === "text")?.text ?? "" };
  });
  return (await Array.fromAsync(points)).filter(({ before = 0 }) => !rewinds.has(before));
}
