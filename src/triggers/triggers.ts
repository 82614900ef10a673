// The triggers of all served bundles: what starts their runs, and where their reports go.
import type { Agent } from "../agent/agent.ts";
import { expandSetting } from "../bundle/variables.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Reply } from "../sessions/turn/questions.ts";
import { pause } from "../system/waiting.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { triggerUser } from "../wire/serving/runs.ts";
import { prune } from "./pruning.ts";
import { type Outlet, postReport, type Report } from "./reports.ts";
import { scheduler } from "./schedules.ts";
import { type Receipt, receive } from "./webhooks.ts";
import { POLL_MS, Worker } from "./worker.ts";

const PRUNE_MS = 60 * 60_000;

export class Triggers {
  readonly #worker: Worker;
  readonly #outlets = new Map<string, Outlet>();
  readonly #stopping = new AbortController();

  constructor(readonly sessions: Sessions) {
    this.#worker = new Worker(sessions, (report, signal) => this.deliver(report, signal));
  }

  /** Fires the agent's triggers until `retired` aborts. Runs that have begun by then go on to their end. */
  serve({ bundle }: Agent, retired: AbortSignal): void {
    const { runtime } = this.sessions.agents;
    const { store, log } = runtime;
    const signal = AbortSignal.any([retired, this.#stopping.signal]);
    for (const trigger of bundle.triggers) {
      try {
        if (trigger.kind === "webhook") expandSetting(trigger.secret, runtime);
        if (trigger.deliver && "url" in trigger.deliver) expandSetting(trigger.deliver.url, runtime);
      } catch (error) {
        log("error", `${trigger.file}: ${describeError(error)}`);
      }
    }
    const steps = [
      scheduler(store.runs, bundle, () => this.#worker.wake(bundle.key)),
      () => this.#worker.work(bundle, signal).then(() => 0),
      () => prune(this.sessions, bundle.key, signal).then(() => PRUNE_MS),
    ];
    for (const step of steps) void this.repeat(step, signal);
  }

  /** `POST /webhooks/<name>`. Gives nothing if the agent has no such webhook. */
  async receive({ bundle }: Agent, name: string, request: Request): Promise<Receipt | undefined> {
    const webhook = bundle.triggers.find((trigger) => trigger.name === name);
    if (webhook?.kind !== "webhook") return undefined;
    const receipt = await receive(this.sessions.agents.runtime, bundle.key, webhook, request);
    if (receipt.status === "queued") this.#worker.wake(bundle.key);
    return receipt;
  }

  /** From now on, the reports of the bundle's triggers that `deliver` to this channel go to `outlet`. */
  connect(bundle: string, channel: string, outlet: Outlet): void {
    this.#outlets.set(`${channel}/${bundle}`, outlet);
  }

  /** Sends a report to where its trigger says, if anywhere. */
  async deliver(report: Report, signal: AbortSignal): Promise<void> {
    const to = report.trigger.deliver;
    if (!to) return;
    if ("url" in to) return postReport(expandSetting(to.url, this.sessions.agents.runtime), report, signal);
    const outlet = this.#outlets.get(`${to.channel}/${report.run.bundle}`);
    if (!outlet) throw new Failure("UNDELIVERED", `the channel "${to.channel}" is not connected`);
    await outlet(to.conversation, report, signal);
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

  /** Starts no more runs, and lets go of the others once their turns have `drained`. */
  async stop(drained: Promise<void>): Promise<void> {
    this.#stopping.abort();
    await drained;
    await this.#worker.leave();
  }

  /** `step` gives how long to wait before the next. An outage is logged once. */
  async repeat(step: () => Promise<number>, signal: AbortSignal): Promise<void> {
    const { log } = this.sessions.agents.runtime;
    for (let failures = 0; !signal.aborted; ) {
      let waitMs = POLL_MS;
      try {
        waitMs = await step();
        failures = 0;
      } catch (error) {
        if (failures++ === 0 && !signal.aborted) log("warn", describeError(error));
      }
      if (waitMs > 0) await pause(Math.ceil(waitMs), signal);
    }
  }
}
