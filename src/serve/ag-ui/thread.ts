// A thread is a stored session, whose id follows from the agent, the user and the thread's own.
import type { RunAgentInput, UserMessage } from "@ag-ui/core";
import { HttpError } from "../../http/error.ts";
import type { Owner } from "../../sandbox/types.ts";
import { backwardSieve } from "../../sessions/rewinds.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Subscribed } from "../../sessions/subscribers.ts";
import type { Subscription } from "../../sessions/subscription.ts";
import type { TurnRequest } from "../../sessions/turn/setup.ts";
import type { SessionStore, StoredSession } from "../../store/types.ts";
import { sha256 } from "../../system/ids.ts";
import { type Prompt, textOf } from "../../wire/content.ts";
import type { RequestId, SessionEvent } from "../../wire/events.ts";
import { earlierTalk, instructionsOf, newMessages, promptOf, requestIdOf } from "./input.ts";
import { type Asked, answerOf, findAsked } from "./interrupts.ts";

/** What a run reads. */
export interface Reading {
  events: Subscription;
  /** Leaves out what is no longer true. */
  skips?(event: SessionEvent): boolean;
  /** Absent if the run only looks back at a turn, and so must not stop one. */
  stop?(): unknown;
}

type Origin = Pick<TurnRequest, "trace" | "credential">;

type TurnStart = { sequence: number; requestId: RequestId };

export class Thread {
  readonly owner: Owner;
  /** What the client should know of its input. */
  readonly warnings: string[] = [];
  readonly #store: SessionStore;
  readonly #warn = (message: string): void => void this.warnings.push(message);

  /** `sessions` is a view of one agent. */
  constructor(
    private readonly sessions: Sessions,
    user: string,
    private readonly input: RunAgentInput,
  ) {
    const name = JSON.stringify([sessions.agent().bundle.key, user, input.threadId]);
    this.owner = { user, sessionId: `ses_${sha256(name).slice(0, 32)}` };
    this.#store = sessions.agents.runtime.store.sessions;
  }

