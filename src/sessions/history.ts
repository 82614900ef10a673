import type { Message } from "../wire/content.ts";
import { isTurnEnd, type StoredEvent } from "../wire/events.ts";

/** Everything that was said, for a person to read: whole even where the model now sees only a summary. */
export function historyOf(events: StoredEvent[]): Message[] {
  return events.flatMap((event): Message[] => {
    if (event.type === "turn.started") return [{ role: "user", content: event.content }];
    if (event.type === "assistant.message") return [{ role: "assistant", content: event.content }];
    if (event.type !== "tool.call.completed") return [];
    return [{ role: "tool", callId: event.callId, tool: event.tool, ...event.result }];
  });
}

/** The events of the last turn, if it has not ended. */
export function unfinishedTurn(events: StoredEvent[]): StoredEvent[] {
  return events.slice(events.findLastIndex(isTurnEnd) + 1);
}
