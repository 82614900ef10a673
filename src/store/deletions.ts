// What has been deleted, in order. Servers follow it, so that each clears its own processes and disk, also after being down.
import type { Driver } from "./driver.ts";
import { limitTo, type Sql, sql } from "./sql.ts";

const PAGE_ROWS = 1000;

export interface Deletion {
  serial: number;
  time: number;
  user: string;
  /** Both are null if all of the user's data goes. */
  bundle: string | null;
  sessionId: string | null;
}

export interface Server {
  /** The serial of the last deletion that it has dealt with. */
  confirmed: number;
  /** The folder of its workspaces. */
  workspaces: string;
  /** The machine that has that folder. Null for one named with `--workspaces`, which replicas are to share. */
  host: string | null;
}

export interface DeletionStore {
  /** Has the servers stop the user, and clear their disks. */
  announce(user: string): Promise<void>;
  /** The serial of the last one, or 0. */
  last(): Promise<number>;
  /** A page of those from this serial on. */
  from(serial: number): Promise<Deletion[]>;
  /** Says that this process is a server, and how far it has got. */
  confirm(server: Server): Promise<void>;
  /** Those that are running. It forgets the others. */
  servers(): Promise<Server[]>;
}

export function noteDeletion(user: string, session?: { bundle: string; id: string }): Sql[] {
  return [
    // This lock makes rows appear in the order of their serials, so a reader passes over none.
    sql`UPDATE ab_versions SET version = version WHERE version = 1`,
    sql`INSERT INTO ab_deletions (deleted_at, owner, bundle, session)
      VALUES (${Date.now()}, ${user}, ${session?.bundle}, ${session?.id})`,
  ];
}

export function deletionStore(driver: Driver): DeletionStore {
  const { presence } = driver;
  return {
    announce: async (user) => void (await driver.transaction(noteDeletion(user))),

    async last() {
      const [row] = await driver.query<{ last: number | null }>(
        sql`SELECT max(serial) AS last FROM ab_deletions`,
      );
      return row?.last ?? 0;
    },

    from: (serial) =>
      driver.query(sql`
        SELECT serial, deleted_at AS time, owner AS "user", bundle, session AS "sessionId" FROM ab_deletions
        WHERE serial >= ${serial} ORDER BY serial ${limitTo(PAGE_ROWS)}`),

    async confirm({ confirmed, workspaces, host }) {
      await presence.announce();
      const upsert = sql`
        INSERT INTO ab_servers (name, confirmed, workspaces, host)
        VALUES (${presence.self}, ${confirmed}, ${workspaces}, ${host})
        ON CONFLICT (name) DO UPDATE SET confirmed = excluded.confirmed`;
      await driver.query(upsert, { durable: false });
    },

    async servers() {
      const rows = await driver.query<Server & { name: string }>(sql`SELECT * FROM ab_servers`);
      const running: Server[] = [];
      for (const { name, ...server } of rows) {
        if (name === presence.self || (await presence.isAlive(name))) running.push(server);
        else await driver.query(sql`DELETE FROM ab_servers WHERE name = ${name}`, { durable: false });
      }
      return running;
    },
  };
}
