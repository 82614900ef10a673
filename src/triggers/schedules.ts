// Turns a bundle's schedules into queued runs. Only the store's clock counts, so replicas need not agree on the time.
import { localTime, type Ticks, ticksOf } from "../bundle/cron.ts";
import type { ResolvedBundle, Schedule } from "../bundle/types.ts";
import type { NewRun, RunStore } from "../store/runs/types.ts";

/** Timers stand still while a machine sleeps, and its clock may be set. */
const MAX_WAIT_MS = 30_000;

export const scheduledRun = (bundle: string, schedule: Schedule, key: string, now: number): NewRun => ({
  bundle,
  trigger: schedule.name,
  key,
  lane: "schedule",
  prompt: `${schedule.prompt}\n\nA schedule started this run at ${localTime(now, schedule)} (${schedule.timezone}).`,
});

/** Gives a function that queues what is due, and says in how many milliseconds to call it again. */
export function scheduler(
  runs: RunStore,
  bundle: ResolvedBundle,
  onQueued: () => void,
): () => Promise<number> {
  const schedules = bundle.triggers.flatMap((each): [Schedule, Ticks][] =>
    each.kind === "schedule" ? [[each, ticksOf(each)]] : [],
  );
  const rules = new Map(schedules.map(([{ name, cron, timezone }]) => [name, `${cron} ${timezone}`]));
  let isStored = false;

  return async () => {
    if (!isStored) await runs.setSchedules(bundle.key, rules);
    const { now, decided } = await runs.clock(bundle.key);
    const began = performance.now();
    // A replica with another version of the bundle may have removed one.
    isStored = schedules.every(([{ name }]) => decided.has(name));
    const nextTicks = await Promise.all(
      schedules.map(async ([schedule, ticks]) => {
        const due = ticks(decided.get(schedule.name) ?? now) ?? Number.POSITIVE_INFINITY;
        if (due > now) return due;
        const run = scheduledRun(bundle.key, schedule, new Date(due).toISOString(), now);
        if (await runs.tick(run, { due, now })) onQueued();
        return ticks(now) ?? Number.POSITIVE_INFINITY;
      }),
    );
    return Math.min(MAX_WAIT_MS, Math.min(...nextTicks) - now - (performance.now() - began));
  };
}
