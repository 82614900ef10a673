// `ab trigger`: one run, in this process. It is stored like any other, so it never overlaps a server's.
import type { ResolvedBundle, Trigger } from "../../../bundle/types.ts";
import { Registry } from "../../../sessions/registry.ts";
import { Sessions } from "../../../sessions/sessions.ts";
import type { NewRun, TakenRun } from "../../../store/runs/types.ts";
import { OPERATOR, type Store } from "../../../store/types.ts";
import { newId } from "../../../system/ids.ts";
import { readAtMost } from "../../../system/streams.ts";
import { unlessAborted } from "../../../system/waiting.ts";
import { startTelemetry } from "../../../telemetry/telemetry.ts";
import { Channels } from "../../../triggers/channels/channels.ts";
import { finishRun, ownerOf, takeRun } from "../../../triggers/run.ts";
import { scheduledRun } from "../../../triggers/schedules.ts";
import { Triggers } from "../../../triggers/triggers.ts";
import { deliveredRun, MAX_OPEN_RUNS, MAX_PAYLOAD_BYTES } from "../../../triggers/webhooks.ts";
import type { SessionEvent } from "../../../wire/events.ts";
import { describeError, Failure } from "../../../wire/failure.ts";
import { didYouMean, printable } from "../../../wire/text.ts";
import { requireBundle } from "../../bundle.ts";
import { command } from "../../command.ts";
import { askConsent } from "../../consent.ts";
import { usageError, type Values } from "../../flags.ts";
import { isTerminal, log, print, printJson } from "../../output.ts";
import { closeRuntime, openRuntime } from "../../runtime.ts";
import { RUN_FLAGS } from "../../settings/run-flags.ts";
import { stopRequested } from "../../signals.ts";
import { askInTerminal } from "../agent/ask.ts";
import { type Denied, EXIT, logEvent, wasDenied } from "../agent/run-once.ts";

/** Starts the key of every run that this command adds. */
const MANUAL = "manual";

const flags = {
  name: { type: "positional", required: true, description: "A schedule or a webhook" },
  payload: { type: "string", valueHint: "file", description: "For a webhook: what it is sent" },
  "no-deliver": { type: "boolean", description: "Only print the answer" },
  json: { type: "boolean", description: "Print the run as JSON" },
  ...RUN_FLAGS,
} as const;

export default command({
  name: "trigger",
  description: "Run a schedule or a webhook now",
  flags,
  async run(values) {
    const { resolved } = await requireBundle(values.bundle, { mode: values.mode });
    const trigger = find(resolved, values.name);
    const wanted = await describeRun(resolved.key, trigger, values.payload);
    await askConsent(resolved, { trust: values.trust, stored: values });
    const runtime = await openRuntime(values, log);
    await using telemetry = await startTelemetry(runtime, log);
    const agents = new Registry({ ...runtime, observers: telemetry?.observers });
    try {
      const agent = agents.activate(agents.load(resolved));
      agent.model();
      const problems = await agent.problems();
      if (problems.length > 0) throw new Failure("NOT_READY", problems.join("\n"));
      const triggers = new Triggers(new Sessions(agents));
      if (!values["no-deliver"]) await connectChannel(triggers, trigger);
      await endKilledRuns(triggers, wanted, trigger, !values["no-deliver"]);
      const run = await takeAtOnce(runtime.store, wanted, trigger);
      process.exitCode = await watch(triggers, run, trigger, values);
    } finally {
      await agents.close();
      await closeRuntime(runtime);
    }
  },
});

function find({ triggers }: ResolvedBundle, name: string): Trigger {
  const trigger = triggers.find((each) => each.name === name);
  if (trigger) return trigger;
  const names = triggers.map((each) => each.name);
  const hint = names.length > 0 ? `It has ${names.join(", ")}.` : "Add one to schedules/ or webhooks/.";
  throw usageError(`the bundle has no trigger "${name}"`, didYouMean(name, names) ?? hint);
}

async function describeRun(bundle: string, trigger: Trigger, file?: string): Promise<NewRun> {
  const key = newId(MANUAL);
  if (trigger.kind === "webhook")
    return deliveredRun(bundle, trigger, key, file ? await readPayload(file) : "{}");
  if (file) throw usageError(`"${trigger.name}" is a schedule, which takes no --payload`);
  return scheduledRun(bundle, trigger, key, Date.now());
}