  /** Answers the open question, or asks it again, or starts a turn. */
  async begin(origin: Origin): Promise<Reading> {
    const session = await this.sessions.find(this.owner);
    for (const entry of this.input.resume ?? []) {
      const asked = session && (await findAsked(this.#store, session.id, entry));
      const reading = asked && (await this.#resume(asked, () => answerOf(entry, asked)));
      if (reading) return reading;
      if (!asked) this.#warn("An entry of `resume` names no interrupt of this thread, and was ignored.");
    }
    const asking = session && session.state !== "idle" && (await this.#askAgain());
    return asking || this.#send(session, origin);
  }

  /** For a question that has timed out or has had its answer, the run tells what came of it, unless there is more to say. */
  async #resume(asked: Asked, answer: () => boolean | string): Promise<Reading | undefined> {
    const { sessions, owner } = this;
    const said = newMessages(this.input.messages, asked.requestId);
    using opened = new DisposableStack();
    const subscribed = await sessions.subscribe(owner, asked.sequence);
    opened.use(subscribed.events);
    const isOpen = subscribed.question?.questionId === asked.questionId;
    if (isOpen) {
      const reply = { questionId: asked.questionId, binding: asked.binding, answer: answer() };
      if (said.length > 0) await sessions.steer(owner, promptOf(said, this.#warn));
      await sessions.answer(owner, reply);
    } else {
      this.#warn("The interrupt had expired or been answered already, so this answer changes nothing.");
      if (said.length > 0) return undefined;
    }
    opened.move();
    return { ...readingOf(subscribed), stop: isOpen ? () => sessions.interrupt(owner) : undefined };
  }

  /** No answer is not a refusal, and a client that has lost the interrupt needs it again. */
  async #askAgain(): Promise<Reading | undefined> {
    const { question, events } = await this.sessions.subscribe(this.owner, "latest");
    events[Symbol.dispose]();
    if (!question) return undefined;
    if (newMessages(this.input.messages, question.requestId).length > 0) {
      this.#warn("The new message was not taken, because an interrupt is open. Send it with `resume`.");
    }
    return readingOf(await this.sessions.subscribe(this.owner, question.sequence - 1));
  }

  async #send(session: StoredSession | undefined, origin: Origin): Promise<Reading> {
    const { sessions, owner, input } = this;
    const waiting = newMessages(input.messages);
    // A run that failed leaves its message unanswered. Sent alone, that is another try.
    const unseen = session && waiting.length > 1 ? newMessages(input.messages, await this.#lastTaken()) : [];
    const said = unseen.length > 0 ? unseen : waiting;
    const [first, last] = [said[0], said.at(-1)];
    if (!first || !last)
      throw new HttpError(400, "EMPTY_MESSAGE", "`messages` must end with a user's message.");

    const prompt = [...(session ? [] : earlierTalk(input.messages, first)), ...promptOf(said, this.#warn)];
    await (session ? this.#forgetDropped(first, prompt) : this.#create());
    const turn = await sessions.send(owner, prompt, {
      ...origin,
      requestId: requestIdOf(last),
      protocol: "ag-ui",
      attended: true,
      options: { instructions: instructionsOf(input) },
    });
    return { events: turn.subscribe(), stop: () => turn.interrupt() };
  }

  /** A client edits a message, or asks for another answer, by sending the thread as it was up to there. */
  async #forgetDropped(first: UserMessage, prompt: Prompt): Promise<void> {
    const { messages } = this.input;
    const earlier = messages.slice(0, messages.indexOf(first)).filter((message) => message.role === "user");
    const kept = new Set(earlier.map(requestIdOf));
    const counts = backwardSieve();
    const events = this.#store.read(this.owner.sessionId, { newestFirst: true }, (event) => {
      const { type, sequence, requestId } = event;
      const isForeign = event.type === "turn.started" && event.protocol !== "ag-ui";
      return counts(event) ? { type, sequence, requestId, isForeign } : undefined;
    });
    let hasAnswer = false;
    let dropped: TurnStart | undefined;
    for await (const { type, isForeign, ...turn } of events) {
      hasAnswer ||= type === "assistant.final";
      if (type !== "turn.started") continue;
      // The client never had it, so it cannot have dropped it.
      if (isForeign) return;
      // Another try at a failed turn must know which of its calls have run.
      if (!hasAnswer && turn.requestId === requestIdOf(first)) return;
      // A client may also send only what is new.
      if (kept.size === 0 && (dropped || turn.requestId !== requestIdOf(first))) return;
      if (!kept.has(turn.requestId)) {
        dropped = turn;
        continue;
      }
      if (dropped) await this.sessions.rewind(this.owner, dropped.sequence, turn.requestId);
      return;
    }
    if (dropped && kept.size === 0) await this.#forgetIfRepeated(dropped, prompt);
  }

  /** The thread's only message has come again. Its text counts too, since a script may give all its messages one id. */
  async #forgetIfRepeated({ sequence, requestId }: TurnStart, prompt: Prompt): Promise<void> {
    const range = { after: sequence - 1, through: sequence };
    const [event] = await Array.fromAsync(this.#store.read(this.owner.sessionId, range));
    if (event?.type === "turn.started" && textOf(event.content) === textOf(prompt))
      await this.sessions.rewind(this.owner, sequence, requestId);
  }

  async #create(): Promise<void> {
    try {
      await this.sessions.create(this.owner.user, { id: this.owner.sessionId, durable: false });
    } catch (error) {
      // Another request was quicker.
      if (!(await this.sessions.find(this.owner))) throw error;
    }
  }

  async #lastTaken(): Promise<RequestId | undefined> {
    const events = this.#store.read(this.owner.sessionId, { newestFirst: true }, ({ requestId }) => ({
      requestId,
    }));
    for await (const { requestId } of events) return requestId;
    return undefined;
  }
}

function readingOf({ events, latest, question, partial }: Subscribed): Reading {
  function skips({ type, sequence }: SessionEvent): boolean {
    if (type === "question") return sequence <= latest && sequence !== question?.sequence;
    // The reply's first deltas are gone, so it is sent whole at its end.
    return type === "assistant.delta" && partial !== undefined;
  }
  return { events, skips };
}
