// The queue and the record of triggered runs, and how far each schedule has got.
import { newId } from "../../system/ids.ts";
import { type Run, triggerOf, triggerUser } from "../../wire/serving/runs.ts";
import type { Driver } from "../driver.ts";
import { joinSql, limitTo, type Sql, sql } from "../sql.ts";
import type { NewRun, OpenRun, RunStore, TakenRun } from "./types.ts";

const COLUMNS = sql`id, bundle, owner, status, created_at AS "createdAt", ended_at AS "endedAt",
  cost_usd AS "costUsd", error, undelivered`;
const OPEN_COLUMNS = sql`${COLUMNS}, session AS "sessionId", key, lane, holder, deaths, starts_after AS "startsAfter", asked`;

/** A run outlasts its session, so that its delivery is still known when it comes again. It keeps no content. */
export const detachRuns = (sessionId: string): Sql => sql`
  UPDATE ab_runs SET session = NULL, prompt = NULL, error = NULL, ended_at = coalesce(ended_at, ${Date.now()}),
    status = CASE WHEN ended_at IS NULL THEN 'interrupted' ELSE status END
  WHERE session = ${sessionId}`;

const ofTrigger = ({ bundle, trigger }: Pick<Run, "bundle" | "trigger">): Sql =>
  sql`bundle = ${bundle} AND owner = ${triggerUser(trigger)}`;

