import type { SQL } from "bun";
import { describeError } from "../../wire/failure.ts";
import { type Dialect, type Driver, storeError } from "../driver.ts";
import { joinSql, Sql, sql, unescapeRows } from "../sql.ts";
import { NotifyBus } from "./bus.ts";
import { connect } from "./connect.ts";
import { codeOf, DISK_FULL, hintFor } from "./errors.ts";
import { advisoryLockPresence } from "./presence.ts";
import { tableRoom } from "./room.ts";
import { readUrl } from "./url.ts";

const CHANNEL = "ab_bus";
const DEADLINE_S = 20;

const DIALECT: Dialect = {
  serial: sql`bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY`,
  bytes: sql`bytea`,
  keyOnly: sql``,
  now: sql`floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint`,
  findTable: (name) =>
    sql`SELECT 1 FROM pg_tables WHERE tablename = ${name} AND schemaname = current_schema()`,
  list: (values) => sql`json_array_elements_text(${JSON.stringify(values)}::text::json) AS list (value)`,
  joined: (column) => sql`string_agg(${column}::text, ',')`,
};

function send(client: SQL, { text, values }: Sql): SQL.Query<Record<string, unknown>[]> {
  let count = 0;
  return client.unsafe(
    text.replaceAll("?", () => `$${++count}`),
    values,
  );
}

/** One statement that runs them all, and gives the rows of `gate`. */
function withSteps(gate: Sql, steps: Sql[]): Sql {
  const named = steps.map((step, index) => sql`, ${new Sql(`step${index}`)} AS (${step})`);
  return sql`WITH gate AS (${gate}) ${joinSql(named, "")} TABLE gate`;
}

/** Every stored integer fits a number. */
function withNumbers(row: Record<string, unknown>): Record<string, unknown> {
  for (const column in row) if (typeof row[column] === "bigint") row[column] = Number(row[column]);
  return row;
}

/** A database that has frozen or vanished sends no error, and the client would wait for ever. */
async function withinDeadline<T>(work: T | Promise<T>): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(new Error(`no answer in ${DEADLINE_S} seconds`)), DEADLINE_S * 1000);
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

export async function openPostgres(url: string): Promise<Driver> {
  const { location, ways } = readUrl(url, process.env);
  let onFull: (() => void) | undefined;

  async function explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (codeOf(error) === DISK_FULL) onFull?.();
      throw storeError(location, describeError(error), hintFor(error));
    }
  }
  const attempt = <T>(work: () => Promise<T>): Promise<T> => explained(() => withinDeadline(work()));

  const { pool, options } = await attempt(() => connect(ways));
  const presence = advisoryLockPresence(options, pool);
  const room = tableRoom(pool);
  onFull = room.noteFull;
  const bus = new NotifyBus(presence.self, async (payloads) => {
    await attempt(() => send(pool, sql`SELECT pg_notify(${CHANNEL}, value) FROM ${DIALECT.list(payloads)}`));
  });

  async function close(): Promise<void> {
    await bus.close();
    await Promise.all([presence.withdraw(), pool.close({ timeout: 1 })]);
  }

  try {
    await attempt(() =>
      pool.listen(
        CHANNEL,
        (payload) => bus.receive(payload),
        () => bus.noteGap(),
      ),
    );
  } catch (error) {
    await close();
    throw error;
  }

  return {
    location,
    dialect: DIALECT,
    bus,
    presence: {
      self: presence.self,
      announce: () => attempt(presence.announce),
      isAlive: (name) => attempt(() => presence.isAlive(name)),
    },
    room: {
      keep: room.keep,
      check: () => attempt(room.check),
      async borrow() {
        const recover = await attempt(room.borrow);
        // A vacuum takes as long as the tables are large.
        return recover && (() => explained(recover));
      },
    },
    query: (statement) =>
      attempt(async () => unescapeRows(Array.from(await send(pool, statement), withNumbers))),
    transaction: (steps) =>
      attempt(async () => {
        const results = await pool.begin((client) => steps.map((step) => send(client, step)));
        return results.map((result) => result.count);
      }),
    together: (steps) => attempt(() => send(pool, withSteps(sql`SELECT 1`, steps))),
    gated: (gate, steps) =>
      attempt(async () => (await send(pool, withSteps(sql`${gate} RETURNING 1`, steps))).length > 0),
    close,
  };
}
