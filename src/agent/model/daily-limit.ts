// Holds each user to a cost for the day, which all replicas add to in the store.
import type { Reservations } from "../../store/accounts/reservations.ts";
import type { UsageStore } from "../../store/accounts/types.ts";
import { pause, unlessAborted } from "../../system/waiting.ts";
import { Failure } from "../../wire/failure.ts";
import { dollars } from "../../wire/text.ts";

/** How long a call waits before it asks again whether other replicas' calls have ended. */
const POLL_MS = 100;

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
  /** The last write of this process's reservation, which the next one waits for. */
  reserved?: Promise<unknown>;
}

const sumOf = (holds: Iterable<Hold>): number => [...holds].reduce((sum, { mostUsd }) => sum + mostUsd, 0);

export class DailyLimit {
  readonly #accounts = new Map<string, Account>();

  constructor(
    readonly usd: number,
    private readonly usage: UsageStore,
    /** For a store that replicas share. */
    private readonly reservations?: Reservations,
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
      void Promise.allSettled([this.#reserve(user, account)]).then(() => {
        if (--account.calls === 0) this.#accounts.delete(user);
      });
    };
    account.calls++;
    const admitted = account.queue.then(() => this.#take(user, account, hold, signal));
    account.queue = admitted.catch(release);
    await admitted;
    return release;
  }

  async #take(user: string, account: Account, hold: Hold, signal: AbortSignal): Promise<void> {
    for (;;) {
      signal.throwIfAborted();
      // Holds are counted before the spending is read, so that a call which ends meanwhile counts at least once.
      const here = [...account.holds];
      // Each replica reserves before it looks, so of two that come at once, at least one sees the other.
      account.holds.add(hold);
      await this.#reserve(user, account);
      const elsewhere = (await this.reservations?.ofOthers(user)) ?? 0;
      if (sumOf(here) + elsewhere < (await this.check(user))) return;
      account.holds.delete(hold);
      await this.#reserve(user, account);
      if (elsewhere > 0) await pause(POLL_MS * (1 + Math.random()), signal);
      else await unlessAborted(Promise.race(here.map(({ released }) => released)), signal);
    }
  }

  #reserve(user: string, account: Account): Promise<unknown> | undefined {
    const { reservations } = this;
    const write = (): unknown => reservations?.set(user, sumOf(account.holds));
    account.reserved = reservations && Promise.allSettled([account.reserved]).then(write);
    return account.reserved;
  }
}
