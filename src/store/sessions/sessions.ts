import type { StoredEvent } from "../../wire/events.ts";
import { Failure } from "../../wire/failure.ts";
import type { Driver } from "../driver.ts";
import { eraseSessionMemories } from "../memories/memories.ts";
import { joinSql, limitTo, sql } from "../sql.ts";
import type { SessionStore, StoredSession } from "../types.ts";
import type { Claims } from "./claims.ts";

type Row = Omit<StoredSession, "state"> & { claim: string | null };

const COLUMNS = sql`id, bundle, owner AS "user", title, created_at AS "createdAt", updated_at AS "updatedAt",
  sequence, claim`;

export function sessionStore(driver: Driver, claims: Claims): SessionStore {
  async function read(id: string): Promise<Row | undefined> {
    const [row] = await driver.query<Row>(sql`SELECT ${COLUMNS} FROM ab_sessions WHERE id = ${id}`);
    return row;
  }

  async function withState({ claim, ...session }: Row): Promise<StoredSession> {
    return { ...session, state: await claims.stateOf(session.id, claim) };
  }

  /** Writes `claim` over `previous`, unless another process was quicker. */
  async function swap(
    id: string,
    previous: string | null,
    claim: string,
  ): Promise<StoredSession | undefined> {
    const update = sql`
      UPDATE ab_sessions SET claim = ${claim} WHERE id = ${id} AND claim IS NOT DISTINCT FROM ${previous}
      RETURNING ${COLUMNS}`;
    const [row] = await driver.query<Row>(update, { durable: false });
    if (!row) return undefined;
    const { claim: _, ...session } = row;
    return { ...session, state: previous === null ? "idle" : "abandoned" };
  }

  async function takeOver(id: string, claim: string): Promise<StoredSession | undefined> {
    const row = await read(id);
    if (!row || (await claims.stateOf(id, row.claim)) === "running") return undefined;
    return swap(id, row.claim, claim);
  }

  return {
    async create({ id, bundle, user, title, createdAt, updatedAt }) {
      await driver.query(sql`
        INSERT INTO ab_sessions (id, bundle, owner, title, created_at, updated_at)
        VALUES (${id}, ${bundle}, ${user}, ${title}, ${createdAt}, ${updatedAt})`);
    },

    async get(id) {
      const row = await read(id);
      return row && withState(row);
    },

    async list({ bundle, user }, limit) {
      const conditions = [sql`TRUE`];
      if (bundle !== undefined) conditions.push(sql`bundle = ${bundle}`);
      if (user !== undefined) conditions.push(sql`owner = ${user}`);
      const rows = await driver.query<Row>(sql`
        SELECT ${COLUMNS} FROM ab_sessions WHERE ${joinSql(conditions, " AND ")}
        ORDER BY updated_at DESC ${limitTo(limit)}`);
      return Promise.all(rows.map(withState));
    },

    async delete(id) {
      const row = await read(id);
      if (!row) return false;
      // The session's row goes first: from then on no append can pass.
      const [deleted] = await driver.transaction([
        sql`DELETE FROM ab_sessions WHERE id = ${id}`,
        sql`DELETE FROM ab_events WHERE session = ${id}`,
        ...(await eraseSessionMemories(driver, { ...row, sessionId: id })),
      ]);
      return deleted === 1;
    },

    async events(id, after = 0) {
      const rows = await driver.query<{ events: string }>(
        sql`SELECT events FROM ab_events WHERE session = ${id} AND sequence > ${after} ORDER BY sequence`,
      );
      return rows.flatMap((row): StoredEvent[] => JSON.parse(row.events)).filter((e) => e.sequence > after);
    },

    async claim(id) {
      await driver.presence.announce();
      if (claims.heldOn(id)) return undefined;
      const claim = claims.begin(id);
      try {
        const session = (await swap(id, null, claim)) ?? (await takeOver(id, claim));
        if (!session) claims.end(id, claim);
        return session;
      } catch (error) {
        // The claim may have been written, and only the reply lost.
        void claims.abandon(id, claim);
        throw error;
      }
    },

    async append(id, events, { release = false, title = "" } = {}) {
      const claim = claims.heldOn(id);
      if (!claim) throw claimLost(id);
      const last = events.at(-1);
      const update = sql`
        UPDATE ab_sessions SET
          sequence = coalesce(${last?.sequence}, sequence),
          updated_at = coalesce(${last?.timestamp}, updated_at),
          title = coalesce(nullif(title, ''), ${title}),
          claim = ${release ? null : claim}
        WHERE id = ${id} AND claim = ${claim}`;
      const insert = sql`
        INSERT INTO ab_events (session, sequence, events)
        SELECT ${id}, ${last?.sequence ?? 0}, ${JSON.stringify(events)} FROM gate WHERE ${events.length} > 0`;
      const passed = await driver.gated(update, insert);
      if (release || !passed) claims.end(id, claim);
      if (!passed) throw claimLost(id);
    },

    async abandon(id) {
      const claim = claims.heldOn(id);
      if (claim) await claims.abandon(id, claim);
    },
  };
}

const claimLost = (id: string): Failure =>
  new Failure("CLAIM_LOST", `session ${id} was deleted, or another process has taken it over`);
