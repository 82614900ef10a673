import type { Run } from "../../wire/serving/runs.ts";

export interface NewRun extends Pick<Run, "bundle" | "trigger"> {
  /** Of a trigger's runs with one key, only the first is stored. */
  key: string;
  /** A trigger's runs in one lane go one at a time, in order. Without it, a run has a lane to itself. */
  lane?: string;
  prompt: string;
}

export interface OpenRun extends Run {
  key: string;
  lane: string;
  /** The process that has taken it. */
  holder?: string;
  /** How many of its holders have died. */
  deaths: number;
  /** Its events are those after this number in its session's log. */
  startsAfter: number;
  /** The id of the last question that was reported. */
  asked?: string;
}

export interface TakenRun extends OpenRun {
  sessionId: string;
  prompt: string;
}

export type RunEnd = Pick<Run, "status" | "costUsd" | "error" | "undelivered">;

export interface RunStore {
  /**
   * Durable once it resolves. Gives the earlier run if the key has one, and nothing if `maxOpen` of the trigger's runs
   * have yet to end. A held run is kept for this process.
   */
  add(
    run: NewRun,
    options: { maxOpen: number; isHeld?: boolean },
  ): Promise<{ id: string; isNew: boolean } | undefined>;
  /** Those whose turn it is in their lanes and that no other live process holds, oldest first. */
  ready(bundle: string): Promise<OpenRun[]>;
  /** The session of the lane's last run that still has one. */
  lastSession(run: OpenRun): Promise<string | undefined>;
  /** Gives nothing if another process was quicker. `place` counts only for a run that has none yet. */
  take(run: OpenRun, place: { sessionId: string; startsAfter: number }): Promise<TakenRun | undefined>;
  /** These three do nothing unless this process holds the run. */
  note(id: string, status: "running" | "waiting", asked?: string): Promise<void>;
  release(id: string): Promise<void>;
  end(id: string, end: RunEnd): Promise<void>;
  /** The newest first, after those that are waiting. */
  list(filter: Partial<Pick<Run, "id" | "bundle" | "trigger">>, limit: number): Promise<Run[]>;
  /** The oldest of those from before `time`. Each has its `sessionId` only if no later run shares it. */
  before(bundle: string, time: number, limit: number): Promise<Run[]>;
  delete(id: string): Promise<void>;
  /** Whether any run or schedule of the bundle is stored. */
  hasAny(bundle: string): Promise<boolean>;
  /** Makes these the bundle's schedules. One that is new, or whose rule has changed, starts from now. */
  setSchedules(bundle: string, rules: Map<string, string>): Promise<void>;
  /** The database's clock, and for each schedule the time up to which its ticks are decided. */
  clock(bundle: string): Promise<{ now: number; decided: Map<string, number> }>;
  /** Decides all ticks from `due` up to `now`, unless another process has. They add one run, or none if one is queued. */
  tick(run: NewRun, times: { due: number; now: number }): Promise<boolean>;
}
