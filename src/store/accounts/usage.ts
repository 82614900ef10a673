// What the model calls add up to.
import type { Driver } from "../driver.ts";
import { Sql, sql } from "../sql.ts";
import { DAY_MS, dayOf } from "./calls.ts";
import type { AccountFilter, Grouping, UsageStore, UsageTotal } from "./types.ts";

const GROUPS: Record<Grouping, string> = { user: "owner", bundle: "bundle", model: "model", day: "day" };

/** Whole days come from their sums, and only a day that `since` cuts from its calls. */
function rowsFor({ user, since = 0 }: AccountFilter): Sql {
  const firstWholeDay = Math.ceil(since / DAY_MS);
  const own = user === undefined ? sql`` : sql`AND owner = ${user}`;
  const tokens = sql`input_tokens, output_tokens, cache_read_tokens, cache_write_tokens`;
  const days = sql`
    SELECT owner, bundle, model, day, calls, unpriced_calls, ${tokens}, cost_usd
    FROM ab_usage WHERE day >= ${firstWholeDay} ${own}`;
  if (since % DAY_MS === 0) return days;
  return sql`${days} UNION ALL
    SELECT owner, bundle, model, ${dayOf(since)}, 1,
      CASE WHEN cost_usd IS NULL AND input_tokens > 0 THEN 1 ELSE 0 END, ${tokens}, coalesce(cost_usd, 0)
    FROM ab_calls WHERE ended_at >= ${since} AND ended_at < ${firstWholeDay * DAY_MS} ${own}`;
}

const total = (column: string): Sql => new Sql(`CAST(sum(${column}) AS bigint)`);

export function usageStore(driver: Driver): UsageStore {
  return {
    async totals(by, filter) {
      const column = new Sql(GROUPS[by]);
      const rows = await driver.query<Required<UsageTotal>>(sql`
        SELECT ${column} AS key, ${total("calls")} AS calls, ${total("unpriced_calls")} AS "unpricedCalls",
          ${total("input_tokens")} AS "inputTokens", ${total("output_tokens")} AS "outputTokens",
          ${total("cache_read_tokens")} AS "cacheReadTokens",
          ${total("cache_write_tokens")} AS "cacheWriteTokens", sum(cost_usd) AS "costUsd"
        FROM (${rowsFor(filter)}) AS counted GROUP BY ${column} ORDER BY ${column}`);
      return rows.map((row) => ({
        ...row,
        key: by === "day" ? new Date(Number(row.key) * DAY_MS).toISOString().slice(0, 10) : row.key,
        costUsd: row.unpricedCalls > 0 && row.costUsd === 0 ? undefined : row.costUsd,
      }));
    },

    async spent(user, time) {
      const [row] = await driver.query<{ spent: number | null }>(
        sql`SELECT sum(charged_usd) AS spent FROM ab_usage WHERE owner = ${user} AND day = ${dayOf(time)}`,
      );
      return row?.spent ?? 0;
    },
  };
}
