// Holds each user to a cost for the day, which all replicas add to in the store.
import type { UsageStore } from "../../store/accounts/types.ts";
import { unlessAborted } from "../../system/waiting.ts";
import { Failure } from "../../wire/failure.ts";
import { dollars } from "../../wire/text.ts";

/** A model call whose cost is not in the store yet. */
interface Hold {
  mostUsd: number;
  released: Promise<void>;
}

interface Account {
  holds: Set<Hold>;
  /** Calls are admitted one at a time, so that no hold begins while the store is being read. */
  queue: Promise<unknown>;
  /** How many calls wait or hold. */
  calls: number;
}

export class DailyLimit {
  readonly #accounts = new Map<string, Account>();

  constructor(
    readonly usd: number,
    private readonly usage: UsageStore,
  ) {}

  /** Gives what the user has left today, and throws if that is nothing. */
  async check(user: string): Promise<number> {
    const spent = await this.usage.spent(user, Date.now());
    if (spent < this.usd) return this.usd - spent;
    const reached = `You have reached your daily limit of ${dollars(this.usd)}, having spent ${dollars(spent)}.`;
    throw new Failure("DAILY_LIMIT", `${reached} It starts anew at 00:00 UTC.`);
  }

  /**
   * Admits a call that may cost up to `mostUsd`. While the user's calls under way could use up all that is left,
   * it waits for them, so that many at once pass the limit by no more than one. Call what it gives once the call's
   * cost is stored.
   */
  async admit(user: string, mostUsd: number, signal: AbortSignal): Promise<() => void> {
    const fresh: Account = { holds: new Set(), queue: Promise.resolve(), calls: 0 };
    const account = this.#accounts.getOrInsert(user, fresh);
    const { promise: released, resolve } = Promise.withResolvers<void>();
    const hold = { mostUsd, released };
    const release = (): void => {
      account.holds.delete(hold);
      resolve();
      if (--account.calls === 0) this.#accounts.delete(user);
    };
    account.calls++;
    const admitted = account.queue.then(async () => {
      await this.#waitForRoom(user, account.holds, signal);
      account.holds.add(hold);
    });
    account.queue = admitted.catch(release);
    await admitted;
    return release;
  }

  async #waitForRoom(user: string, holds: Set<Hold>, signal: AbortSignal): Promise<void> {
    for (;;) {
      signal.throwIfAborted();
      // Taken before the read, so that a call which ends meanwhile counts at least once.
      const underWay = [...holds];
      const left = await this.check(user);
      if (underWay.reduce((sum, { mostUsd }) => sum + mostUsd, 0) < left) return;
      await unlessAborted(Promise.race(underWay.map(({ released }) => released)), signal);
    }
  }
}
