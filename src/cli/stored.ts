// What the commands that look after stored data share.

import { credentialsIn, openStore, type StoreOptions } from "../store/open.ts";
import type { Store, StoredSession, Tenant } from "../store/types.ts";
import type { OpenCredentials } from "../system/credentials.ts";
import { abHome } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";
import type { Flags } from "./flags.ts";
import { tell } from "./output.ts";
import { operatorEnvironment, STORE_FLAGS, settingSource } from "./settings/settings.ts";

export const STORED_FLAGS = {
  ...STORE_FLAGS,
  json: { type: "boolean", description: "Print the result as JSON" },
} as const satisfies Flags;

export const LIMIT_FLAG = {
  limit: { type: "number", default: 100, description: "Show this many at most" },
} as const satisfies Flags;

export async function withStore<T>(url: string | undefined, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await openStore({ url, home: abHome(process.env), secretKey: process.env.AB_SECRET_KEY });
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

export interface StoreValues {
  store?: string;
  "env-file"?: string;
}

/** Without `--store`, the setting holds. */
export function operatorStore(flags: StoreValues): StoreOptions {
  const env = operatorEnvironment(flags["env-file"]);
  const url =
    flags.store ??
    (settingSource(flags["env-file"])("store", STORE_FLAGS.store)?.value as string | undefined);
  return { url, home: abHome(env), secretKey: env.AB_SECRET_KEY };
}

/** For a command whose own data is elsewhere, or that has none. */
export const operatorCredentials = (flags: StoreValues): OpenCredentials =>
  credentialsIn(operatorStore(flags));

/** Only a session that matches the filter exists. */
export async function requireSession(
  store: Store,
  id: string,
  filter: Partial<Tenant>,
): Promise<StoredSession> {
  const session = await store.sessions.get(id);
  const { user = session?.user, bundle = session?.bundle } = filter;
  if (session && session.user === user && session.bundle === bundle) return session;
  throw new Failure(
    "SESSION_NOT_FOUND",
    `there is no session "${id}"${session ? " of that user and bundle" : ""}`,
    {
      hint: "`ab sessions list --all` shows the sessions.",
    },
  );
}

/** Asks for one more than `limit`, so that it can say when there are more. */
export async function firstOf<T>(limit: number, read: (count: number) => Promise<T[]>): Promise<T[]> {
  const items = await read(Math.min(limit + 1, Number.MAX_SAFE_INTEGER));
  if (items.length > limit) tell(`Showing the first ${limit}. --limit shows more.`);
  return items.slice(0, limit);
}

export const formatTime = (time: number): string => `${new Date(time).toISOString().slice(0, 16)}Z`;
