// One timer for all who have something running. It ticks fast only while a command runs.
import { machineUsage, type Usage } from "./usage.ts";
import { type Space, spaceIn } from "./volume.ts";

const BUSY_TICK_MS = 25;
const IDLE_TICK_MS = 250;

/** The machine's totals, read once for each tick. */
export interface Readings {
  machine: Usage;
  spaceIn(folder: string): Space;
}

export interface Watched {
  readonly isBusy: boolean;
  check(readings: Readings): void;
}

const watched = new Set<Watched>();
let next: { timer: Timer; delay: number } | undefined;

function tick(): void {
  next = undefined;
  const spaces = new Map<string, Space>();
  const readings: Readings = {
    machine: machineUsage(),
    spaceIn: (folder) => spaces.getOrInsertComputed(folder, spaceIn),
  };
  for (const each of watched) each.check(readings);
  schedule([...watched].some(({ isBusy }) => isBusy));
}

function schedule(isBusy: boolean): void {
  const delay = isBusy ? BUSY_TICK_MS : IDLE_TICK_MS;
  if (watched.size === 0 || (next && next.delay <= delay)) return;
  clearTimeout(next?.timer);
  next = { timer: setTimeout(tick, delay).unref(), delay };
}

export function watch(subject: Watched): void {
  watched.add(subject);
  schedule(subject.isBusy);
}

export const unwatch = (subject: Watched): void => void watched.delete(subject);
