import { join, resolve } from "node:path";
import type { OpenCredentials } from "../system/credentials.ts";
import { newToken } from "../system/ids.ts";
import { shared } from "../system/waiting.ts";
import { Failure } from "../wire/failure.ts";
import { auditRedactor, auditStore } from "./accounts/audit.ts";
import { usageStore } from "./accounts/usage.ts";
import { credentialStore } from "./credentials.ts";
import { deletionStore } from "./deletions.ts";
import type { Driver } from "./driver.ts";
import { fileStore } from "./files.ts";
import { memoryStore } from "./memories/memories.ts";
import { runStore } from "./runs/runs.ts";
import { migrate } from "./schema.ts";
import { createSealer, type KeySource } from "./sealing.ts";
import { checkpointStore } from "./sessions/checkpoints.ts";
import { Claims } from "./sessions/claims.ts";
import { sessionStore } from "./sessions/sessions.ts";
import { sourceStore } from "./sources.ts";
import { sql } from "./sql.ts";
import { IN_MEMORY, openSqlite } from "./sqlite/driver.ts";
import { tokenStore } from "./tokens.ts";
import type { Store } from "./types.ts";
import { userStore } from "./users/users.ts";
import { valueStore } from "./values.ts";

export interface StoreOptions {
  /** A postgres:// URL or a SQLite file. */
  url?: string;
  /** Holds the default SQLite file. */
  home: string;
  /** `AB_SECRET_KEY`. Without it, a SQLite store has a key of its own in `home`. */
  secretKey?: string;
  /** Values that the audit log must not hold. */
  secrets?: string[];
}

async function connect({ url, home }: StoreOptions): Promise<Driver> {
  if (!url) return openSqlite(join(home, "store.db"));
  if (/^postgres(ql)?:\/\//i.test(url)) return (await import("./postgres/driver.ts")).openPostgres(url);
  // Taken as a file name, a mistyped URL would give each replica an empty store of its own.
  if (/^[a-z][a-z\d+.-]+:|^:memory:$|\b(host|dbname)=/i.test(url)) {
    throw new Failure("USAGE", "the store must be a postgres:// URL or the path of a SQLite file", {
      hint: "For example: --store postgres://ab@localhost/ab, or --store ./ab.db",
    });
  }
  return openSqlite(resolve(url));
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const { secretKey, home, secrets } = options;
  const driver = await connect(options);
  // Replicas would each make a key of their own.
  return storeOn(
    driver,
    { secretKey, file: driver.bus ? undefined : home && join(home, "secret-key") },
    secrets,
  );
}

/** For a command that has no other use for the operator's store. It opens at first need, and stays open. */
export function credentialsIn(options: StoreOptions): OpenCredentials {
  let store: Store | undefined;
  const open = shared(() => openStore(options));
  return async () => {
    store ??= await open();
    return store.credentials;
  };
}

/** It touches no disk, and is gone once it is closed. */
export const openThrowawayStore = async (): Promise<Store> =>
  storeOn(await openSqlite(IN_MEMORY), { secretKey: newToken() });

async function storeOn(driver: Driver, keys: KeySource, secrets: string[] = []): Promise<Store> {
  try {
    await migrate(driver);
  } catch (error) {
    await driver.close();
    throw error;
  }
  const redact = auditRedactor(secrets);
  const claims = new Claims(driver);
  const sealer = createSealer(keys);
  const parts = {
    audit: auditStore(driver, redact),
    values: valueStore(driver),
    sealed: valueStore(driver, sealer),
    sealer,
  };
  return {
    location: driver.location,
    sessions: sessionStore(driver, claims, redact),
    checkpoints: checkpointStore(driver),
    memories: memoryStore(driver),
    tokens: tokenStore(driver),
    usage: usageStore(driver),
    runs: runStore(driver),
    sources: sourceStore(driver),
    ...parts,
    credentials: credentialStore(parts),
    files: fileStore(driver),
    users: userStore(driver),
    deletions: deletionStore(driver),
    presence: driver.presence,
    bus: driver.bus,
    async ping() {
      await driver.query(sql`SELECT version FROM ab_versions`);
      await driver.room?.check();
    },
    keepRoom: () => driver.room?.keep(),
    async freeRoom(work) {
      const recover = await driver.room?.borrow();
      try {
        await work();
      } finally {
        await recover?.();
      }
    },
    close() {
      claims.close();
      return driver.close();
    },
  };
}
