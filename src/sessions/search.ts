// Finds sessions by their titles, and by what the user and the agent said in them.

import type { SessionStore } from "../store/types.ts";
import { nextTask } from "../system/waiting.ts";
import { textOf } from "../wire/content.ts";
import type { SessionRecord } from "../wire/events.ts";
import type { Match } from "../wire/serving/socket.ts";
import { backwardSieve } from "./rewinds.ts";

const MAX_MATCHES = 50;

function excerptOf(text: string, pattern: RegExp): string | undefined {
  const found = pattern.exec(text);
  if (!found) return undefined;
  const start = Math.max(0, found.index - 20);
  const excerpt = text.slice(start, found.index + found[0].length + 80);
  return (start > 0 ? "…" : "") + excerpt.replace(/\p{Surrogate}/gu, "").replace(/\s+/g, " ");
}

async function latestMention(store: SessionStore, id: string, pattern: RegExp): Promise<string | undefined> {
  const counts = backwardSieve();
  const said = store.read(id, { newestFirst: true }, (event) => {
    if (!counts(event)) return undefined;
    const { type } = event;
    const isSaid = type === "turn.started" || type === "turn.steered" || type === "assistant.message";
    return isSaid ? event.content.filter((part) => part.type === "text") : undefined;
  });
  for await (const parts of said) {
    const excerpt = excerptOf(textOf(parts), pattern);
    if (excerpt) return excerpt;
  }
}

/** The first matches among `records`, in their order. Case does not count. */
export async function searchSessions(
  store: SessionStore,
  records: SessionRecord[],
  query: string,
): Promise<Match[]> {
  const pattern = new RegExp(RegExp.escape(query), "iu");
  const matches: Match[] = [];
  for (const { id: sessionId, title } of records) {
    if (pattern.test(title)) matches.push({ sessionId });
    else if (await store.mayMention(sessionId, query)) {
      const excerpt = await latestMention(store, sessionId, pattern);
      if (excerpt) matches.push({ sessionId, excerpt });
    }
    if (matches.length === MAX_MATCHES) break;
    // SQLite answers at once, so other users would get no turn.
    await nextTask();
  }
  return matches;
}
