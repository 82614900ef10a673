// Small JSON values that belong to a user of a bundle, such as credentials and logins that are under way.

import type { Tenant } from "../wire/users.ts";
import type { Driver } from "./driver.ts";
import type { Sealer } from "./sealing.ts";
import { joinSql, type Sql, sql } from "./sql.ts";

export interface ValueKey extends Tenant {
  /** Keeps one feature's values apart from another's. */
  kind: string;
  name: string;
}

export interface Versioned<T> {
  value: T;
  /** Random and new with each write, so a value that was deleted and set again does not pass for the old one. */
  revision: number;
  expiresAt?: number;
}

/** The revision of a value that does not exist. */
export const ABSENT = 0;

/** A value that has expired does not exist for any method. */
export interface ValueStore {
  get<T>(key: ValueKey): Promise<Versioned<T> | undefined>;
  /** With `revision`, writes only if that is the stored one. Gives the new revision, or undefined if it did not write. */
  set(
    key: ValueKey,
    value: unknown,
    options?: { revision?: number; expiresAt?: number },
  ): Promise<number | undefined>;
  /** Of several callers, only one gets true. */
  delete(key: ValueKey, revision?: number): Promise<boolean>;
  /** In the order of their keys. It reads no value. */
  list(filter: Partial<ValueKey>): Promise<ValueKey[]>;
}

/** A user's values of this kind go with that session of theirs. */
export const sessionKind = (sessionId: string): string => `session:${sessionId}`;

export const eraseSessionValues = (tenant: Tenant, sessionId: string): Sql => sql`
  DELETE FROM ab_values WHERE owner = ${tenant.user} AND bundle = ${tenant.bundle} AND kind = ${sessionKind(sessionId)}`;

const SWEEP_MS = 10 * 60_000;
const COLUMNS = { user: sql`owner`, bundle: sql`bundle`, kind: sql`kind`, name: sql`name` };

function matching(filter: Partial<ValueKey>, revision?: number): Sql {
  const conditions = Object.entries(COLUMNS).flatMap(([field, column]) => {
    const value = filter[field as keyof ValueKey];
    return value === undefined ? [] : sql`${column} = ${value}`;
  });
  if (revision !== undefined) conditions.push(sql`revision = ${revision}`);
  return joinSql([...conditions, sql`(expires_at IS NULL OR expires_at > ${Date.now()})`], " AND ");
}

const newRevision = (): number => 1 + Math.floor(Math.random() * 2 ** 48);
const placeOf = ({ user, bundle, kind, name }: ValueKey): string[] => [user, bundle, kind, name];

/** With a sealer, each value is encrypted and can be read only from the row that it was written to. */
export function valueStore(driver: Driver, sealer?: Sealer): ValueStore {
  let sweptAt = 0;

  /** Whoever writes values that expire also clears away those that have. */
  async function sweep(): Promise<void> {
    if (Date.now() - sweptAt < SWEEP_MS) return;
    sweptAt = Date.now();
    await driver.query(sql`DELETE FROM ab_values WHERE expires_at <= ${sweptAt}`, { durable: false });
  }

  function write(key: ValueKey, text: string, next: number, revision?: number, expiresAt?: number): Sql {
    const update = sql`SET value = ${text}, revision = ${next}, expires_at = ${expiresAt}`;
    if (revision) return sql`UPDATE ab_values ${update} WHERE ${matching(key, revision)}`;
    const onlyExpired = revision === ABSENT ? sql`WHERE ab_values.expires_at <= ${Date.now()}` : sql``;
    return sql`
      INSERT INTO ab_values (owner, bundle, kind, name, value, revision, expires_at)
      VALUES (${key.user}, ${key.bundle}, ${key.kind}, ${key.name}, ${text}, ${next}, ${expiresAt})
      ON CONFLICT (owner, bundle, kind, name) DO UPDATE ${update} ${onlyExpired}`;
  }

  return {
    async get(key) {
      const [row] = await driver.query<{ value: string; revision: number; expires_at: number | null }>(
        sql`SELECT value, revision, expires_at FROM ab_values WHERE ${matching(key)}`,
      );
      if (!row) return undefined;
      const text = sealer ? await sealer.unseal(row.value, placeOf(key)) : row.value;
      return { value: JSON.parse(text), revision: row.revision, expiresAt: row.expires_at ?? undefined };
    },

    async set(key, value, { revision, expiresAt } = {}) {
      const json = JSON.stringify(value);
      const text = sealer ? await sealer.seal(json, placeOf(key)) : json;
      if (expiresAt !== undefined) await sweep();
      const next = newRevision();
      const rows = await driver.query(sql`${write(key, text, next, revision, expiresAt)} RETURNING revision`);
      return rows.length > 0 ? next : undefined;
    },

    async delete(key, revision) {
      const rows = await driver.query(
        sql`DELETE FROM ab_values WHERE ${matching(key, revision)} RETURNING revision`,
      );
      return rows.length > 0;
    },

    list: (filter) =>
      driver.query<ValueKey>(sql`
        SELECT owner AS "user", bundle, kind, name FROM ab_values WHERE ${matching(filter)}
        ORDER BY owner, bundle, kind, name`),
  };
}
