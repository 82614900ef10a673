// How a memory and its index entries are written and read.
import { newId } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import type { Dialect, Driver } from "../driver.ts";
import { countTerms } from "../search/words.ts";
import { joinSql, type Sql, sql } from "../sql.ts";
import { MAX_MEMORY_LENGTH, type Memory, type MemoryScope, type Viewer } from "../types.ts";

export interface MemoryRow {
  serial: number;
  id: string;
  /** Who sees it: a JSON array of the scope and what the scope is tied to. */
  audience: string;
  /** Names a seed or an import. Such a row outlives its content, so that it is never written twice. */
  origin: string | null;
  heading: string | null;
  content: string;
  createdAt: number;
  /** The highest is listed first. */
  priority: number;
}

export type OriginRow = Omit<MemoryRow, "content"> & { content: string | null };

export const MEMORY_COLUMNS: Sql = sql`serial, id, audience, origin, heading, content, priority,
  created_at AS "createdAt"`;

const TIES: Record<MemoryScope, (keyof Viewer)[]> = {
  session: ["bundle", "user", "sessionId"],
  user: ["bundle", "user"],
  agent: ["bundle"],
  global: [],
};

export const SCOPES = Object.keys(TIES) as MemoryScope[];

const canSee = (viewer: Viewer, scope: MemoryScope): boolean =>
  scope !== "session" || viewer.sessionId !== undefined;

export function audienceOf(viewer: Viewer, scope: MemoryScope): string {
  if (!canSee(viewer, scope)) throw new Failure("INVALID_MEMORY", "a session memory needs a session");
  return JSON.stringify([scope, ...TIES[scope].map((key) => viewer[key])]);
}

export const audiencesOf = (viewer: Viewer, scopes: MemoryScope[] = SCOPES): string[] =>
  scopes.filter((scope) => canSee(viewer, scope)).map((scope) => audienceOf(viewer, scope));

/** Each audience has terms of its own, so that a search never meets another user's memories. */
export const termKey = (audience: string, term: string): number =>
  Number(Bun.hash.xxHash64(audience + term) >> 17n);

export const termsOf = ({ heading, content }: Pick<MemoryRow, "heading" | "content">): Map<string, number> =>
  countTerms(`${heading ?? ""}\n${content}`);

const keysOf = (row: Omit<MemoryRow, "serial">): number[] =>
  [...termsOf(row).keys()].map((term) => termKey(row.audience, term));

export function toMemory({ id, audience, heading, content, createdAt }: Omit<MemoryRow, "serial">): Memory {
  return { id, scope: JSON.parse(audience)[0], content, ...(heading !== null && { heading }), createdAt };
}

export function checked(content: string): string {
  if (content.trim() === "") throw new Failure("INVALID_MEMORY", "a memory cannot be empty");
  if (content.length <= MAX_MEMORY_LENGTH) return content;
  const message = `a memory holds at most ${MAX_MEMORY_LENGTH} characters, and this has ${content.length}`;
  throw new Failure("INVALID_MEMORY", message, { hint: "Split it into separate facts." });
}

export function newRow(
  fields: Pick<MemoryRow, "audience" | "content"> & Partial<MemoryRow>,
): Omit<MemoryRow, "serial"> {
  const createdAt = fields.createdAt ?? Date.now();
  return { id: newId("mem", 12), origin: null, heading: null, priority: createdAt, ...fields, createdAt };
}

/** Passes over a row whose origin has been written before, and gives how many were new. */
export async function insertOnce(driver: Driver, rows: Omit<MemoryRow, "serial">[]): Promise<number> {
  if (rows.length === 0) return 0;
  const inserts = rows.map(
    ({ id, audience, origin, heading, content, createdAt, priority }) => sql`
      INSERT INTO ab_memories (id, audience, origin, heading, content, created_at, priority)
      VALUES (${id}, ${audience}, ${origin}, ${heading}, ${content}, ${createdAt}, ${priority})
      ON CONFLICT (origin, audience) DO NOTHING`,
  );
  const changes = await driver.transaction([...inserts, ...rows.map((row) => indexing(driver.dialect, row))]);
  return changes.slice(0, rows.length).filter(Boolean).length;
}

/** The rows of these origins, forgotten ones included, in any audience unless some are named. */
export function readOrigins(driver: Driver, origins: string[], audiences?: string[]): Promise<OriginRow[]> {
  const named = audiences?.map((audience) => sql`${audience}`);
  return driver.query(sql`
    SELECT ${MEMORY_COLUMNS} FROM ab_memories
    WHERE origin IN (SELECT value FROM ${driver.dialect.list(origins)})
    ${named ? sql`AND audience IN (${joinSql(named, ", ")})` : sql``}`);
}

export function indexing(dialect: Dialect, row: Omit<MemoryRow, "serial">): Sql {
  return sql`
    INSERT INTO ab_terms SELECT CAST(value AS bigint), serial FROM ab_memories, ${dialect.list(keysOf(row))}
    WHERE id = ${row.id} AND content = ${row.content} ON CONFLICT DO NOTHING`;
}

export function unindexing(dialect: Dialect, row: MemoryRow): Sql {
  return sql`
    DELETE FROM ab_terms
    WHERE memory = ${row.serial} AND term IN (SELECT CAST(value AS bigint) FROM ${dialect.list(keysOf(row))})`;
}
