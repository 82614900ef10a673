// What all views of one process's sessions have in common.
import type { SessionRecord } from "../wire/events.ts";
import { describeError } from "../wire/failure.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import { onDeletion } from "./erasure/deletion.ts";
import { Lapses } from "./lapses.ts";
import { type Quota, turnQuota } from "./quota.ts";
import type { Registry } from "./registry.ts";
import { Subscribers } from "./subscribers.ts";
import { Supervisor } from "./supervisor.ts";
import { Leftovers } from "./turn/leftovers.ts";

export interface SessionLimits {
  /** Turns that one user may run at once in this process. */
  maxUserTurns?: number;
  questionTimeoutMs?: number;
  /** Without it, what turns do to files cannot be undone. */
  checkpoints?: Checkpoints;
}

export interface Shared {
  supervisor: Supervisor;
  subscribers: Subscribers;
  quota: Quota;
  lapses: Lapses;
}

export function share(
  agents: Registry,
  { maxUserTurns, questionTimeoutMs, checkpoints }: SessionLimits,
): Shared {
  const { store, log } = agents.runtime;
  const subscribers = new Subscribers(store.sessions, store.bus);
  const lapses = new Lapses(store.tokens);
  const warn = (error: unknown): void => log("warn", describeError(error));
  const supervisor = new Supervisor(
    store,
    subscribers,
    lapses,
    new Leftovers(warn),
    questionTimeoutMs,
    checkpoints,
  );
  const shared = { supervisor, subscribers, lapses, quota: turnQuota(maxUserTurns) };
  onDeletion(store.bus, (session) => void forgetSession(agents, shared, session).catch(warn));
  return shared;
}

/** Drops what this process keeps of a session that has been deleted. */
export async function forgetSession(
  agents: Registry,
  { supervisor }: Shared,
  session: Pick<SessionRecord, "id" | "bundle">,
): Promise<void> {
  supervisor.forget(session.id);
  const leaving = agents.find(session)?.leave(session.id);
  agents.bind(session.id);
  await leaving;
}

/** Ends a user's connections, turns and processes in this process. */
export async function dismissUser(
  agents: Registry,
  { supervisor, lapses }: Shared,
  user: string,
): Promise<void> {
  lapses.dismiss(user);
  const turns = [...supervisor.running.values()].filter(({ setup }) => setup.owner.user === user);
  for (const turn of turns) turn.interrupt();
  await Promise.all(turns.map(({ ended }) => ended));
  // One that is retired still has the processes of its last turns.
  const all = new Set([...agents.loaded, ...turns.map(({ setup }) => setup.agent)]);
  await Promise.all([...all].map((agent) => agent.dismiss(user)));
  await (await import("../tools/builtin/files/search/searcher.ts")).forgetSearches();
}
