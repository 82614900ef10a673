// A row for each model call, for sums over many sessions. It holds no content, and outlives its session.
import type { StoredEvent } from "../../wire/events.ts";
import { type Sql, sql } from "../sql.ts";

/** `session` is a query that gives the `owner`, `bundle` and `id` of the session that the events are of. */
export function insertCalls(session: Sql, events: StoredEvent[]): Sql[] {
  return events
    .filter((event) => event.type === "model.called")
    .map(
      ({ timestamp, bundleVersion, model, purpose, outcome, usage }) => sql`
        INSERT INTO ab_calls (ended_at, owner, bundle, bundle_version, session, model, purpose, outcome,
          input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd)
        SELECT ${timestamp}, owner, bundle, ${bundleVersion}, id, ${model}, ${purpose}, ${outcome},
          ${usage.inputTokens}, ${usage.outputTokens}, ${usage.cacheReadTokens},
          ${usage.cacheWriteTokens}, ${usage.costUsd}
        FROM (${session}) AS session`,
    );
}
