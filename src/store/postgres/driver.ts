import { SQL } from "bun";
import { describeError, Failure } from "../../wire/failure.ts";
import { type Dialect, type Driver, storeError } from "../driver.ts";
import { type Sql, sql, unescapeRows } from "../sql.ts";
import { NotifyBus } from "./bus.ts";
import { advisoryLockPresence } from "./presence.ts";

const CHANNEL = "ab_bus";
const DEADLINE_S = 20;
const OPTIONS = {
  max: 10,
  connectionTimeout: 5,
  bigint: true,
  // The planner overrates a search, and compiling it takes many times as long as running it.
  connection: { application_name: "ab", jit: "off" },
};

const DIALECT: Dialect = {
  serial: sql`bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY`,
  keyOnly: sql``,
  findTable: (name) =>
    sql`SELECT 1 FROM pg_tables WHERE tablename = ${name} AND schemaname = current_schema()`,
  list: (values) => sql`json_array_elements_text(${JSON.stringify(values)}::text::json) AS list (value)`,
  joined: (column) => sql`string_agg(${column}::text, ',')`,
};

/** By the start of the SQLSTATE. */
const HINTS: [state: RegExp, hint: string][] = [
  [/^28/, "Check the user and password in the URL."],
  [/^3D/, "Create the database first, for example with `createdb`."],
  [/^42501/, "The user needs the right to create and change tables in this database."],
  [/^53100/, "The database's disk is full. What was stored before is intact."],
  [/^(08|57|$)/, "Check that PostgreSQL is running and can be reached."],
];

/** The URL without its password and options. */
function locationOf(url: string): string {
  const parsed = URL.parse(url);
  // An `@` further on means that a character of the password ended the host.
  if (parsed && !`${parsed.pathname}${parsed.hash}`.includes("@") && !/^[^=]*@/.test(parsed.search)) {
    return `postgres://${parsed.username && `${parsed.username}@`}${parsed.host}${parsed.pathname}`;
  }
  throw new Failure("USAGE", "the store's postgres:// URL is malformed", {
    hint: "Write postgres://user:password@host:port/database, with / # ? in the password as %2F %23 %3F.",
  });
}

function send(client: SQL, { text, values }: Sql): SQL.Query<Record<string, unknown>[]> {
  let count = 0;
  return client.unsafe(
    text.replaceAll("?", () => `$${++count}`),
    values,
  );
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
  const location = locationOf(url);

  async function attempt<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      return await withinDeadline(work());
    } catch (error) {
      const state = error instanceof SQL.PostgresError ? String(error.errno ?? "") : "";
      throw storeError(location, describeError(error), HINTS.find(([start]) => start.test(state))?.[1]);
    }
  }

  const pool = await attempt(() => new SQL(url, OPTIONS));
  const presence = advisoryLockPresence(url, OPTIONS, pool);
  const bus = new NotifyBus(presence.self, async (payloads) => {
    await attempt(() => send(pool, sql`SELECT pg_notify(${CHANNEL}, value) FROM ${DIALECT.list(payloads)}`));
  });

  async function close(): Promise<void> {
    await bus.close();
    await Promise.all([presence.withdraw(), pool.close({ timeout: 1 })]);
  }

  try {
    await attempt(() => pool.listen(CHANNEL, (payload) => bus.receive(payload)));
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
    query: (statement) =>
      attempt(async () => unescapeRows(Array.from(await send(pool, statement), withNumbers))),
    transaction: (steps) =>
      attempt(async () => {
        const results = await pool.begin((client) => steps.map((step) => send(client, step)));
        return results.map((result) => result.count);
      }),
    gated: (gate, step) =>
      attempt(async () => {
        const rows = await send(pool, sql`WITH gate AS (${gate} RETURNING 1), step AS (${step}) TABLE gate`);
        return rows.length > 0;
      }),
    close,
  };
}
