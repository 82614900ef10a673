// The triggers of all served bundles: their timers, the workers of their queues, and where their reports go.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../agent/agent.ts";
import type { Trigger } from "../bundle/types.ts";
import type { Reply } from "../sessions/questions.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { OpenRun } from "../store/runs/types.ts";
import { within } from "../system/waiting.ts";
import { describeError, Failure, isFailure } from "../wire/failure.ts";
import { triggerUser } from "../wire/runs.ts";
import { prune } from "./pruning.ts";
import { type Outlet, postReport, type Report } from "./reports.ts";
import { finishRun, takeRun } from "./run.ts";
import { scheduler } from "./schedules.ts";
import { expand } from "./variables.ts";
import { type Receipt, receive } from "./webhooks.ts";

/** Of one trigger in one process, besides those that wait for an answer. */
const MAX_WORKING = 4;
/** How soon a dead replica's runs are noticed, and how long a failed attempt waits. */
const POLL_MS = 1000;
const PRUNE_MS = 60 * 60_000;
/** What reports that are on their way are given at shutdown. */
const GRACE_MS = 3000;

export class Triggers {
  /** The runs that this process is seeing through, by id. */
  readonly #active = new Map<string, { run: OpenRun; done: Promise<void> }>();
  /** Each ends the wait of a bundle's worker, by the bundle's key. */
  readonly #wakers = new Map<string, AbortController>();
  readonly #outlets = new Map<string, Outlet>();
  readonly #stopping = new AbortController();
  readonly #leaving = new AbortController();

