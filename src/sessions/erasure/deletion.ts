// Deleting a session, whether a server or the command line does it.
import { ABANDON_RETRY_MS } from "../../store/sessions/claims.ts";
import type { Bus, Store } from "../../store/types.ts";
import type { SessionRecord } from "../../wire/events.ts";
import { Failure, noSession } from "../../wire/failure.ts";
import { forgetPrompts, historyPath } from "../prompt-history.ts";

const TOPIC = "deleted";

type Deleted = Pick<SessionRecord, "id" | "bundle">;

export interface DeleteOptions {
  store: Store;
  /** AB_HOME. */
  home: string;
  /** Stops the turn that is in the way. Without it, such a session is `BUSY`. */
  interrupt?(): Promise<unknown>;
  /** Stops the session's processes and deletes its workspace. */
  discard(): Promise<void>;
  /** A session that has been used since then is `BUSY`. */
  usedAt?: number;
}

/** Works on a full disk, and tells the other replicas. */
export async function deleteSession({ id, bundle }: Deleted, deletion: DeleteOptions): Promise<void> {
  const { store, home, discard, usedAt = Infinity } = deletion;
  await store.freeRoom(async () => {
    // Under the claim, no turn can start in the workspace while it goes.
    await claim(id, deletion);
    try {
      const { updatedAt = 0 } = (await store.sessions.get(id)) ?? {};
      if (updatedAt > usedAt) throw new Failure("BUSY", `session ${id} has been used again`);
      await discard();
      forgetPrompts(historyPath(home, bundle), id);
      await store.sessions.delete(id);
    } finally {
      await store.sessions.abandon(id);
    }
  });
  store.bus?.publish(TOPIC, { id, bundle } satisfies Deleted);
}

/** Hears of the sessions that other processes delete. */
export function onDeletion(bus: Bus | undefined, listener: (session: Deleted) => void): void {
  bus?.subscribe(TOPIC, (session) => listener(session as Deleted));
}

/** A server whose turn failed on a full disk can give up its claim only now that there is room, so this waits. */
async function claim(id: string, { store, interrupt }: DeleteOptions): Promise<void> {
  const deadline = Date.now() + 4 * ABANDON_RETRY_MS;
  for (let isLate = false; !(await store.sessions.claim(id)); await Bun.sleep(50)) {
    if (!(await store.sessions.get(id))) throw noSession(id);
    if (isLate) {
      throw new Failure("BUSY", `session ${id} is running a turn`, { hint: "Interrupt it, or let it end." });
    }
    // Looked at first, so that a turn which is slow to stop still leaves one more try.
    isLate = Date.now() > deadline;
    await interrupt?.();
  }
}
