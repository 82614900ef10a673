// A process that runs turns holds an advisory lock on a connection of its own. PostgreSQL drops the lock with
// the connection, so a death shows at once, with no lease to wait out and no clocks to compare.
import { SQL } from "bun";
import type { Presence } from "../driver.ts";

const HEARTBEAT_MS = 1000;

/** A machine that vanishes closes nothing. With these, PostgreSQL notices within about 20 seconds. */
const KEEPALIVE = `SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
  SET tcp_user_timeout = 20000`;

export function advisoryLockPresence(
  options: SQL.PostgresOrMySQLOptions,
  pool: SQL,
): Presence & { withdraw(): Promise<void> } {
  const [random = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  const self = String(random >> 1n);
  let held: Promise<void> | undefined;
  let heartbeat: Timer | undefined;

  const connection = new SQL({
    ...options,
    max: 1,
    onclose() {
      held = undefined;
    },
  });

  // The lock is shared, so that taking it again never waits for a broken connection that still has it.
  async function take(): Promise<void> {
    try {
      // Not as start-up parameters, which a pooler would refuse.
      await connection.unsafe(`${KEEPALIVE}; SELECT pg_advisory_lock_shared(${self})`);
    } catch (error) {
      held = undefined;
      throw error;
    }
  }

  function keepHolding(): void {
    heartbeat = setTimeout(async () => {
      // While the database is away, callers learn of that from their own queries.
      await take().catch(() => {});
      if (heartbeat) keepHolding();
    }, HEARTBEAT_MS).unref();
  }

  return {
    self,
    announce() {
      if (!heartbeat) keepHolding();
      held ??= take();
      return held;
    },
    async isAlive(name) {
      const locks = await pool`
        SELECT 1 FROM pg_locks
        WHERE locktype = 'advisory' AND ((classid::bigint << 32) | objid::bigint)::text = ${name}`;
      return locks.length > 0;
    },
    withdraw() {
      clearTimeout(heartbeat);
      heartbeat = undefined;
      return connection.close({ timeout: 1 });
    },
  };
}
