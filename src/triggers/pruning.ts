import type { Sessions } from "../sessions/sessions.ts";
import { isFailure } from "../wire/failure.ts";
import { triggerUser } from "../wire/serving/runs.ts";

/** How long a run is kept. */
export const KEPT_MS = 30 * 24 * 60 * 60_000;
const PAGE = 100;

/** Deletes a bundle's old runs, each with its session unless a later run shares that. */
export async function prune(sessions: Sessions, bundle: string, signal: AbortSignal): Promise<void> {
  const { runs } = sessions.agents.runtime.store;
  const { now } = await runs.clock(bundle);
  for (;;) {
    const old = await runs.before(bundle, now - KEPT_MS, PAGE);
    for (const { id, trigger, sessionId } of old) {
      if (signal.aborted) return;
      try {
        if (sessionId) await sessions.delete({ user: triggerUser(trigger), sessionId });
      } catch (error) {
        // Another replica is pruning too.
        if (isFailure(error, "SESSION_NOT_FOUND") || isFailure(error, "BUSY")) return;
        throw error;
      }
      await runs.delete(id);
    }
    if (old.length < PAGE) return;
  }
}
