// Reads a session's log a page at a time, so that neither memory nor other users' waiting grows with its length.
import { nextTask } from "../../system/waiting.ts";
import { NO_USAGE } from "../../wire/content.ts";
import { isTurnEnd, type StoredEvent } from "../../wire/events.ts";
import { noSession } from "../../wire/failure.ts";
import type { Driver } from "../driver.ts";
import { limitTo, sql } from "../sql.ts";
import type { LogRange } from "../types.ts";
import { fillSlots, findSlots, mayHoldReferences, type Slot } from "./contents.ts";

/** Events are given out whenever this much has been gathered. */
const PAGE_BYTES = 4 * 1024 * 1024;
const PAGE_ROWS = 4096;
/** A larger row, as version 1 wrote many of, is read by itself. */
const SMALL_ROW_BYTES = 16_384;
/** Whoever reads backwards often wants only the last turn. */
const FIRST_BACKWARD_ROWS = 64;

export async function* readLog<Picked extends object>(
  driver: Driver,
  sessionId: string,
  range: LogRange,
  pick: (event: StoredEvent) => Picked | undefined,
): AsyncGenerator<Picked> {
  const { after = 0, through = Number.MAX_SAFE_INTEGER, newestFirst } = range;
  for await (const rows of readRows(driver, sessionId, range)) {
    let page: Picked[] = [];
    let slots: Slot[] = [];
    let bytes = 0;
    for (const row of rows) {
      const json = row.events ?? (await readRow(driver, sessionId, row.sequence));
      bytes += json.length;
      const events: StoredEvent[] = JSON.parse(json);
      const hasSlots = mayHoldReferences(json);
      for (const event of newestFirst ? events.reverse() : events) {
        // In version 1, only an answer had its usage.
        if (isTurnEnd(event)) event.usage ??= NO_USAGE;
        const picked = event.sequence > after && event.sequence <= through && pick(event);
        if (!picked) continue;
        page.push(picked);
        for (const slot of hasSlots ? findSlots(picked) : []) {
          slots.push(slot);
          bytes += slot.length;
        }
        if (bytes < PAGE_BYTES) continue;
        await fillSlots(driver, sessionId, slots);
        yield* page;
        await nextTask();
        [page, slots, bytes] = [[], [], 0];
      }
    }
    await fillSlots(driver, sessionId, slots);
    yield* page;
  }
}

interface Row {
  sequence: number;
  /** Null unless the row is small. */
  events: string | null;
}

/** A row lies under its last event's number, so the first row at or past `through` may hold events up to it. */
async function* readRows(driver: Driver, sessionId: string, range: LogRange): AsyncGenerator<Row[]> {
  const { after = 0, through = Number.MAX_SAFE_INTEGER, newestFirst } = range;
  const own = sql`FROM ab_log WHERE session = ${sessionId}`;
  const order = newestFirst ? sql`ORDER BY sequence DESC` : sql`ORDER BY sequence`;
  let low = after + 1;
  let high = sql`coalesce((SELECT min(sequence) ${own} AND sequence >= ${through}), ${through})`;

  for (let limit = newestFirst ? FIRST_BACKWARD_ROWS : PAGE_ROWS; ; limit = PAGE_ROWS) {
    const rows = await driver.query<Row>(sql`
      SELECT sequence, CASE WHEN octet_length(events) <= ${SMALL_ROW_BYTES} THEN events END AS events
      ${own} AND sequence BETWEEN ${low} AND ${high} ${order} ${limitTo(limit)}`);
    yield rows;
    const last = rows[limit - 1];
    if (!last) return;
    if (newestFirst) high = sql`${last.sequence - 1}`;
    else low = last.sequence + 1;
    await nextTask();
  }
}

async function readRow(driver: Driver, sessionId: string, sequence: number): Promise<string> {
  const [row] = await driver.query<{ events: string }>(
    sql`SELECT events FROM ab_log WHERE session = ${sessionId} AND sequence = ${sequence}`,
  );
  if (!row) throw noSession(sessionId);
  return row.events;
}

/** What JSON or `LIKE` would spell otherwise, and the letters whose case only JavaScript knows. */
const UNMATCHABLE = /["\\%_\p{C}]|(?![a-z])\p{Cased}/giu;

export async function mayMention(driver: Driver, sessionId: string, text: string): Promise<boolean> {
  const pattern = `%${text.replace(UNMATCHABLE, "%").toLowerCase()}%`;
  const rows = await driver.query(sql`
    SELECT 1 FROM ab_log WHERE session = ${sessionId} AND lower(events) LIKE ${pattern}
    UNION ALL SELECT 1 FROM ab_contents WHERE session = ${sessionId} AND lower(content) LIKE ${pattern}
    LIMIT 1`);
  return rows.length > 0;
}
