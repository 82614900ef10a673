import type { Redact } from "../../system/secrets.ts";
import type { StoredEvent } from "../../wire/events.ts";
import { Failure } from "../../wire/failure.ts";
import type { TimedEvent } from "../../wire/serving/audit.ts";
import { insertAudit, knownSession } from "../accounts/audit.ts";
import { insertCalls } from "../accounts/calls.ts";
import { noteDeletion } from "../deletions.ts";
import type { Driver } from "../driver.ts";
import { eraseFiles } from "../files.ts";
import { eraseSessionMemories } from "../memories/memories.ts";
import { detachRuns } from "../runs/runs.ts";
import { joinSql, limitTo, type Sql, sql } from "../sql.ts";
import type { ClaimedSession, LogRange, SessionStore, StoredSession } from "../types.ts";
import { eraseSessionValues } from "../values.ts";
import type { Claims } from "./claims.ts";
import { separateContents } from "./contents.ts";
import { mayMention, readLog } from "./log.ts";

type Row = Omit<StoredSession, "state"> & { claim: string | null };

const COLUMNS = sql`id, bundle, owner AS "user", title, created_at AS "createdAt", updated_at AS "updatedAt",
  sequence, claim`;

export function sessionStore(driver: Driver, claims: Claims, redact: Redact): SessionStore {
  function accountFor(session: Sql, events: StoredEvent[], audit: TimedEvent[]): Sql[] {
    return [...insertCalls(session, events), ...insertAudit(session, audit, redact)];
  }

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
  ): Promise<ClaimedSession | undefined> {
    const update = sql`
      UPDATE ab_sessions SET claim = ${claim} WHERE id = ${id} AND claim IS NOT DISTINCT FROM ${previous}
      RETURNING ${COLUMNS}, bookmark`;
    const [row] = await driver.query<Row & { bookmark: string | null }>(update, { durable: false });
    if (!row) return undefined;
    const { claim: _, bookmark, ...session } = row;
    const state = previous === null ? "idle" : "abandoned";
    return { ...session, state, bookmark: bookmark ? JSON.parse(bookmark) : undefined };
  }

  async function takeOver(id: string, claim: string): Promise<ClaimedSession | undefined> {
    const row = await read(id);
    if (!row || (await claims.stateOf(id, row.claim)) === "running") return undefined;
    return swap(id, row.claim, claim);
  }

  return {
    async create({ id, bundle, user, title, createdAt, updatedAt }, options) {
      const insert = sql`
        INSERT INTO ab_sessions (id, bundle, owner, title, created_at, updated_at)
        VALUES (${id}, ${bundle}, ${user}, ${title}, ${createdAt}, ${updatedAt})`;
      await driver.query(insert, options);
    },

    async get(id) {
      const row = await read(id);
      return row && withState(row);
    },

    async list({ bundle, user, folder }, limit) {
      const conditions = [sql`TRUE`];
      if (bundle !== undefined) conditions.push(sql`bundle = ${bundle}`);
      if (user !== undefined) conditions.push(sql`owner = ${user}`);
      if (folder !== undefined) conditions.push(sql`folder = ${folder}`);
      const rows = await driver.query<Row>(sql`
        SELECT ${COLUMNS} FROM ab_sessions WHERE ${joinSql(conditions, " AND ")}
        ORDER BY updated_at DESC ${limitTo(limit)}`);
      return Promise.all(rows.map(withState));
    },

    mayMention: (id, text) => mayMention(driver, id, text),

    async rename(id, title) {
      await driver.query(sql`UPDATE ab_sessions SET title = ${title} WHERE id = ${id}`);
    },

    async delete(id) {
      const row = await read(id);
      if (!row) return false;
      // The session's row goes first: from then on no append can pass.
      const [deleted] = await driver.transaction([
        sql`DELETE FROM ab_sessions WHERE id = ${id}`,
        sql`DELETE FROM ab_log WHERE session = ${id}`,
        sql`DELETE FROM ab_contents WHERE session = ${id}`,
        sql`DELETE FROM ab_checkpoints WHERE session = ${id}`,
        sql`DELETE FROM ab_checkpoint_contents WHERE session = ${id}`,
        detachRuns(id),
        eraseSessionValues(row, id),
        ...eraseFiles(sql`session = ${id}`),
        ...(await eraseSessionMemories(driver, { ...row, sessionId: id })),
        ...noteDeletion(row.user, row),
      ]);
      return deleted === 1;
    },

    read: (id: string, range: LogRange = {}, pick = (event: StoredEvent) => event) =>
      readLog(driver, id, range, pick),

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

    async append(id, events, { release = false, title = "", folder, bookmark, audit = [] } = {}) {
      const claim = claims.heldOn(id);
      if (!claim) throw claimLost(id);
      const last = events.at(-1);
      const update = sql`
        UPDATE ab_sessions SET
          sequence = coalesce(${last?.sequence}, sequence),
          updated_at = coalesce(${last?.timestamp}, updated_at),
          title = coalesce(nullif(title, ''), ${title}),
          folder = coalesce(${folder}, folder),
          bookmark = coalesce(${bookmark && JSON.stringify(bookmark)}, bookmark),
          claim = ${release ? null : claim}
        WHERE id = ${id} AND claim = ${claim}`;
      const { json, steps } = separateContents(id, events);
      if (last) {
        steps.push(sql`
          INSERT INTO ab_log (session, sequence, events) SELECT ${id}, ${last.sequence}, ${json} FROM gate`);
      }
      const session = sql`SELECT owner, bundle, id FROM gate, ab_sessions WHERE id = ${id}`;
      const passed = await driver.gated(update, [...steps, ...accountFor(session, events, audit)]);
      if (release || !passed) claims.end(id, claim);
      if (!passed) throw claimLost(id);
    },

    async account(subject, events, audit) {
      const steps = accountFor(knownSession(subject), events, audit);
      // The model need not wait for the disk to hear that a turn has started. A kill cannot undo the write.
      const durable = !audit.every(({ kind }) => kind === "turn");
      if (steps.length > 0) await driver.together(steps, { durable });
    },

    async skip(id, sequence) {
      const rows = await driver.query(sql`
        UPDATE ab_sessions SET sequence = CASE WHEN sequence < ${sequence} THEN ${sequence} ELSE sequence END
        WHERE id = ${id} AND claim IS NULL AND sequence >= ${sequence - 1}
          AND NOT EXISTS (SELECT 1 FROM ab_log WHERE session = ${id} AND ab_log.sequence >= ${sequence})
        RETURNING id`);
      return rows.length > 0;
    },

    async abandon(id) {
      const claim = claims.heldOn(id);
      if (claim) await claims.abandon(id, claim);
    },
  };
}

const claimLost = (id: string): Failure =>
  new Failure("CLAIM_LOST", `session ${id} was deleted, or another process has taken it over`);
