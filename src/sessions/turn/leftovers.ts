// What a session's commands leave in the background ends with the token of its last turn.
import type { Turn } from "./turn.ts";

const CHECK_MS = 60_000;

export class Leftovers {
  /** By session, the function that ends its watch. */
  readonly #watches = new Map<string, () => void>();

  constructor(private readonly warn: (error: unknown) => void) {}

  /** A JWT does not count: it is replaced every few minutes, by a user who is still there. */
  follow({ setup: { agent, owner, workspace, credential, lapses }, ended }: Turn): void {
    const { sessionId } = owner;
    this.#watches.get(sessionId)?.();
    if (!credential?.tokenId) return;
    const unwatch = lapses.watch(
      credential,
      () => void ended.then(() => agent.leave(sessionId)).catch(this.warn),
    );
    const end = (): void => {
      unwatch();
      this.#watches.delete(sessionId);
    };
    const check = (): void => {
      if (this.#watches.get(sessionId) !== end) return;
      if (workspace.hasSandbox()) setTimeout(check, CHECK_MS).unref();
      else end();
    };
    this.#watches.set(sessionId, end);
    void ended.then(check);
  }
}
