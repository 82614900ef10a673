// One channel of one bundle: it takes each event once, lets in only whom it should, and posts the triggers' reports.

import { addressProblem, missingKeys } from "../../bundle/parts/channel-keys.ts";
import type { ChannelFile, ResolvedBundle } from "../../bundle/types.ts";
import { expandSetting } from "../../bundle/variables.ts";
import { idOf } from "../../sessions/registry.ts";
import { sha256 } from "../../system/ids.ts";
import { createMask } from "../../system/masking.ts";
import { pause } from "../../system/waiting.ts";
import { describeError, Failure, isFailure } from "../../wire/failure.ts";
import { mapValues } from "../../wire/json.ts";
import { triggerUser } from "../../wire/serving/runs.ts";
import { SUMMARIES } from "../../wire/serving/summaries.ts";
import { describeReport, type Report } from "../reports.ts";
import { hasTurn } from "../run.ts";
import type { Triggers } from "../triggers.ts";
import { POLL_MS } from "../worker.ts";
import { outcomeOf, readTicket, showQuestion } from "./cards.ts";
import { type ConversationParts, Conversations } from "./conversations.ts";
import { say } from "./draft.ts";
import { type Entry, Inbox } from "./inbox.ts";
import { Outbox } from "./outbox.ts";
import type { Address, CloseCard, Connect, Message, Platform, Press } from "./platform.ts";
import { type Following, outboxOf, relay, sendFile } from "./relay.ts";

/** A message that has failed this often, or been in as many crashes, is given up. */
const MAX_RETRIES = 5;
const RETRY_MS = 30_000;
const GIVEN_UP = "A message here could not be taken. Send it again.";

export interface ChannelSetup {
  bundle: ResolvedBundle;
  file: ChannelFile;
  connect: Connect;
  triggers: Triggers;
  /** From then on, events are left to another replica or to the next start. */
  stopping: AbortSignal;
  /** From then on, this process runs no turns. */
  drained: AbortSignal;
  /** Is told of work that a server should finish before it exits. */
  track(work: Promise<unknown>): void;
}

const queueOf = ({ thread, sender }: Address): string => JSON.stringify([thread, sender]);
/** For a failure that is reported elsewhere. */
const ignore = (): void => {};

export class Channel {
  readonly #conversations: Conversations;
  readonly #inbox: Inbox;
  readonly #parts: ConversationParts;
  readonly #mask: (text: string) => string;
  /** The latest message of each person in each thread, and press of each card, which the next one waits for. */
  readonly #latest = new Map<string, Promise<unknown>>();
  /** The cards of triggers' runs, by question. */
  readonly #cards = new Map<string, CloseCard>();