async function readPayload(file: string): Promise<string> {
  const { bytes, isWhole } = await Promise.try(() =>
    readAtMost(Bun.file(file).stream(), MAX_PAYLOAD_BYTES),
  ).catch((error) => Promise.reject(usageError(`cannot read the payload ${file}: ${describeError(error)}`)));
  if (!isWhole) throw usageError(`the payload ${file} is larger than ${MAX_PAYLOAD_BYTES} bytes`);
  return new TextDecoder().decode(bytes);
}

/** Before the run, so that no model is paid for an answer that has nowhere to go. */
async function connectChannel(triggers: Triggers, { name, deliver }: Trigger): Promise<void> {
  if (!deliver || !("channel" in deliver)) return;
  const connected = await new Channels(triggers).connect(triggers.sessions.agent().bundle);
  if (connected.includes(deliver.channel)) return;
  throw new Failure("NOT_READY", `"${name}" was not run, because it cannot post in "${deliver.channel}"`, {
    hint: "To only print the answer, pass --no-deliver.",
  });
}

/** The run of an `ab trigger` that was killed ends as Ctrl-C would have ended it. A server's run is left to a server. */
async function endKilledRuns(
  triggers: Triggers,
  wanted: NewRun,
  trigger: Trigger,
  delivers: boolean,
): Promise<void> {
  const { sessions } = triggers;
  const { store } = sessions.agents.runtime;
  for (const run of await store.runs.ready(wanted.bundle)) {
    const isInTheWay = run.trigger === trigger.name && run.lane === wanted.lane;
    const taken = isInTheWay && run.key.startsWith(`${MANUAL}_`) && (await takeRun(store, run, trigger));
    if (!taken) continue;
    const { status } = await finishRun(taken, {
      sessions,
      trigger,
      attended: false,
      givesUp: true,
      onEvent() {},
      async deliver(report) {
        if (delivers && report.type === "answer")
          await triggers.deliver(report, new AbortController().signal);
      },
    });
    log("warn", `an earlier \`ab trigger\` was killed, and its run has now ended: ${status}`);
  }
}

async function takeAtOnce(store: Store, wanted: NewRun, trigger: Trigger): Promise<TakenRun> {
  const added = await store.runs.add(wanted, { maxOpen: MAX_OPEN_RUNS, isHeld: true });
  const ready = (await store.runs.ready(wanted.bundle)).find(({ id }) => id === added?.id);
  const taken = ready && (await takeRun(store, ready, trigger));
  if (taken) return taken;
  if (added) await store.runs.delete(added.id);
  throw new Failure("BUSY", `an earlier run of "${trigger.name}" has not ended`, {
    hint: "`ab runs` lists it. If no server is running, `ab serve` goes on with it.",
  });
}

/** Gives the exit status. */
async function watch(
  triggers: Triggers,
  run: TakenRun,
  trigger: Trigger,
  values: Values<typeof flags>,
): Promise<number> {
  const { sessions } = triggers;
  const owner = ownerOf(run);
  const stopped = new AbortController();
  const interrupt = (): Promise<unknown> => {
    stopped.abort(new Error("it was interrupted"));
    return sessions.interrupt(owner);
  };
  void stopRequested().then(interrupt);
  const denied: Denied[] = [];

  function onEvent(event: SessionEvent): void {
    logEvent(event, denied);
    if (event.type !== "question") return;
    void askInTerminal(event).then((answer) =>
      answer === undefined ? interrupt() : sessions.answer(owner, { ...event, answer, by: OPERATOR }),
    );
  }

  const ended = await finishRun(run, {
    sessions,
    trigger,
    attended: isTerminal(0) && isTerminal(2),
    onEvent,
    async deliver(report) {
      // Whoever is at the terminal has seen the questions, and knows if they stopped it.
      const isResult = report.type === "answer" || report.type === "failure";
      if (isResult && !values["no-deliver"] && !stopped.signal.aborted)
        await unlessAborted(triggers.deliver(report, stopped.signal), stopped.signal);
    },
  });
  if (ended.error) log("error", ended.error);
  if (values.json) printJson(ended);
  else if (ended.answer) print(isTerminal(1) ? printable(ended.answer) : ended.answer);
  if (ended.status === "interrupted") return EXIT.interrupted;
  if (ended.error || ended.undelivered) return EXIT.failed;
  return wasDenied(sessions, denied) ? EXIT.denied : EXIT.done;
}
