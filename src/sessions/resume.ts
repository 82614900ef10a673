// What a reader who comes back must be told, so that nothing is missed or doubled.
import type { StoredSession } from "../store/types.ts";
import type { Message } from "../wire/content.ts";
import type { SessionEvent, StoredEvent } from "../wire/events.ts";
import { historyOf, unfinishedTurn } from "./history.ts";
import type { Snapshot } from "./turn.ts";

export interface Resumed {
  record: StoredSession;
  /** The finished turns and the running turn's prompt. The rest of that turn comes as events. */
  history: Message[];
  running: boolean;
  /** The reply so far, when its deltas can no longer be replayed. Later deltas continue it. */
  partial?: string;
  /** The sequence number that the replay starts after. */
  after: number;
}

export function planResume(
  record: StoredSession,
  stored: StoredEvent[],
  snapshot: Snapshot | undefined,
  requested: number | undefined,
): { resumed: Resumed; replay: SessionEvent[]; cursor: number } {
  const unfinished = unfinishedTurn(stored);
  const settled = stored.slice(0, stored.length - unfinished.length + (unfinished.length > 0 ? 1 : 0));
  const cursor = Math.max(snapshot?.sequence ?? 0, stored.at(-1)?.sequence ?? 0);
  const after = Math.min(requested ?? settled.at(-1)?.sequence ?? 0, cursor);
  const hasGap = snapshot !== undefined && after < snapshot.evictedThrough;

  const known: SessionEvent[] = hasGap ? stored : [...stored, ...(snapshot?.recent ?? [])];
  const last = unfinished.findLast(({ type }) => type === "question" || type === "question.closed");
  const replay = [...new Map(known.map((event) => [event.sequence, event])).values()]
    // An open question is always asked again, and a closed one never.
    .filter((event) =>
      event.type === "question" ? event.sequence === last?.sequence : event.sequence > after,
    )
    .sort((a, b) => a.sequence - b.sequence);

  const running = snapshot !== undefined || unfinished.length > 0;
  const partial = hasGap ? snapshot.partial : undefined;
  return { resumed: { record, history: historyOf(settled), running, partial, after }, replay, cursor };
}
