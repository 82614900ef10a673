// What people's messages and presses do to their sessions.
import type { Owner } from "../../sandbox/types.ts";
import type { StoredSession } from "../../store/types.ts";
import { sha256 } from "../../system/ids.ts";
import { whenAborted } from "../../system/waiting.ts";
import type { Prompt } from "../../wire/content.ts";
import type { Question } from "../../wire/events.ts";
import { Failure, isFailure } from "../../wire/failure.ts";
import { PUBLIC_SESSION } from "../../wire/users.ts";
import type { Ticket } from "./cards.ts";
import type { Message, Press } from "./platform.ts";
import { promptOf } from "./prompt.ts";
import { type ChannelContext, relay } from "./relay.ts";

/** A turn may end, and another begin, between steering and sending. */
const DELIVERY_TRIES = 3;
/** Longer than taking a turn over lasts. */
const TAKEOVER_MS = 5000;

const PUBLIC_NOTE = "You are answering in a chat thread that other people can read.";
const USE_THE_FIELD =
  "That message was not passed on. Answer in the question's own field, and if the message holds a secret, delete it.";

export interface ConversationParts extends ChannelContext {
  bundleKey: string;
  drained: AbortSignal;
  /** True for only one caller within `ms`, over all replicas. */
  isFirst(name: string, ms: number): Promise<boolean>;
  /** For work that a server should finish before it exits. */
  inBackground(work: Promise<unknown>): void;
}

export class Conversations {
  constructor(private readonly parts: ConversationParts) {}

  async take(user: string, message: Message): Promise<void> {
    const { sessions, inBackground } = this.parts;
    const { thread, isPrivate } = message;
    const digest = sha256(JSON.stringify([this.parts.bundleKey, user, thread.conversation, thread.id]));
    const owner = { user, sessionId: `${isPrivate ? "ses" : PUBLIC_SESSION}_${digest.slice(0, 32)}` };
    const session = await this.#open(owner);

    if (session.state !== "idle") {
      await this.#rejoin(session, message);
      const text = await message.text();
      if (/^stop[.!]?$/i.test(text)) return void (await sessions.interrupt(owner));
      const question = await this.#openQuestion(owner);
      if (question?.secret) return message.whisper(USE_THE_FIELD);
      if (question?.questionType === "input" && text && message.files.length === 0) {
        const { questionId, binding } = question;
        if (await sessions.answer(owner, { questionId, binding, answer: text })) return;
      }
    }
    await this.#deliver(owner, message, await promptOf(this.parts, session, message));
    inBackground(message.markSeen());
  }

  /** False if the question is no longer open. */
  async answer(user: string, { id, questionId, binding }: Ticket, press: Press): Promise<boolean> {
    const owner = { user, sessionId: id };
    const session = await this.#find(owner);
    if (!session) throw new Failure("FORBIDDEN", "Only the person who asked may answer.");
    await this.#rejoin(session, press);
    return this.parts.sessions.answer(owner, { questionId, binding, answer: press.answer });
  }

  async #deliver(owner: Owner, message: Message, prompt: Prompt): Promise<void> {
    const { sessions, inBackground } = this.parts;
    const options = message.isPrivate
      ? ({ audience: "private" } as const)
      : ({ audience: "public", writesNoMemory: true, instructions: PUBLIC_NOTE } as const);
    const request = { requestId: message.id, protocol: "channel", attended: true, options } as const;
    for (let tries = 1; !(await sessions.steer(owner, prompt)); tries++) {
      try {
        const turn = await sessions.send(owner, prompt, request);
        return inBackground(relay(this.parts, message, owner, turn.subscribe()));
      } catch (error) {
        if (!isFailure(error, "BUSY") || tries === DELIVERY_TRIES) throw error;
      }
    }
  }

  /** Whoever showed the turn has gone with the process that ran it, so one replica takes over both. */
  async #rejoin({ id, user, state, sequence }: StoredSession, place: Message | Press): Promise<void> {
    const { sessions, isFirst, inBackground, drained } = this.parts;
    if (state !== "abandoned" || !(await isFirst(`${id} ${sequence}`, TAKEOVER_MS))) return;
    const owner = { user, sessionId: id };
    const { events, running, after, latest } = await sessions.subscribe(owner, sequence);
    if (!running && latest === after) return events[Symbol.dispose]();
    // A session's events do not end when its turn is handed on again.
    const leave = (): void => events.finish();
    whenAborted(drained, leave);
    inBackground(
      relay(this.parts, place, owner, events).finally(() => {
        drained.removeEventListener("abort", leave);
        events[Symbol.dispose]();
      }),
    );
  }

  async #openQuestion(owner: Owner): Promise<Question | undefined> {
    const { events, question } = await this.parts.sessions.subscribe(owner, "latest");
    events[Symbol.dispose]();
    return question;
  }

  async #find(owner: Owner): Promise<StoredSession | undefined> {
    try {
      return await this.parts.sessions.get(owner);
    } catch (error) {
      if (!isFailure(error, "SESSION_NOT_FOUND")) throw error;
    }
  }

  async #open(owner: Owner): Promise<StoredSession> {
    const { sessions } = this.parts;
    const known = await this.#find(owner);
    if (known) return known;
    await sessions.create(owner.user, { id: owner.sessionId }).catch(async (error) => {
      // Another replica was quicker.
      if (!(await this.#find(owner))) throw error;
    });
    return sessions.get(owner);
  }
}
