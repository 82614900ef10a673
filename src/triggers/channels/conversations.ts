// What people's messages and presses do to their sessions.
import type { Owner } from "../../sandbox/types.ts";
import { isClosedQuestion } from "../../sessions/subscribers.ts";
import type { Subscription } from "../../sessions/subscription.ts";
import type { StoredSession } from "../../store/types.ts";
import { sha256 } from "../../system/ids.ts";
import { whenAborted } from "../../system/waiting.ts";
import type { Prompt } from "../../wire/content.ts";
import { isTurnEnd, type Question, type SessionEvent } from "../../wire/events.ts";
import { Failure, isFailure } from "../../wire/failure.ts";
import { PUBLIC_SESSION } from "../../wire/users.ts";
import type { Ticket } from "./cards.ts";
import type { Entry, Progress } from "./inbox.ts";
import type { Address, Message, Press } from "./platform.ts";
import { promptOf } from "./prompt.ts";
import type { ChannelContext, Following } from "./relay.ts";

/** A turn may end, and another begin, between steering and sending. */
const DELIVERY_TRIES = 3;

const PUBLIC_NOTE = "You are answering in a chat thread that other people can read.";
const USE_THE_FIELD =
  "That message was not passed on. Answer in the question's own field, and if the message holds a secret, delete it.";

const steerIdOf = ({ id }: Address): string => `steer_${sha256(id).slice(0, 32)}`;

export interface ConversationParts extends ChannelContext {
  bundleKey: string;
  drained: AbortSignal;
  /** For work that a server should finish before it exits. */
  inBackground(work: Promise<unknown>): void;
}

export class Conversations {
  constructor(private readonly parts: ConversationParts) {}

  /** Gives the turn to show, if the message starts one. */
  async take(user: string, message: Message, entry: Entry): Promise<Following | undefined> {
    const { sessions, inBackground } = this.parts;
    const { thread, isPrivate } = message;
    const digest = sha256(JSON.stringify([this.parts.bundleKey, user, thread.conversation, thread.id]));
    const owner = { user, sessionId: `${isPrivate ? "ses" : PUBLIC_SESSION}_${digest.slice(0, 32)}` };
    const session = await this.#open(owner);
    const turn = { owner, startsAfter: session.sequence, shown: session.sequence, replies: 0 };

    if (session.state !== "idle") {
      const text = await message.text();
      if (/^stop[.!]?$/i.test(text)) {
        if (await entry.advance({ ...turn, stops: true })) await sessions.interrupt(owner);
        return undefined;
      }
      const question = await this.#openQuestion(owner);
      if (question?.secret) return void (await message.whisper(USE_THE_FIELD));
      if (question?.questionType === "input" && text && message.files.length === 0) {
        const { questionId, binding } = question;
        if (!(await entry.advance({ ...turn, answers: questionId }))) return undefined;
        if (await sessions.answer(owner, { questionId, binding, answer: text })) return undefined;
      }
    }
    const prompt = await promptOf(this.parts, session, message);
    if (!(await entry.advance(turn))) return undefined;
    const events = await this.#deliver(owner, message, prompt);
    inBackground(message.markSeen());
    return events && { turn, events };
  }

  /** Whether the message went into a turn that was running, as a steer, as the answer to its question or to stop it. */
  async hasJoined(message: Address, { owner, startsAfter, answers, stops }: Progress): Promise<boolean> {
    const steerId = steerIdOf(message);
    const stored = this.parts.sessions.agents.runtime.store.sessions;
    for await (const event of stored.read(owner.sessionId, { after: startsAfter })) {
      if (stops && isTurnEnd(event)) return true;
      if (event.type === "steer.queued" && event.steerId === steerId) return true;
      if (event.type === "question.closed" && event.questionId === answers && event.answer) return true;
    }
    return false;
  }

  /** For a turn that another process was showing. Subscribing also takes the turn up, if that process has died. */
  async rejoin(turn: Progress): Promise<Following> {
    const { sessions, drained } = this.parts;
    const subscribed = await sessions.subscribe(turn.owner, turn.shown);
    const { events } = subscribed;
    // A session's events do not end when its turn is handed on again.
    const leave = (): void => events.finish();
    whenAborted(drained, leave);
    async function* read(): AsyncGenerator<SessionEvent> {
      using opened = new DisposableStack();
      opened.defer(() => drained.removeEventListener("abort", leave));
      for await (const event of opened.use(events)) if (!isClosedQuestion(event, subscribed)) yield event;
    }
    return { turn, events: read() };
  }

  /** False if the question is no longer open. */
  async answer(user: string, { id, questionId, binding }: Ticket, press: Press): Promise<boolean> {
    const owner = { user, sessionId: id };
    if (!(await this.find(owner))) throw new Failure("FORBIDDEN", "Only the person who asked may answer.");
    return this.parts.sessions.answer(owner, { questionId, binding, answer: press.answer });
  }

  async #deliver(owner: Owner, message: Message, prompt: Prompt): Promise<Subscription | undefined> {
    const { sessions } = this.parts;
    const options = message.isPrivate
      ? ({ audience: "private" } as const)
      : ({ audience: "public", writesNoMemory: true, instructions: PUBLIC_NOTE } as const);
    const request = { requestId: message.id, protocol: "channel", attended: true, options } as const;
    for (let tries = 1; !(await sessions.steer(owner, prompt, steerIdOf(message))); tries++) {
      try {
        return (await sessions.send(owner, prompt, request)).subscribe();
      } catch (error) {
        if (!isFailure(error, "BUSY") || tries === DELIVERY_TRIES) throw error;
      }
    }
  }

  async #openQuestion(owner: Owner): Promise<Question | undefined> {
    const { events, question } = await this.parts.sessions.subscribe(owner, "latest");
    events[Symbol.dispose]();
    return question;
  }

  async find(owner: Owner): Promise<StoredSession | undefined> {
    try {
      return await this.parts.sessions.get(owner);
    } catch (error) {
      if (!isFailure(error, "SESSION_NOT_FOUND")) throw error;
    }
  }

  async #open(owner: Owner): Promise<StoredSession> {
    const { sessions } = this.parts;
    const known = await this.find(owner);
    if (known) return known;
    await sessions.create(owner.user, { id: owner.sessionId }).catch(async (error) => {
      // Another replica was quicker.
      if (!(await this.find(owner))) throw error;
    });
    return sessions.get(owner);
  }
}
