// Reads a session's log a page at a time, so that neither memory nor other users' waiting grows with its length.
import { nextTask } from "../../system/waiting.ts";
import { NO_USAGE } from "../../wire/content.ts";
import { isTurnEnd, type StoredEvent } from "../../wire/events.ts";
import type { Driver } from "../driver.ts";
import { limitTo, sql } from "../sql.ts";
import type { LogRange } from "../types.ts";
import { fillSlots, findSlots, mayHoldReferences, type Slot } from "./contents.ts";

/** A page ends with the row or event that takes it past this. */
const PAGE_BYTES = 4 * 1024 * 1024;
const PAGE_ROWS = 4096;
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
    for (const json of rows) {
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

/** A row lies under its last event's number, so the first row at or past `through` may hold events up to it. */
async function* readRows(driver: Driver, sessionId: string, range: LogRange): AsyncGenerator<string[]> {
  const { after = 0, through = Number.MAX_SAFE_INTEGER, newestFirst } = range;
  const own = sql`FROM ab_log WHERE session = ${sessionId}`;
  const order = newestFirst ? sql`ORDER BY sequence DESC` : sql`ORDER BY sequence`;
  let low = after + 1;
  let high = sql`coalesce((SELECT min(sequence) ${own} AND sequence >= ${through}), ${through})`;

  for (let limit = newestFirst ? FIRST_BACKWARD_ROWS : PAGE_ROWS; ; limit = PAGE_ROWS) {
    const sizes = await driver.query<{ sequence: number; bytes: number }>(sql`
      SELECT sequence, octet_length(events) AS bytes ${own} AND sequence BETWEEN ${low} AND ${high}
      ${order} ${limitTo(limit)}`);
    const last = lastOfPage(sizes);
    if (!last || !sizes[0]) return;

    const [from, to] = newestFirst ? [last, sizes[0]] : [sizes[0], last];
    const rows = await driver.query<{ events: string }>(
      sql`SELECT events ${own} AND sequence BETWEEN ${from.sequence} AND ${to.sequence} ${order}`,
    );
    yield rows.map(({ events }) => events);
    if (last === sizes.at(-1) && sizes.length < limit) return;
    if (newestFirst) high = sql`${last.sequence - 1}`;
    else low = last.sequence + 1;
    await nextTask();
  }
}

function lastOfPage<Row extends { bytes: number }>(rows: Row[]): Row | undefined {
  let bytes = 0;
  for (const row of rows) {
    bytes += row.bytes;
    if (bytes >= PAGE_BYTES) return row;
  }
  return rows.at(-1);
}
