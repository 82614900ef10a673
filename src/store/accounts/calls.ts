// A row for each model call, and their sums by day. These hold no content, and outlive their sessions.
import type { ModelCall, Stamp, StoredEvent } from "../../wire/events.ts";
import { ANONYMOUS, OPERATOR } from "../../wire/users.ts";
import { Sql, sql } from "../sql.ts";

type Call = ModelCall & Stamp;

export const DAY_MS = 86_400_000;

/** Days are UTC's, counted from 1970. */
export const dayOf = (time: number): number => Math.floor(time / DAY_MS);

/** A row is locked until its commit, so the names that a crowd shares spread their sums over this many. */
const LANES = 32;

/** The columns of `ab_usage` that add up, with what one call adds to each. */
const SUMS: Record<string, (call: Call) => number> = {
  calls: () => 1,
  unpriced_calls: ({ usage }) => Number(usage.costUsd === undefined && usage.inputTokens > 0),
  input_tokens: ({ usage }) => usage.inputTokens,
  output_tokens: ({ usage }) => usage.outputTokens,
  cache_read_tokens: ({ usage }) => usage.cacheReadTokens,
  cache_write_tokens: ({ usage }) => usage.cacheWriteTokens,
  cost_usd: ({ usage }) => usage.costUsd ?? 0,
  charged_usd: ({ usage, estimate = usage }) => estimate.costUsd ?? 0,
};
const NAMES = Object.keys(SUMS);
const COLUMNS = new Sql(NAMES.join(", "));
const PLACES = NAMES.map(() => "?").join(", ");
const ADDITIONS = new Sql(NAMES.map((name) => `${name} = ab_usage.${name} + excluded.${name}`).join(", "));

const insertCall = (
  session: Sql,
  { timestamp, bundleVersion, model, purpose, outcome, usage }: Call,
): Sql => sql`
  INSERT INTO ab_calls (ended_at, owner, bundle, bundle_version, session, model, purpose, outcome,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd)
  SELECT ${timestamp}, owner, bundle, ${bundleVersion}, id, ${model}, ${purpose}, ${outcome},
    ${usage.inputTokens}, ${usage.outputTokens}, ${usage.cacheReadTokens},
    ${usage.cacheWriteTokens}, ${usage.costUsd}
  FROM (${session}) AS session`;

/** The calls are of one day and model. */
function addToDay(session: Sql, calls: Call[]): Sql {
  const { timestamp, model } = calls[0] as Call;
  const sums = Object.values(SUMS).map((share) => calls.reduce((sum, call) => sum + share(call), 0));
  return sql`
    INSERT INTO ab_usage (owner, day, bundle, model, lane, ${COLUMNS})
    SELECT owner, ${dayOf(timestamp)}, bundle, ${model},
      CASE WHEN owner IN (${OPERATOR}, ${ANONYMOUS}) THEN ${timestamp % LANES} ELSE 0 END,
      ${new Sql(PLACES, sums)}
    FROM (${session}) AS session WHERE TRUE
    ON CONFLICT (owner, day, bundle, model, lane) DO UPDATE SET ${ADDITIONS}`;
}

/** `session` is a query that gives the `owner`, `bundle` and `id` of the session that the events are of. */
export function insertCalls(session: Sql, events: StoredEvent[]): Sql[] {
  const calls = events.filter((event) => event.type === "model.called");
  if (calls.length === 0) return [];
  // PostgreSQL lets one statement change a row only once, and writers that lock in one order cannot deadlock.
  const groups = Map.groupBy(calls, ({ timestamp, model }) => `${dayOf(timestamp)} ${model}`);
  const inOrder = [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
  return [
    ...calls.map((call) => insertCall(session, call)),
    ...inOrder.map(([, group]) => addToDay(session, group)),
  ];
}
