import { Cron } from "croner";
import type { Schedule } from "./types.ts";

/** Gives the first tick after a time, in Unix milliseconds. */
export type Ticks = (after: number) => number | undefined;

/** Throws if croner cannot read the pattern. */
export function ticksOf({ cron, timezone }: Pick<Schedule, "cron" | "timezone">): Ticks {
  const pattern = new Cron(cron, { timezone, mode: "5-or-6-parts" });
  return (after) => pattern.nextRun(new Date(after))?.getTime();
}

/** As a clock in the schedule's time zone shows it, such as `2030-01-31T02:00:00+01:00`. */
export const localTime = (time: number, { timezone }: Pick<Schedule, "timezone">): string =>
  Temporal.Instant.fromEpochMilliseconds(time)
    .toZonedDateTimeISO(timezone)
    .toString({ smallestUnit: "second", timeZoneName: "never" });

export function nextTimes(schedule: Schedule, count: number): string[] {
  const ticks = ticksOf(schedule);
  const times: string[] = [];
  for (let time = ticks(Date.now()); time && times.length < count; time = ticks(time)) {
    times.push(localTime(time, schedule));
  }
  return times;
}
