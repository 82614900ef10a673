// One channel of one bundle: it takes each event once, lets in only whom it should, and posts the triggers' reports.

import { addressProblem, missingKeys } from "../../bundle/channel-keys.ts";
import type { ChannelFile, ResolvedBundle } from "../../bundle/types.ts";
import { expandChannel } from "../../bundle/variables.ts";
import { idOf } from "../../sessions/registry.ts";
import { ABSENT } from "../../store/types.ts";
import { sha256 } from "../../system/ids.ts";
import { createMask } from "../../system/masking.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { triggerUser } from "../../wire/runs.ts";
import { describeReport, type Report } from "../reports.ts";
import type { Triggers } from "../triggers.ts";
import { outcomeOf, readTicket, showQuestion } from "./cards.ts";
import { type ConversationParts, Conversations } from "./conversations.ts";
import type { CloseCard, Connect, Message, Platform, Press } from "./platform.ts";
import { say, sendFile } from "./relay.ts";

/** Longer than a platform goes on repeating an event. */
const KNOWN_MS = 48 * 60 * 60_000;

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

export class Channel {
  readonly #conversations: Conversations;
  readonly #parts: ConversationParts;
  readonly #mask: (text: string) => string;
  /** The latest message of each person in each thread, and press of each card, which the next one waits for. */
  readonly #latest = new Map<string, Promise<void>>();
  /** The cards of triggers' runs, by question. */
  readonly #cards = new Map<string, CloseCard>();

  /** Throws if a variable is missing. */
  constructor(private readonly setup: ChannelSetup) {
    const { bundle, file, connect, triggers, track } = setup;
    const { env, allowEnv = [], store, log } = triggers.sessions.agents.runtime;
    const { settings, values } = expandChannel(file, { env, allowEnv });
    const problem = addressProblem(settings.apiUrl ?? "") ?? missingKeys(file.platform, settings)[0];
    if (problem) throw new Failure("CHANNEL_VARIABLE", problem);
    this.#mask = createMask(values) ?? String;
    const warn = (error: unknown): void =>
      log("warn", this.#mask(describeError(error)), { source: `channel:${file.name}` });
    // These notes hold only ids, and are no user's.
    const notes = { bundle: bundle.key, user: "", kind: `channel:${file.name}` };
    this.#parts = {
      platform: connect({ settings, accept: (received) => this.#accept(received), warn }),
      sessions: triggers.sessions.within([idOf(bundle)]),
      bundleKey: bundle.key,
      drained: setup.drained,
      warn,
      inBackground: (work) => track(work.catch(warn)),
      async isFirst(name, ms) {
        const options = { revision: ABSENT, expiresAt: Date.now() + ms };
        return (await store.values.set({ ...notes, name }, true, options)) !== undefined;
      },
    };
    this.#conversations = new Conversations(this.#parts);
  }

  get platform(): Platform {
    return this.#parts.platform;
  }

  async report(conversation: string, report: Report): Promise<void> {
    const { platform } = this;
    const { run, trigger } = report;
    const thread = { conversation };
    if (report.type === "question.closed") {
      const close = this.#cards.get(report.questionId);
      this.#cards.delete(report.questionId);
      return close?.(outcomeOf(report.answer));
    }
    if (report.type === "question" && trigger.approvers.length > 0) {
      const asker = { kind: "run", id: run.id, name: `The run of "${trigger.name}"` } as const;
      const close = await showQuestion(platform, thread, asker, report.question, trigger.approvers);
      return void this.#cards.set(report.question.questionId, close);
    }
    await say(platform, thread, describeReport(report));
    const files = (report.type === "answer" && report.files) || [];
    for (const file of files) await sendFile(this.#parts, thread, triggerUser(run.trigger), file);
  }

  /** Only the note in the store comes before the acknowledgement, which has to be quick. */
  async #accept(received: Message | Press): Promise<void> {
    const { isFirst, inBackground } = this.#parts;
    if (this.setup.stopping.aborted) throw new Failure("SHUTTING_DOWN", "The server is shutting down.");
    const isNew = isFirst(received.id, KNOWN_MS);
    // Its place in the line is taken at once, since the store may answer out of order.
    const line =
      received.kind === "message" ? JSON.stringify([received.thread, received.sender]) : received.ticket;
    const handled = Promise.allSettled([isNew, this.#latest.get(line)])
      .then(([noted]) => (noted.status === "fulfilled" && noted.value ? this.#handle(received) : undefined))
      .finally(() => this.#latest.get(line) === handled && this.#latest.delete(line));
    this.#latest.set(line, handled);
    inBackground(handled);
    await isNew;
  }

  async #handle(received: Message | Press): Promise<void> {
    const { platform, warn } = this.#parts;
    const { allow } = this.setup.file;
    try {
      const person = await platform.person(received.sender);
      if (!person) return;
      const { user, standings } = person;
      const isBot = standings.includes("bots") || (received.kind === "message" && received.isAutomated);
      const refused = standings.find((standing) => !allow.includes(standing));
      // Telling a bot that it is refused may set it off again.
      if (isBot && (refused || !allow.includes("bots"))) return;
      if (refused) throw new Failure("FORBIDDEN", `This agent does not answer ${refused}.`);
      await (received.kind === "message"
        ? this.#conversations.take(user, received)
        : this.#answer(user, received));
    } catch (error) {
      if (!(error instanceof Failure)) warn(error);
      await received.whisper(this.#mask(describeError(error)));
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
    const isOpen = await this.#parts.isFirst(`closed ${sha256(press.ticket)}`, KNOWN_MS);
    if (isTaken || isOpen) await press.close(outcomeOf(isTaken ? press.answer : undefined));
  }
}
