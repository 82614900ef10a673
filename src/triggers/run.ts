// One run, from taking it to recording its end. The session's log says how far it has got, so any process can go on with it.
import type { Trigger } from "../bundle/types.ts";
import type { Owner } from "../sandbox/types.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { isClosedQuestion } from "../sessions/subscribers.ts";
import type { OpenRun, RunEnd, TakenRun } from "../store/runs/types.ts";
import type { SessionStore, Store } from "../store/types.ts";
import { newId } from "../system/ids.ts";
import { NO_USAGE, textContent } from "../wire/content.ts";
import { describeStop, isTurnEnd, type SessionEvent, type TurnEnd } from "../wire/events.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { type Run, triggerUser } from "../wire/serving/runs.ts";
import { optionsOf } from "./prompt.ts";
import type { News, Report } from "./reports.ts";

/** A run that has been in this many crashes may be their cause. */
const MAX_DEATHS = 5;

/** These say nothing about the run, which is tried again. */
const TRANSIENT = [
  "STORE_ERROR",
  "CLAIM_LOST",
  "SHUTTING_DOWN",
  "TOO_MANY_TURNS",
  "BUSY",
  "SESSION_NOT_FOUND",
];

export interface RunSetup {
  sessions: Sessions;
  trigger: Trigger;
  /** Whether anybody can answer its questions. */
  attended: boolean;
  /** Ends the run as interrupted, unless its turn has ended already. */
  givesUp?: boolean;
  /** Leaves the run for another process. It does not stop the turn. */
  signal?: AbortSignal;
  deliver(report: Report): Promise<void>;
  onEvent(event: SessionEvent): void;
}

/** `isRetry` if another attempt has begun the run's turn. */
type Attempt = RunSetup & { isRetry: boolean };

export type Ended = Run & { answer?: string; output?: unknown };

export const ownerOf = ({ trigger, sessionId }: TakenRun): Owner => ({
  user: triggerUser(trigger),
  sessionId,
});

/** Gives nothing if another process was quicker. */
export async function takeRun(store: Store, run: OpenRun, trigger: Trigger): Promise<TakenRun | undefined> {
  const goesOn = trigger.kind === "webhook" && !run.sessionId && run.lane !== run.id;
  const earlierId = goesOn && (await store.runs.lastSession(run));
  const earlier = earlierId ? await store.sessions.get(earlierId) : undefined;
  return store.runs.take(run, {
    sessionId: earlier?.id ?? newId("ses"),
    startsAfter: earlier?.sequence ?? 0,
  });
}

/** If this rejects, the run is still open. */
export async function finishRun(run: TakenRun, given: RunSetup): Promise<Ended> {
  const { sessions } = given;
  const { store, log } = sessions.agents.runtime;
  const owner = ownerOf(run);
  const setup = { ...given, isRetry: await hasStarted(run, store) };
  if (setup.isRetry && (setup.givesUp || run.deaths >= MAX_DEATHS)) await sessions.interrupt(owner);
  const refusal = setup.isRetry ? undefined : await start(run, owner, setup);
  const end = refusal ?? (await follow(run, owner, setup));
  await sessions.end(owner).catch((error) => log("warn", describeError(error), { run: run.id }));

  const result = resultOf(end);
  const final = end.type === "assistant.final" ? end : undefined;
  const answer = { answer: final?.content ?? "", output: final?.output };
  const news: News = result.error
    ? { type: "failure", error: result.error }
    : { type: "answer", ...answer, files: end.files };
  // Before the end is recorded, so that a crash can repeat the report but not lose it.
  result.undelivered = await report({ ...shown(run), ...result }, run.id, news, setup);
  await store.runs.end(run.id, result);
  return { ...shown(run), ...result, ...(final && answer) };
}

const shown = ({ id, bundle, trigger, status, sessionId, createdAt }: Run): Run => ({
  id,
  bundle,
  trigger,
  status,
  sessionId,
  createdAt,
});

function resultOf(end: TurnEnd): RunEnd {
  const { costUsd } = end.usage;
  if (end.type === "error") return { status: "failed", costUsd, error: end.message };
  if (end.type === "session.interrupted")
    return { status: "interrupted", costUsd, error: "It was interrupted." };
  return end.stop
    ? { status: "incomplete", costUsd, error: describeStop(end) }
    : { status: "answered", costUsd };
}