  /** Throws if a variable is missing. */
  constructor(private readonly setup: ChannelSetup) {
    const { bundle, file, connect, triggers, track } = setup;
    const { runtime } = triggers.sessions.agents;
    const { store, log } = runtime;
    const values: [string, string][] = [];
    const settings = mapValues(file.settings, (text) => expandSetting(text, runtime, values));
    const problem = addressProblem(settings.apiUrl ?? "") ?? missingKeys(file.platform, settings)[0];
    if (problem) throw new Failure("VARIABLE_MISSING", problem);
    this.#mask = createMask(values) ?? String;
    const warn = (error: unknown): void =>
      log("warn", this.#mask(describeError(error)), { source: `channel:${file.name}` });
    const onConnected = (): void => log("info", `${file.file} is connected`);
    this.#inbox = new Inbox(store, bundle.key, file.name);
    this.#parts = {
      platform: connect({ settings, accept: (received) => this.#accept(received), warn, onConnected }),
      sessions: triggers.sessions.within([idOf(bundle)]),
      bundleKey: bundle.key,
      drained: setup.drained,
      warn,
      inBackground: (work) => track(work.catch(warn)),
    };
    this.#conversations = new Conversations(this.#parts);
  }

  get platform(): Platform {
    return this.#parts.platform;
  }

  /** Until `signal` aborts, it takes new events, and the messages that other processes have left. */
  listen(signal: AbortSignal): void {
    this.platform.listen(signal);
    void this.setup.triggers.repeat(async () => {
      for await (const entry of this.#inbox.takeAbandoned())
        this.#enqueue(queueOf(entry), () => this.#handle(entry));
      return POLL_MS;
    }, signal);
  }

  async report(conversation: string, report: Report): Promise<void> {
    const { platform, warn } = this.#parts;
    const { id, run, trigger, isRetry } = report;
    const outbox = new Outbox(platform, { conversation }, { id, isRetry, warn });
    if (report.type === "question.closed") {
      const close = this.#cards.get(report.questionId);
      this.#cards.delete(report.questionId);
      return close?.(outcomeOf(report.answer));
    }
    if (report.type === "question" && trigger.approvers.length > 0) {
      const asker = { kind: "run", id: run.id, name: `The run of "${trigger.name}"` } as const;
      const close = await showQuestion(outbox, asker, report.question, trigger.approvers);
      return void this.#cards.set(report.question.questionId, close);
    }
    await say(outbox, "report", describeReport(report));
    const files = (report.type === "answer" && report.files) || [];
    for (const file of files) await sendFile(this.#parts, outbox, triggerUser(run.trigger), file);
  }

  /** Only the note in the store comes before the acknowledgement, which has to be quick. */
  async #accept(received: Message | Press): Promise<void> {
    if (this.setup.stopping.aborted) throw new Failure("SHUTTING_DOWN", "The server is shutting down.");
    // Its place in the queue is taken at once, since the store may answer out of order.
    if (received.kind === "message") {
      const added = this.#inbox.add(received);
      this.#enqueue(queueOf(received), () =>
        added.then((entry) => entry && this.#handle(entry, received), ignore),
      );
      return void (await added);
    }
    // A press may hold a secret, so it is not kept. If it is lost, its card is still open.
    const isNew = this.#inbox.isFirst(received.id);
    const answer = () => this.#admit(received, (user) => this.#answer(user, received));
    this.#enqueue(received.ticket, () => isNew.then((is) => (is ? answer() : undefined), ignore));
    await isNew;
  }

  #enqueue(queue: string, work: () => Promise<unknown>): void {
    const done: Promise<unknown> = Promise.allSettled([this.#latest.get(queue)])
      .then(work)
      .finally(() => this.#latest.get(queue) === done && this.#latest.delete(queue));
    this.#latest.set(queue, done);
    this.#parts.inBackground(done);
  }

  /** Resolves once a session has the message. Its turn is shown in the background. */
  async #handle(entry: Entry, message?: Message): Promise<void> {
    const { stopping } = this.setup;
    const begun = this.#begin(entry, message);
    const isOver = begun
      .then((following) => !following || relay(this.#parts, entry, following))
      .catch(async (error) => {
        if (!stopping.aborted) this.#parts.warn(error);
        if (entry.retries > MAX_RETRIES) return true;
        await pause(RETRY_MS, stopping);
        return false;
      });
    this.#parts.inBackground(isOver.then((is) => (is ? entry.close() : entry.release())));
    await begun.catch(ignore);
  }

  async #begin(entry: Entry, received?: Message): Promise<Following | undefined> {
    const { platform, sessions, warn } = this.#parts;
    const { id, turn } = entry;
    if (turn) {
      // What was said in a session that has been deleted must not come back.
      if (!(await this.#conversations.find(turn.owner))) return undefined;
      const stored = sessions.agents.runtime.store.sessions;
      if (await hasTurn(stored, turn.owner.sessionId, id, turn.startsAfter))
        return this.#conversations.rejoin(turn);
      if (await this.#conversations.hasJoined(entry, turn)) return undefined;
    }
    if (entry.retries > MAX_RETRIES)
      return void (await say(outboxOf(this.#parts, entry), "end", GIVEN_UP).catch(warn));
    const message = received ?? (await platform.recall(entry));
    return message && this.#admit(message, (user) => this.#conversations.take(user, message, entry));
  }

  /** Does `work` for a sender who is let in. They are told why it failed, unless it will be tried again. */
  async #admit<T>(received: Message | Press, work: (user: string) => Promise<T>): Promise<T | undefined> {
    const { platform, warn } = this.#parts;
    const { allow } = this.setup.file;
    try {
      const person = await platform.person(received.sender);
      if (!person) return undefined;
      const { user, standings } = person;
      const isBot = standings.includes("bots") || (received.kind === "message" && received.isAutomated);
      const refused = standings.find((standing) => !allow.includes(standing));
      // Telling a bot that it is refused may set it off again.
      if (isBot && (refused || !allow.includes("bots"))) return undefined;
      if (refused) throw new Failure("FORBIDDEN", `This agent does not answer ${refused}.`);
      return await work(user);
    } catch (error) {
      const isTransient = isFailure(error, "SHUTTING_DOWN") || isFailure(error, "STORE_ERROR");
      if (isTransient && received.kind === "message") throw error;
      const code = error instanceof Failure ? error.code : "";
      if (!code || SUMMARIES[code]) warn(error);
      await received.whisper(this.#mask(SUMMARIES[code] ?? describeError(error)));
    }
  }

  async #answer(user: string, press: Press): Promise<void> {
    const { triggers, file } = this.setup;
    const ticket = readTicket(press.ticket);
    const { kind, id, questionId, binding } = ticket;
    const isTaken = await (kind === "run"
      ? triggers.answer(id, file.name, press.sender, { questionId, binding, answer: press.answer, by: user })
      : this.#conversations.answer(user, ticket, press));
    // The second click of two must not hide what the first has decided.
    const isOpen = await this.#inbox.isFirst(`closed ${sha256(press.ticket)}`);
    if (isTaken || isOpen) await press.close(outcomeOf(isTaken ? press.answer : undefined));
  }
}
