// A session's finished turns as their events, a page at a time, for a client that shows all that happened.
import type { SessionStore } from "../store/types.ts";
import { type DurableEvent, leavesIdle, type StoredEvent } from "../wire/events.ts";
import { backwardSieve } from "./rewinds.ts";

/** A page ends with the turn that takes it past this many characters. */
const PAGE_LENGTH = 1024 * 1024;
const PAGE_TURNS = 200;

const UNSHOWN: DurableEvent["type"][] = [
  "context.briefed",
  "context.added",
  "context.compacted",
  "model.called",
];

export interface TurnPage {
  /** The oldest first, and none that was rewound. */
  events: StoredEvent[];
  /** Present if there are earlier turns. */
  before?: number;
  /** Where the page ends. A turn that is still running lies after it. */
  through: number;
}

export async function readTurns(
  log: Pick<SessionStore, "read">,
  sessionId: string,
  { before, limit = PAGE_TURNS }: { before?: number; limit?: number },
): Promise<TurnPage> {
  const range = { through: before === undefined ? undefined : before - 1, newestFirst: true };
  const counts = backwardSieve();
  let through = 0;
  const shown = log.read(sessionId, range, (event) => {
    if (leavesIdle(event)) through ||= event.sequence;
    const isShown = counts(event) && through > 0 && event.type !== "session.rewound";
    return isShown && !UNSHOWN.includes(event.type) ? event : undefined;
  });
  const events: StoredEvent[] = [];
  let room = Math.min(limit, PAGE_TURNS);
  let length = 0;
  for await (const event of shown) {
    const oldest = events.at(-1);
    if (oldest?.type === "turn.started" && (--room === 0 || length >= PAGE_LENGTH)) {
      return { events: events.reverse(), before: oldest.sequence, through };
    }
    events.push(event);
    length += JSON.stringify(event).length;
  }
  return { events: events.reverse(), through };
}
