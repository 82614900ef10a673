// Long texts, images among them, lie outside the log's rows, which hold a reference in their place. So the log is
// cheap to read, and a reader pays only for the content that it wants.
import { sha256 } from "../../system/ids.ts";
import { noSession } from "../../wire/failure.ts";
import type { Driver } from "../driver.ts";
import { type Sql, sql } from "../sql.ts";

const MAX_INLINE_LENGTH = 4096;

/** A mark, the text's digest and its length. */
const REFERENCE = /^\p{Cc}[\da-f]{64}:(\d+)$/u;
const REFERENCE_END = /:\d+"/;
const MARK = "\u0002";

/** Where a reference stands in a parsed value. */
export interface Slot {
  holder: Record<string, unknown>;
  key: string;
  reference: string;
  length: number;
}

/** `value` as JSON, with the steps of a gated write that store what it refers to. */
export function separateContents(sessionId: string, value: unknown): { json: string; steps: Sql[] } {
  // Most events are short, and a replacer makes `JSON.stringify` several times slower.
  const plain = JSON.stringify(value);
  if (plain.length <= MAX_INLINE_LENGTH && !REFERENCE_END.test(plain)) return { json: plain, steps: [] };

  const contents = new Map<string, string>();
  const json = JSON.stringify(value, (_, text) => {
    if (typeof text !== "string") return text;
    // Text that looks like a reference moves out too, so that no row holds a false one.
    const moves = text.length > MAX_INLINE_LENGTH || REFERENCE.test(text);
    // Two texts that differ only in half a character would have the same digest.
    if (!moves || !text.isWellFormed()) return text;
    const reference = `${MARK}${sha256(text)}:${text.length}`;
    contents.set(reference, text);
    return reference;
  });
  const steps = [...contents].map(
    ([reference, content]) => sql`
      INSERT INTO ab_contents (session, reference, content)
      SELECT ${sessionId}, ${reference}, ${content} FROM gate WHERE TRUE ON CONFLICT DO NOTHING`,
  );
  return { json, steps };
}

export const mayHoldReferences = (json: string): boolean => json.includes('"\\u0002');

export function findSlots(holder: object, slots: Slot[] = []): Slot[] {
  for (const [key, value] of Object.entries(holder)) {
    const length = typeof value === "string" && REFERENCE.exec(value)?.[1];
    if (length)
      slots.push({ holder: holder as Slot["holder"], key, reference: value, length: Number(length) });
    else if (typeof value === "object" && value) findSlots(value, slots);
  }
  return slots;
}

/** Puts each text back in the place of its reference. Fails if the session was deleted after its rows were read. */
export async function fillSlots(driver: Driver, sessionId: string, slots: Slot[]): Promise<void> {
  if (slots.length === 0) return;
  const references = driver.dialect.list([...new Set(slots.map(({ reference }) => reference))]);
  const rows = await driver.query<{ reference: string; content: string }>(sql`
    SELECT reference, content FROM ab_contents
    WHERE session = ${sessionId} AND reference IN (SELECT value FROM ${references})`);
  const contents = new Map(rows.map(({ reference, content }) => [reference, content]));
  const isMissing = slots.some(({ reference }) => !contents.has(reference));
  if (
    isMissing &&
    (await driver.query(sql`SELECT id FROM ab_sessions WHERE id = ${sessionId}`)).length === 0
  ) {
    throw noSession(sessionId);
  }
  // A row of version 1 may hold text that only looks like a reference.
  for (const { holder, key, reference } of slots) holder[key] = contents.get(reference) ?? reference;
}
