// Deletes what has grown too old. Any number of replicas can do so at once.
import { DAY_MS } from "../../store/accounts/calls.ts";
import { describeError, isFailure } from "../../wire/failure.ts";
import type { Sessions } from "../sessions.ts";
import { deleteSession } from "./deletion.ts";

const SWEEP_MS = 60 * 60_000;
const PAGE_SESSIONS = 500;

/** Now and every hour, for the agents that are served then. Gives the function that ends it. */
export function keepRetention(sessions: Sessions, days: number): () => void {
  const { runtime } = sessions.agents;
  const { store, log } = runtime;
  let isEnded = false;

  /** False for a session that is in use, or that another replica has deleted. */
  async function expire(id: string, before: number): Promise<boolean> {
    const session = await store.sessions.get(id);
    const agent = session && sessions.agents.find(session);
    if (isEnded || !agent || session.state === "running" || session.updatedAt >= before) return false;
    using _held = agent.hold();
    const discard = (): Promise<void> => agent.workspaces.discard({ user: session.user, sessionId: id });
    try {
      await deleteSession(session, { ...runtime, discard, usedAt: session.updatedAt });
      return true;
    } catch (error) {
      if (isFailure(error, "BUSY") || isFailure(error, "SESSION_NOT_FOUND")) return false;
      throw error;
    }
  }

  async function sweep(bundle: string): Promise<void> {
    const before = Math.floor(Date.now() - days * DAY_MS);
    let count = 0;
    for (let earlier = -1; count > earlier; ) {
      earlier = count;
      for (const id of await store.users.unusedSince(bundle, before, PAGE_SESSIONS)) {
        if (await expire(id, before)) count++;
      }
    }
    if (!isEnded) await store.users.forgetAccounts(bundle, before);
    if (count > 0) log("info", `deleted sessions that were unused for ${days} days`, { sessions: count });
  }

  async function sweepAll(): Promise<void> {
    for (const { bundle } of sessions.agents.served) {
      await sweep(bundle.key).catch((error) => {
        if (!isEnded) log("warn", `old data was not deleted: ${describeError(error)}`);
      });
    }
  }

  void sweepAll();
  const timer = setInterval(sweepAll, SWEEP_MS).unref();
  return () => {
    isEnded = true;
    clearInterval(timer);
  };
}
