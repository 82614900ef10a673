// What each replica's model calls under way may cost a user, so that replicas together keep to the daily limit.
import type { Store, ValueKey } from "../types.ts";

/** Longer than a model call. It clears away the row of a replica that died, or whose last write failed. */
const KEPT_MS = 60 * 60_000;

export interface Reservations {
  /** Replaces this process's amount. */
  set(user: string, usd: number): Promise<unknown>;
  /** The sum over the other processes that are alive. */
  ofOthers(user: string): Promise<number>;
}

export function reservations({ values, presence }: Pick<Store, "values" | "presence">): Reservations {
  const rowsOf = (user: string): Omit<ValueKey, "name"> => ({ user, bundle: "", kind: "reservation" });
  return {
    async set(user, usd) {
      const key = { ...rowsOf(user), name: presence.self };
      await presence.announce();
      return usd > 0 ? values.set(key, usd, { expiresAt: Date.now() + KEPT_MS }) : values.delete(key);
    },
    async ofOthers(user) {
      let sum = 0;
      for (const key of await values.list(rowsOf(user))) {
        if (key.name === presence.self || !(await presence.isAlive(key.name))) continue;
        sum += (await values.get<number>(key))?.value ?? 0;
      }
      return sum;
    },
  };
}
