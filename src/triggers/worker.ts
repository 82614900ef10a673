// Takes runs from the store's queue, and runs each to its end.
import { setMaxListeners } from "node:events";
import type { ResolvedBundle, Trigger } from "../bundle/types.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { OpenRun } from "../store/runs/types.ts";
import { pause, within } from "../system/waiting.ts";
import { isTurnEnd, type SessionEvent } from "../wire/events.ts";
import { describeError, isFailure } from "../wire/failure.ts";
import type { Report } from "./reports.ts";
import { finishRun, takeRun } from "./run.ts";

/** Of one trigger in one process, besides those that wait for an answer. */
const MAX_WORKING = 4;
/** How soon a dead replica's runs are noticed, and how long a failed attempt waits. */
export const POLL_MS = 1000;
/** How long a shutdown waits for reports that are being delivered. */
const GRACE_MS = 3000;

interface Job {
  run: OpenRun;
  phase: "working" | "waiting" | "reporting";
  done?: Promise<void>;
}

export class Worker {
  /** By the run's id. */
  readonly #jobs = new Map<string, Job>();
  /** Each ends a wait for work, by the bundle's key. */
  readonly #wakers = new Map<string, AbortController>();
  readonly #leaving = new AbortController();

  constructor(
    private readonly sessions: Sessions,
    private readonly deliver: (report: Report, signal: AbortSignal) => Promise<void>,
  ) {
    setMaxListeners(0, this.#leaving.signal);
  }

  /** Starts what is ready, and resolves when it is time to look again. Once `retired` aborts it starts nothing. */
  async work({ key, triggers }: ResolvedBundle, retired: AbortSignal): Promise<void> {
    const waker = new AbortController();
    this.#wakers.set(key, waker);
    const ready = await this.sessions.agents.runtime.store.runs.ready(key);
    if (retired.aborted) return;
    const byTrigger = Map.groupBy(ready, ({ trigger }) => trigger);
    // The runs of a trigger that this version of the bundle lacks are left to a replica that has it.
    for (const trigger of triggers) {
      const runs = byTrigger.get(trigger.name) ?? [];
      const working = runs.filter(({ id }) => (this.#jobs.get(id)?.phase ?? "waiting") !== "waiting");
      const untaken = runs.filter(({ id }) => !this.#jobs.has(id));
      for (const run of untaken.slice(0, Math.max(0, MAX_WORKING - working.length)))
        this.#begin(run, trigger);
    }
    await pause(POLL_MS, AbortSignal.any([retired, waker.signal]));
  }

  wake(bundle: string): void {
    this.#wakers.get(bundle)?.abort();
  }

  /** For when the turns have drained. What is unfinished is left for the next process. */
  async leave(): Promise<void> {
    const ended = (jobs: Job[]): Promise<unknown> =>
      within(GRACE_MS, Promise.all(jobs.map(({ done }) => done)));
    await ended([...this.#jobs.values()].filter(({ phase }) => phase === "reporting"));
    this.#leaving.abort();
    await ended([...this.#jobs.values()]);
  }

  #begin(run: OpenRun, trigger: Trigger): void {
    const job: Job = { run, phase: "working" };
    this.#jobs.set(run.id, job);
    job.done = this.#handle(job, trigger).finally(() => {
      this.#jobs.delete(run.id);
      this.wake(run.bundle);
    });
  }

  async #handle(job: Job, trigger: Trigger): Promise<void> {
    const { sessions } = this;
    const { store, log } = sessions.agents.runtime;
    const { signal } = this.#leaving;
    const { run } = job;
    const subject = `a run of "${trigger.name}"`;
    try {
      const taken = await takeRun(store, run, trigger);
      if (!taken) return;
      const { status, costUsd } = await finishRun(taken, {
        sessions,
        trigger,
        attended: true,
        signal,
        deliver: (report) => this.deliver(report, signal),
        onEvent: (event) => this.#note(job, event),
      });
      log("info", `${subject} has ended: ${status}`, { run: run.id, costUsd });
    } catch (error) {
      const isExpected =
        signal.aborted || isFailure(error, "SHUTTING_DOWN") || isFailure(error, "TOO_MANY_TURNS");
      if (!isExpected) log("warn", `${subject} was held up: ${describeError(error)}`, { run: run.id });
      // If the store is down, this process still holds the run, and takes it up again itself.
      await store.runs.release(run.id).catch(() => {});
      await pause(POLL_MS, signal);
    }
  }

  #note(job: Job, event: SessionEvent): void {
    if (isTurnEnd(event)) job.phase = "reporting";
    if (event.type === "question.closed") job.phase = "working";
    if (event.type !== "question") return;
    job.phase = "waiting";
    this.wake(job.run.bundle);
  }
}
