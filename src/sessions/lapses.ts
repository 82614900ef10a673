// Tells whatever runs on a credential, such as a turn or a connection, when that is revoked or expires.
import type { TokenStore } from "../store/types.ts";
import type { Credential } from "../wire/users.ts";

const CHECK_MS = 1000;

interface Watch {
  credential: Credential;
  user?: string;
  listener(): void;
}

export class Lapses {
  readonly #watches = new Set<Watch>();
  #timer?: Timer;

  constructor(private readonly tokens: TokenStore) {}

  /** Calls `listener` once if the credential lapses. Gives the function that ends the watch. */
  watch(credential: Credential, listener: () => void, user?: string): () => void {
    const watch = { credential, listener, user };
    this.#watches.add(watch);
    this.#timer ??= setTimeout(() => this.#check(), CHECK_MS).unref();
    return () => void this.#watches.delete(watch);
  }

  /** What ran on `old` now runs on `renewed`. Without that, it never lapses. */
  renew(old: Credential, renewed: Credential = {}): void {
    for (const watch of this.#watches) if (watch.credential === old) watch.credential = renewed;
  }

  /** Ends what is watched in this user's name, whatever its credential: a JWT or a gateway's token outlasts an erasure. */
  dismiss(user: string): void {
    for (const watch of this.#watches)
      if (watch.user === user && this.#watches.delete(watch)) watch.listener();
  }

  /** Asks the store, because a token is revoked by another process. */
  async #check(): Promise<void> {
    const ids = new Set([...this.#watches].flatMap(({ credential }) => credential.tokenId ?? []));
    // While the store is down, nothing can be revoked either.
    const revoked = new Set(await this.tokens.revoked([...ids]).catch(() => []));
    for (const watch of this.#watches) {
      const { tokenId = "", expiresAt = Number.POSITIVE_INFINITY } = watch.credential;
      if (expiresAt > Date.now() && !revoked.has(tokenId)) continue;
      this.#watches.delete(watch);
      watch.listener();
    }
    this.#timer = this.#watches.size > 0 ? setTimeout(() => this.#check(), CHECK_MS).unref() : undefined;
  }
}