  constructor(readonly sessions: Sessions) {
    setMaxListeners(0, this.#leaving.signal);
  }

  /** Fires the agent's triggers until `retired` aborts. Runs that have begun by then are seen through. */
  serve(agent: Agent, retired: AbortSignal): void {
    const { bundle } = agent;
    const { store, env, log } = this.sessions.agents.runtime;
    const signal = AbortSignal.any([retired, this.#stopping.signal]);
    for (const trigger of bundle.triggers) {
      try {
        if (trigger.kind === "webhook") expand(trigger.secret, env);
        if (trigger.deliver && "url" in trigger.deliver) expand(trigger.deliver.url, env);
      } catch (error) {
        log("error", `${trigger.file}: ${describeError(error)}`);
      }
    }
    void this.#repeat(
      signal,
      scheduler(store.runs, bundle, () => this.#wake(bundle.key)),
    );
    void this.#repeat(signal, () => this.#work(agent, signal));
    void this.#repeat(signal, () => prune(this.sessions, bundle.key, signal).then(() => PRUNE_MS));
  }

  /** `POST /webhooks/<name>`. Gives nothing if the agent has no such webhook. */
  async receive({ bundle }: Agent, name: string, request: Request): Promise<Receipt | undefined> {
    const webhook = bundle.triggers.find((trigger) => trigger.name === name);
    if (webhook?.kind !== "webhook") return undefined;
    const receipt = await receive(this.sessions.agents.runtime, bundle.key, webhook, request);
    if (receipt.status === "queued") this.#wake(bundle.key);
    return receipt;
  }

  /** From now on, the reports of the bundle's triggers that `deliver` to this channel go to `outlet`. */
  connect(bundle: string, channel: string, outlet: Outlet): void {
    this.#outlets.set(`${channel}/${bundle}`, outlet);
  }

  /**
   * Answers a run's question from a channel, on any replica. `person` is the id that `approvers` lists, and `reply.by`
   * the name for the audit log. False if the question is no longer open.
   */
  async answer(runId: string, channel: string, person: string, reply: Required<Reply>): Promise<boolean> {
    const { sessions } = this;
    const [run] = await sessions.agents.runtime.store.runs.list({ id: runId }, 1);
    if (!run?.sessionId) return false;
    const { triggers } = sessions.agent({ id: run.sessionId, bundle: run.bundle }).bundle;
    const { deliver, approvers = [] } = triggers.find(({ name }) => name === run.trigger) ?? {};
    if (!deliver || !("channel" in deliver) || deliver.channel !== channel || !approvers.includes(person)) {
      throw new Failure("FORBIDDEN", "Only this trigger's approvers may answer.");
    }
    return sessions.answer({ user: triggerUser(run.trigger), sessionId: run.sessionId }, reply);
  }

  /** Sends a report to where its trigger says, if anywhere. */
  async deliver(report: Report, signal: AbortSignal): Promise<void> {
    const to = report.trigger.deliver;
    if (!to) return;
    if ("url" in to) return postReport(expand(to.url, this.sessions.agents.runtime.env), report, signal);
    const outlet = this.#outlets.get(`${to.channel}/${report.run.bundle}`);
    if (!outlet) throw new Failure("UNDELIVERED", `the channel "${to.channel}" is not connected`);
    await outlet(to.conversation, report, signal);
  }

  /** Starts no more runs. Once the turns have drained, what is unfinished is left for the next process. */
  async stop(drained: Promise<void>): Promise<void> {
    this.#stopping.abort();
    await drained;
    const ending = (isWanted: (run: OpenRun) => boolean): Promise<unknown> =>
      Promise.all([...this.#active.values()].flatMap(({ run, done }) => (isWanted(run) ? done : [])));
    await within(
      GRACE_MS,
      ending(({ status }) => status !== "waiting"),
    );
    this.#leaving.abort();
    await within(
      GRACE_MS,
      ending(() => true),
    );
  }

  /** `step` gives how long to wait before the next. */
  async #repeat(signal: AbortSignal, step: () => Promise<number>): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      let waitMs = POLL_MS;
      try {
        waitMs = await step();
        failures = 0;
      } catch (error) {
        // An outage is logged once.
        if (failures++ === 0 && !signal.aborted)
          this.sessions.agents.runtime.log("warn", describeError(error));
      }
      if (waitMs > 0) await pause(Math.ceil(waitMs), signal);
    }
  }

  #wake(bundle: string): void {
    this.#wakers.get(bundle)?.abort();
  }

  async #work({ bundle }: Agent, signal: AbortSignal): Promise<number> {
    const waker = new AbortController();
    this.#wakers.set(bundle.key, waker);
    const ready = await this.sessions.agents.runtime.store.runs.ready(bundle.key);
    const active = [...this.#active.values()].filter(({ run }) => run.bundle === bundle.key);
    // The runs of a trigger that this version of the bundle lacks are left to a replica that has it.
    for (const trigger of signal.aborted ? [] : bundle.triggers) {
      const working = active.filter(({ run }) => run.trigger === trigger.name && run.status !== "waiting");
      const open = ready.filter((run) => run.trigger === trigger.name && !this.#active.has(run.id));
      for (const run of open.slice(0, Math.max(0, MAX_WORKING - working.length))) {
        const done = this.#see(run, trigger).finally(() => {
          this.#active.delete(run.id);
          this.#wake(bundle.key);
        });
        this.#active.set(run.id, { run, done });
      }
    }
    await pause(POLL_MS, AbortSignal.any([signal, waker.signal]));
    return 0;
  }

  async #see(run: OpenRun, trigger: Trigger): Promise<void> {
    const { sessions } = this;
    const { store, log } = sessions.agents.runtime;
    const { signal } = this.#leaving;
    try {
      const taken = await takeRun(store, run, trigger);
      if (!taken) return;
      const { status, costUsd } = await finishRun(taken, {
        sessions,
        trigger,
        attended: true,
        signal,
        deliver: (report) => this.deliver(report, signal),
        onEvent: ({ type }) => {
          if (type !== "question" && type !== "question.closed") return;
          run.status = type === "question" ? "waiting" : "running";
          this.#wake(run.bundle);
        },
      });
      log("info", `a run of "${trigger.name}" has ended: ${status}`, { run: run.id, costUsd });
    } catch (error) {
      const isExpected = this.#stopping.signal.aborted || isFailure(error, "TOO_MANY_TURNS");
      if (!isExpected)
        log("warn", `a run of "${trigger.name}" was held up: ${describeError(error)}`, { run: run.id });
      // If the store is away, this process still holds the run, and takes it up again itself.
      await store.runs.release(run.id).catch(() => {});
      await pause(POLL_MS, this.#stopping.signal);
    }
  }
}

/** Ends early when `signal` aborts. */
const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {});
