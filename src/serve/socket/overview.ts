// What a user has on this server: their sessions, memories and spending, and for the operator the triggers' runs.
import { idOf } from "../../sessions/registry.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { DAY_MS, dayOf } from "../../store/accounts/calls.ts";
import type { SessionStore, StoredSession } from "../../store/types.ts";
import { leavesIdle } from "../../wire/events.ts";
import type { Run } from "../../wire/serving/runs.ts";
import type { MemoryListing, Payloads, SessionListing } from "../../wire/serving/socket.ts";
import { recordOf } from "./frames.ts";

const MAX_MEMORIES = 1000;

/** A question can still be answered after its process has died, and nothing else of such a turn goes on. */
async function activityOf(
  store: SessionStore,
  { id, state }: StoredSession,
): Promise<SessionListing["activity"]> {
  if (state === "idle") return undefined;
  const marks = store.read(id, { newestFirst: true }, (event) =>
    leavesIdle(event) || event.type.startsWith("question") ? { type: event.type } : undefined,
  );
  for await (const { type } of marks) {
    if (type === "question") return "waiting";
    break;
  }
  return state === "running" ? state : undefined;
}

export async function listSessions(sessions: Sessions, user: string): Promise<SessionListing[]> {
  const ids = new Map(sessions.reach.served.map(({ bundle }) => [bundle.key, idOf(bundle)]));
  const listings = (await sessions.list(user)).map(async (session) => ({
    ...recordOf(session),
    agent: ids.get(session.bundle) as string,
    activity: await activityOf(sessions.agents.runtime.store.sessions, session),
  }));
  return Promise.all(listings);
}

/** Those that only this user sees, in all their sessions with an agent. */
export async function listMemories(sessions: Sessions, user: string): Promise<MemoryListing[]> {
  const { memories } = sessions.agents.runtime.store;
  const lists = sessions.reach.served.map(async ({ bundle }) => {
    const own = await memories.list({ bundle: bundle.key, user }, MAX_MEMORIES, ["user"]);
    return own.map(({ scope: _, ...memory }) => ({ ...memory, agent: idOf(bundle) }));
  });
  return (await Promise.all(lists)).flat();
}

export async function forgetMemory(sessions: Sessions, user: string, id: string): Promise<boolean> {
  const { memories } = sessions.agents.runtime.store;
  for (const { bundle } of sessions.reach.served) {
    if (await memories.forget({ bundle: bundle.key, user }, id, ["user"])) return true;
  }
  return false;
}

/** With `count`, also the days with any use among that many, today included. */
export async function usageOf(sessions: Sessions, user: string, count?: number): Promise<Payloads["usage"]> {
  const { store, dailyLimit } = sessions.agents.runtime;
  const now = Date.now();
  const resetsAt = (dayOf(now) + 1) * DAY_MS;
  const totals = count
    ? await store.usage.totals("day", { user, since: resetsAt - count * DAY_MS })
    : undefined;
  const days = totals?.map(({ key, inputTokens, outputTokens, costUsd = 0, unpricedCalls }) => ({
    day: key,
    tokens: inputTokens + outputTokens,
    costUsd,
    unpricedCalls,
  }));
  return { spentUsd: await store.usage.spent(user, now), limitUsd: dailyLimit?.usd, resetsAt, days };
}

export async function listRuns(
  sessions: Sessions,
  limit: number,
  trigger?: string,
): Promise<Payloads["run.list"]["runs"]> {
  const { runs } = sessions.agents.runtime.store;
  const { served } = sessions.reach;
  const lists = served.map(async ({ bundle }) =>
    (await runs.list({ bundle: bundle.key, trigger }, limit)).map((run) => ({
      ...run,
      agent: idOf(bundle),
    })),
  );
  const rank = ({ status }: Run): number => (status === "waiting" ? 0 : 1);
  const all = (await Promise.all(lists))
    .flat()
    .sort((a, b) => rank(a) - rank(b) || b.createdAt - a.createdAt);
  return all.slice(0, limit);
}