export function runStore(driver: Driver): RunStore {
  const { presence, dialect } = driver;

  async function read<Found extends Run>(statement: Sql): Promise<Found[]> {
    const rows = await driver.query<{ owner: string }>(statement);
    return rows.map(({ owner, ...row }) => {
      const fields = Object.entries(row).filter(([, value]) => value !== null);
      return { ...Object.fromEntries(fields), trigger: triggerOf(owner) } as Found;
    });
  }

  function insert({ bundle, trigger, key, lane, prompt }: NewRun, where: Sql, holder?: string): Sql {
    const id = newId("run");
    return sql`
      INSERT INTO ab_runs (id, bundle, owner, key, lane, prompt, status, holder, created_at)
      SELECT ${id}, ${bundle}, ${triggerUser(trigger)}, ${key}, ${lane ?? id}, ${prompt}, 'queued', ${holder}, ${dialect.now}
      ${where} ON CONFLICT (bundle, owner, key) DO NOTHING`;
  }

  async function update(id: string, changes: Sql): Promise<void> {
    await driver.query(
      sql`UPDATE ab_runs SET ${changes} WHERE id = ${id} AND holder = ${presence.self} AND ended_at IS NULL`,
    );
  }

  return {
    async add(run, { maxOpen, isHeld }) {
      if (isHeld) await presence.announce();
      const hasRoom = sql`WHERE (SELECT count(*) FROM ab_runs WHERE ${ofTrigger(run)} AND ended_at IS NULL) < ${maxOpen}`;
      const holder = isHeld ? presence.self : undefined;
      const [added] = await driver.query<{ id: string }>(sql`${insert(run, hasRoom, holder)} RETURNING id`);
      if (added) return { id: added.id, isNew: true };
      const [earlier] = await driver.query<{ id: string }>(
        sql`SELECT id FROM ab_runs WHERE ${ofTrigger(run)} AND key = ${run.key}`,
      );
      return earlier && { id: earlier.id, isNew: false };
    },

    async ready(bundle) {
      // Rows can be committed out of order, so one that has started holds up an earlier one too.
      const heads = await read<OpenRun>(sql`
        SELECT ${OPEN_COLUMNS} FROM ab_runs WHERE serial IN (
          SELECT coalesce(min(serial) FILTER (WHERE status <> 'queued'), min(serial)) FROM ab_runs
          WHERE bundle = ${bundle} AND ended_at IS NULL GROUP BY owner, lane)
        ORDER BY serial`);
      const others = new Set<string | undefined>();
      for (const holder of new Set(heads.flatMap(({ holder }) => holder ?? []))) {
        if (holder !== presence.self && (await presence.isAlive(holder))) others.add(holder);
      }
      return heads.filter(({ holder }) => !others.has(holder));
    },

    async lastSession(run) {
      const [row] = await driver.query<{ session: string }>(sql`
        SELECT session FROM ab_runs WHERE ${ofTrigger(run)} AND lane = ${run.lane} AND session IS NOT NULL
        ORDER BY serial DESC LIMIT 1`);
      return row?.session;
    },

    async take({ id, holder }, { sessionId, startsAfter }) {
      await presence.announce();
      const [taken] = await read<TakenRun>(sql`
        UPDATE ab_runs SET
          holder = ${presence.self},
          deaths = deaths + ${holder && holder !== presence.self ? 1 : 0},
          status = CASE WHEN status = 'queued' THEN 'running' ELSE status END,
          starts_after = CASE WHEN session IS NULL THEN ${startsAfter} ELSE starts_after END,
          session = coalesce(session, ${sessionId})
        WHERE id = ${id} AND ended_at IS NULL AND holder IS NOT DISTINCT FROM ${holder}
        RETURNING ${OPEN_COLUMNS}, prompt`);
      return taken;
    },

    note: (id, status, asked) => update(id, sql`status = ${status}, asked = coalesce(${asked}, asked)`),

    release: (id) => update(id, sql`holder = NULL`),

    end: (id, { status, costUsd, error, undelivered }) =>
      update(
        id,
        sql`status = ${status}, cost_usd = ${costUsd}, error = ${error}, undelivered = ${undelivered},
          prompt = NULL, ended_at = ${dialect.now}`,
      ),

    async list({ id, bundle, trigger }, limit) {
      const conditions = [sql`TRUE`];
      if (id !== undefined) conditions.push(sql`id = ${id}`);
      if (bundle !== undefined) conditions.push(sql`bundle = ${bundle}`);
      if (trigger !== undefined) conditions.push(sql`owner = ${triggerUser(trigger)}`);
      const matching = sql`SELECT ${COLUMNS}, session AS "sessionId" FROM ab_runs WHERE ${joinSql(conditions, " AND ")}`;
      const waiting = await read(
        sql`${matching} AND ended_at IS NULL AND status = 'waiting' ORDER BY serial DESC ${limitTo(limit)}`,
      );
      const recent = await read(sql`${matching} ORDER BY created_at DESC, serial DESC ${limitTo(limit)}`);
      const rest = recent.filter((run) => !waiting.some((each) => each.id === run.id));
      return [...waiting, ...rest].slice(0, limit);
    },

    before: (bundle, time, limit) =>
      read(sql`
        SELECT ${COLUMNS}, CASE WHEN NOT EXISTS (
          SELECT 1 FROM ab_runs WHERE session = run.session AND serial > run.serial) THEN session END AS "sessionId"
        FROM ab_runs AS run WHERE bundle = ${bundle} AND created_at < ${time}
        ORDER BY created_at, serial ${limitTo(limit)}`),

    async delete(id) {
      await driver.query(sql`DELETE FROM ab_runs WHERE id = ${id}`, { durable: false });
    },

    async hasAny(bundle) {
      const rows = await driver.query(sql`
        SELECT 1 FROM ab_schedules WHERE bundle = ${bundle}
        UNION ALL SELECT 1 FROM ab_runs WHERE bundle = ${bundle} LIMIT 1`);
      return rows.length > 0;
    },

    async setSchedules(bundle, rules) {
      const kept = dialect.list([...rules.keys()]);
      const upserts = [...rules].map(
        ([name, rule]) => sql`
          INSERT INTO ab_schedules (bundle, name, rule, decided) VALUES (${bundle}, ${name}, ${rule}, ${dialect.now})
          ON CONFLICT (bundle, name) DO UPDATE SET rule = excluded.rule, decided = excluded.decided
          WHERE ab_schedules.rule <> excluded.rule`,
      );
      await driver.transaction([
        sql`DELETE FROM ab_schedules WHERE bundle = ${bundle} AND name NOT IN (SELECT value FROM ${kept})`,
        ...upserts,
      ]);
    },

    async clock(bundle) {
      const rows = await driver.query<{ name: string; time: number }>(sql`
        SELECT name, decided AS time FROM ab_schedules WHERE bundle = ${bundle} UNION ALL SELECT '', ${dialect.now}`);
      const decided = new Map(rows.map(({ name, time }) => [name, time]));
      const now = decided.get("") as number;
      decided.delete("");
      return { now, decided };
    },

    tick: (run, { due, now }) =>
      driver.gated(
        sql`UPDATE ab_schedules SET decided = ${now} WHERE bundle = ${run.bundle} AND name = ${run.trigger} AND decided < ${due}`,
        [
          insert(
            run,
            sql`FROM gate WHERE NOT EXISTS (
              SELECT 1 FROM ab_runs WHERE ${ofTrigger(run)} AND ended_at IS NULL AND status = 'queued')`,
          ),
        ],
      ),
  };
}