/** Gives why it did not arrive. */
async function report(run: Run, id: string, news: News, setup: Attempt): Promise<string | undefined> {
  try {
    await setup.deliver({ ...news, id, run, trigger: setup.trigger, isRetry: setup.isRetry });
    return undefined;
  } catch (error) {
    setup.signal?.throwIfAborted();
    const message = describeError(error);
    setup.sessions.agents.runtime.log("warn", `"${run.trigger}" was not delivered: ${message}`, {
      run: run.id,
    });
    return message;
  }
}

/** Whether the session's log has this request's turn after the number `after`. */
export async function hasTurn(
  stored: SessionStore,
  sessionId: string,
  id: string,
  after: number,
): Promise<boolean> {
  const events = stored.read(sessionId, { after }, ({ requestId }) => ({ requestId }));
  for await (const { requestId } of events) if (requestId === id) return true;
  return false;
}

const hasStarted = (run: TakenRun, { sessions }: Store): Promise<boolean> =>
  hasTurn(sessions, run.sessionId, run.id, run.startsAfter);

/** Starts its turn. Gives an end only for a turn that is refused for good, or given up. */
async function start(run: TakenRun, owner: Owner, setup: RunSetup): Promise<TurnEnd | undefined> {
  const { sessions, trigger, attended } = setup;
  const { store } = sessions.agents.runtime;
  if (!(await store.sessions.get(run.sessionId))) {
    const times = { createdAt: Date.now(), updatedAt: Date.now() };
    const record = { id: run.sessionId, bundle: run.bundle, user: owner.user, title: "", ...times };
    await store.sessions.create(record, { durable: false });
  }
  if (setup.givesUp) return { type: "session.interrupted", usage: NO_USAGE };
  try {
    await sessions.send(owner, textContent(run.prompt), {
      requestId: run.id,
      protocol: "trigger",
      attended,
      options: optionsOf(trigger),
      // A process that was cut off from the database may come back to a run that another has done meanwhile.
      async precondition() {
        if (await hasStarted(run, store)) throw new Failure("CLAIM_LOST", "Another process has run this.");
      },
    });
    return undefined;
  } catch (error) {
    if (!(error instanceof Failure) || TRANSIENT.includes(error.code)) throw error;
    return { type: "error", code: error.code, message: describeError(error), usage: NO_USAGE };
  }
}

/** Subscribing also takes the turn up, if its process has died. */
async function follow(run: TakenRun, owner: Owner, setup: Attempt): Promise<TurnEnd> {
  const { sessions, signal } = setup;
  const { runs } = sessions.agents.runtime.store;
  const subscribed = await sessions.subscribe(owner, run.startsAfter);
  using events = subscribed.events;
  using leaving = new DisposableStack();
  const leave = (): void => events[Symbol.dispose]();
  signal?.throwIfAborted();
  signal?.addEventListener("abort", leave);
  leaving.defer(() => signal?.removeEventListener("abort", leave));

  let { asked } = run;
  for await (const event of events) {
    if (event.requestId !== run.id) continue;
    setup.onEvent(event);
    if (event.type === "error" && TRANSIENT.includes(event.code)) await checkStored(event, owner, sessions);
    if (isTurnEnd(event)) return event;
    if (event.type === "question" && !isClosedQuestion(event, subscribed) && event.questionId !== asked) {
      asked = event.questionId;
      await runs.note(run.id, "waiting");
      await report({ ...shown(run), status: "waiting" }, asked, { type: "question", question: event }, setup);
      await runs.note(run.id, "waiting", asked);
    }
    if (event.type === "question.closed" && event.questionId === asked) {
      await runs.note(run.id, "running");
      const news: News = { type: "question.closed", questionId: asked, answer: event.answer };
      await report({ ...shown(run), status: "running" }, `${asked}-closed`, news, setup);
    }
  }
  signal?.throwIfAborted();
  throw new Failure("SESSION_NOT_FOUND", `the session of ${run.id} has gone`);
}

/** When the store fails, a turn's end is only announced. Its log is then unfinished, and the run can go on from there. */
async function checkStored(
  end: SessionEvent & { type: "error" },
  owner: Owner,
  sessions: Sessions,
): Promise<void> {
  const { sequence, state } = await sessions.get(owner);
  if (state !== "idle" || sequence < end.sequence) throw new Failure(end.code, end.message);
}
