import type { NewQuestion, TurnContext } from "../../agent/context.ts";
import { newId, sha256 } from "../../system/ids.ts";
import { Queue, whenAborted } from "../../system/waiting.ts";
import type { Answer, Question } from "../../wire/events.ts";
import { SECRET_QUESTION } from "../../wire/serving/logins.ts";

export interface Reply {
  questionId: string;
  binding: string;
  answer: Answer;
  /** Who answers, if it is not the session's own user. */
  by?: string;
}

/** Puts a turn's questions to its user, one at a time. */
export class Questions {
  /** The `by` of the latest reply. */
  answeredBy?: string;
  readonly #queue = new Queue();
  #waiting?: { question: Question; answered: PromiseWithResolvers<Answer | undefined> };

  constructor(
    private readonly turn: Pick<TurnContext, "owner" | "conversation" | "emit" | "flush">,
    private readonly timeoutMs?: number,
  ) {
    // One from before a restart can be answered at once, even before its call has been checked again.
    const { question } = turn.conversation;
    if (question) this.#waiting = { question, answered: Promise.withResolvers() };
  }

  ask(question: NewQuestion, signal: AbortSignal): Promise<Answer | undefined> {
    return this.#queue.run(() => (signal.aborted ? undefined : this.#ask(question, signal)));
  }

  /** True once the answer is stored. One with the wrong binding was given to something else, so it denies. */
  async answer({ questionId, binding, answer, by }: Reply): Promise<boolean> {
    const question = this.turn.conversation.question;
    if (question?.questionId !== questionId) return false;
    this.answeredBy = by;
    const isBound = binding === question.binding;
    // Whoever waits must be able to tell this from no answer at all.
    if (!isBound && question.approval) this.#waiting?.answered.resolve(false);
    await this.#close(isBound ? answer : undefined);
    return isBound && this.turn.conversation.question !== question;
  }

  async #ask(asked: NewQuestion, signal: AbortSignal): Promise<Answer | undefined> {
    const { owner, emit, flush } = this.turn;
    const binding = sha256(JSON.stringify([owner.sessionId, asked.question, asked.approval?.callId]));
    // An approval from before a restart does not hold for a file that has changed since.
    const isChanged = this.#waiting?.question.approval?.change?.before !== asked.approval?.change?.before;
    if (this.#waiting?.question.binding !== binding || isChanged) {
      await this.#close();
      const question = { ...asked, questionId: newId(asked.secret ? SECRET_QUESTION : "q"), binding };
      this.#waiting = { question, answered: Promise.withResolvers() };
      emit({ type: "question", ...question });
    }
    const { answered } = this.#waiting;
    const giveUp = (): void => void this.#close().catch(answered.reject);
    const timer = this.timeoutMs ? setTimeout(giveUp, this.timeoutMs) : undefined;
    whenAborted(signal, giveUp);
    try {
      const [answer] = await Promise.all([answered.promise, flush()]);
      return answer;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
      this.#waiting = undefined;
    }
  }

  async #close(answer?: Answer): Promise<void> {
    const { conversation, emit, flush } = this.turn;
    if (conversation.question) {
      const { questionId, secret } = conversation.question;
      emit({
        type: "question.closed",
        questionId,
        answer: secret && typeof answer === "string" ? true : answer,
      });
    }
    // The call that waits for this flushes before it runs.
    this.#waiting?.answered.resolve(answer);
    await flush();
  }
}
