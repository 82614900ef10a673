// A claim is `<process>/<number>` in a session's row. It counts for as long as that process is alive.
import type { Driver } from "../driver.ts";
import { sql } from "../sql.ts";
import type { StoredSession } from "../types.ts";

/** What a claim becomes when it is given up in mid-turn. */
const ABANDONED = "abandoned";
export const ABANDON_RETRY_MS = 250;

/** The claims that this process holds, and what anybody's claim is worth. */
export class Claims {
  readonly #driver: Driver;
  readonly #held = new Map<string, string>();
  /** Abandoned claims that the database has not yet heard of, with their sessions. */
  readonly #unwritten = new Map<string, string>();
  #retry: Timer | undefined;
  #count = 0;
  #closed = false;

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  heldOn(sessionId: string): string | undefined {
    return this.#held.get(sessionId);
  }

  /** Names a claim before it is written, so that a second attempt from this process fails at once. */
  begin(sessionId: string): string {
    const claim = `${this.#driver.presence.self}/${++this.#count}`;
    this.#held.set(sessionId, claim);
    return claim;
  }

  end(sessionId: string, claim: string): void {
    if (this.#held.get(sessionId) === claim) this.#held.delete(sessionId);
  }

  async stateOf(sessionId: string, claim: string | null): Promise<StoredSession["state"]> {
    if (claim === null) return "idle";
    if (claim === ABANDONED) return "abandoned";
    const { presence } = this.#driver;
    const [holder = ""] = claim.split("/");
    const counts =
      holder === presence.self ? this.heldOn(sessionId) === claim : await presence.isAlive(holder);
    return counts ? "running" : "abandoned";
  }

  /** Holds for this process at once, and for the others as soon as the database can be written. */
  async abandon(sessionId: string, claim: string): Promise<void> {
    this.end(sessionId, claim);
    this.#unwritten.set(claim, sessionId);
    if (!this.#retry) await this.#writeAbandoned([[claim, sessionId]]);
  }

  async #writeAbandoned(claims: Iterable<[string, string]>): Promise<void> {
    try {
      for (const [claim, sessionId] of claims) {
        await this.#driver.query(
          sql`UPDATE ab_sessions SET claim = ${ABANDONED} WHERE id = ${sessionId} AND claim = ${claim}`,
        );
        this.#unwritten.delete(claim);
      }
    } catch {
      if (this.#closed) return;
      this.#retry ??= setTimeout(() => {
        this.#retry = undefined;
        void this.#writeAbandoned(this.#unwritten);
      }, ABANDON_RETRY_MS).unref();
    }
  }

  close(): void {
    this.#closed = true;
  }
}
