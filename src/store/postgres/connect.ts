import { SQL } from "bun";
import { newId } from "../../system/ids.ts";
import { within } from "../../system/waiting.ts";
import { POOLED, summaryOf } from "./errors.ts";

type Options = SQL.PostgresOrMySQLOptions;

const ECHO_MS = 3000;

/** TLS can fail, and `pg_hba.conf` or a pooler can refuse a connection for having it or for lacking it. */
const REFUSAL = /^28000|TLS|SSL/;

/** Takes the first of `ways` that the server accepts. */
export async function connect(ways: Options[]): Promise<{ pool: SQL; options: Options }> {
  let refusal: unknown;
  for (const options of ways) {
    const pool = new SQL(options);
    try {
      await requireOwnSession(pool);
      return { pool, options };
    } catch (error) {
      await pool.close({ timeout: 0 });
      if (!REFUSAL.test(summaryOf(error))) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}

/**
 * A pooler in transaction mode takes `LISTEN` and advisory locks without complaint, and then lends the session that
 * has them to others. It shows in that a listener hears nothing.
 */
async function requireOwnSession(pool: SQL): Promise<void> {
  const channel = newId("ab_echo").toLowerCase();
  const echo = Promise.withResolvers<true>();
  const listening = await pool.listen(channel, () => echo.resolve(true));
  await pool.unsafe(`NOTIFY ${channel}`);
  if (!(await within(ECHO_MS, echo.promise))) {
    throw Object.assign(new Error("its connections do not keep their sessions"), { code: POOLED });
  }
  await listening.unlisten();
}
