// One prompt, from the moment that it is stored to the one event that ends it.

import type { Agent } from "../agent/agent.ts";
import type { Conversation } from "../agent/conversation.ts";
import type { Job } from "../agent/jobs.ts";
import { interruptedCall } from "../agent/pipeline/calls.ts";
import type { Run, RunOptions } from "../agent/run.ts";
import type { Owner, Workspace } from "../sandbox/types.ts";
import { addUsage, NO_USAGE, type Usage } from "../wire/content.ts";
import { type AgentEvent, isDurable, type SessionEvent, type TurnEnd } from "../wire/events.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { ReplayBuffer } from "../wire/replay.ts";
import { Journal, type JournalOptions } from "./journal.ts";
import { Pacer } from "./pacer.ts";
import { Questions } from "./questions.ts";

export interface TurnOptions extends JournalOptions, RunOptions {
  agent: Agent;
  owner: Owner;
  workspace: Workspace;
  conversation: Conversation;
  /** Whether anybody is there to answer questions. */
  attended: boolean;

  questionTimeoutMs?: number;
  /** Gives the session up with the turn unfinished. */
  abandon(): Promise<void>;
}

/** What a reader who comes late needs beyond the stored events. */
export interface Snapshot {
  /** Of the last event announced. */
  sequence: number;
  recent: SessionEvent[];
  /** Events up to this sequence number are no longer in `recent`. */
  evictedThrough: number;
  /** The text of the reply that is being written. */
  partial: string;
}

const errorEnd = (error: unknown): TurnEnd => ({
  type: "error",
  code: error instanceof Failure ? error.code : "AGENT_ERROR",
  message: describeError(error),
});

export class Turn {
  readonly questions: Questions;
  readonly #run: Run;
  readonly #journal: Journal;
  readonly #pacer = new Pacer((event) => this.#write(event));
  readonly #abort = new AbortController();
  readonly #outcome = Promise.withResolvers<TurnEnd | "suspended">();
  readonly #ended = Promise.withResolvers<TurnEnd>();
  readonly #recent = new ReplayBuffer<SessionEvent>({ maxCount: 512, maxBytes: 256 * 1024, sizeOf });
  /** The reply so far, as written and as announced: the two differ while a write to the store is under way. */
  #writtenText = "";
  #announcedText = "";
  #sideUsage: Usage = NO_USAGE;
  #isOver = false;

  constructor(readonly options: TurnOptions) {
    this.#journal = new Journal({ ...options, announce: (event) => this.#announce(event) });
    this.#run = {
      ...options,
      signal: this.#abort.signal,
      granted: options.conversation.granted,
      emit: (event) => {
        // Work that is slow to notice the end must not add to it.
        if (!this.#isOver) this.#pacer.push(event);
      },
      flush: () => this.#flush(),
      spend: (usage) => {
        this.#sideUsage = addUsage(this.#sideUsage, usage);
      },
      ask: options.attended ? (question, signal) => this.questions.ask(question, signal) : undefined,
    };
    this.questions = new Questions(this.#run, options.questionTimeoutMs);
  }

  /** Never rejects. */
  get ended(): Promise<TurnEnd> {
    return this.#ended.promise;
  }

  /** Without a job, the turn only ends what a dead process left unfinished. */
  begin(job?: Job): void {
    const release = this.options.agent.hold();
    void this.#outcome.promise
      .then((outcome) => this.#finish(outcome))
      .then(this.#ended.resolve)
      .finally(release);
    if (!job) this.interrupt();
    job?.(this.#run).then(
      (content) => {
        const usage = addUsage(this.options.conversation.usage, this.#sideUsage);
        this.#end({ type: "assistant.final", content, usage });
      },
      (error) => this.#end(errorEnd(error)),
    );
  }

  interrupt(): void {
    this.#end({ type: "session.interrupted" });
  }

  /** Stops without ending, so that another process can take over where a question is open. */
  suspend(): void {
    this.#end("suspended");
  }

  snapshot(): Snapshot {
    const { items, gap } = this.#recent.read();
    return {
      sequence: items.at(-1)?.sequence ?? this.options.sequence,
      recent: items,
      evictedThrough: gap ? (items[0]?.sequence ?? 1) - 1 : 0,
      partial: this.#announcedText,
    };
  }

  /** The first outcome wins. */
  #end(outcome: TurnEnd | "suspended"): void {
    this.#pacer.release();
    this.#isOver = true;
    this.#outcome.resolve(outcome);
    if (outcome === "suspended" || outcome.type !== "assistant.final") this.#abort.abort();
  }

  async #flush(): Promise<void> {
    try {
      await this.#journal.flush();
    } catch (error) {
      this.#end(errorEnd(error));
      throw error;
    }
  }

  async #finish(outcome: TurnEnd | "suspended"): Promise<TurnEnd> {
    try {
      if (outcome === "suspended") {
        await this.#journal.flush();
        await this.options.abandon();
        return { type: "session.interrupted" };
      }
      if (outcome.type !== "assistant.final") this.#tieUp();
      this.#write(outcome);
      await this.#journal.flush();
      return outcome;
    } catch (error) {
      // The store has failed, so this end can only be announced. The next claim repairs the log.
      await this.options.abandon();
      const end = this.#journal.stamp(errorEnd(error));
      this.#announce(end);
      return end;
    }
  }

  /** Leaves a history that a provider accepts, and that says truthfully what may have happened. */
  #tieUp(): void {
    const { question, heldCall, openCalls } = this.options.conversation;
    if (question) this.#write({ type: "question.closed", questionId: question.questionId });
    if (this.#writtenText.trim() && openCalls.size === 0) {
      this.#write({
        type: "assistant.message",
        content: [{ type: "text", text: this.#writtenText }],
        usage: NO_USAGE,
        unfinished: true,
      });
    }
    for (const [callId, { call, started }] of openCalls) {
      if (!started) this.#write({ type: "tool.call.started", callId, tool: call.tool, args: call.args });
      this.#write(interruptedCall(call, started && callId !== heldCall));
    }
  }

  #write(event: AgentEvent): void {
    if (isDurable(event)) this.options.conversation.apply(event);
    this.#writtenText = replySoFar(this.#writtenText, event);
    this.#journal.write(event);
  }

  #announce(event: SessionEvent): void {
    this.#announcedText = replySoFar(this.#announcedText, event);
    this.#recent.push(event);
    this.options.announce(event);
  }
}

/** Durable events count little: their bulk is shared with the conversation. */
function sizeOf(event: SessionEvent): number {
  return 64 + ("token" in event ? event.token.length : 0);
}

function replySoFar(text: string, event: AgentEvent): string {
  if (event.type === "assistant.delta") return text + event.token;
  return event.type === "assistant.message" || event.type === "model.retrying" ? "" : text;
}
