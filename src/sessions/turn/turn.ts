// One prompt, from the moment that it is stored to the one event that ends it.

import type { TurnContext } from "../../agent/context.ts";
import { runLoop } from "../../agent/loop.ts";
import { Budget } from "../../agent/model/budget.ts";
import type { Span } from "../../agent/observer.ts";
import { interruptedCall } from "../../agent/pipeline/calls.ts";
import { takeSteers } from "../../agent/steers.ts";
import type { Work } from "../../agent/work.ts";
import { NO_USAGE, type Usage } from "../../wire/content.ts";
import {
  type AgentEvent,
  type Ending,
  type Interruption,
  isDurable,
  isTurnEnd,
  type SessionEvent,
  type TurnEnd,
} from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { ReplayBuffer } from "../../wire/replay.ts";
import type { AuditEvent } from "../../wire/serving/audit.ts";
import { type Snapshot, Subscription } from "../subscription.ts";
import { auditTrail, endDecision } from "./audit-trail.ts";
import { Journal } from "./journal.ts";
import { Pacer } from "./pacer.ts";
import { Questions } from "./questions.ts";
import type { TurnSetup } from "./setup.ts";
import { Steering } from "./steering.ts";

const errorEnding = (error: unknown): Ending => ({
  type: "error",
  code: error instanceof Failure ? error.code : "AGENT_ERROR",
  message: describeError(error),
});

export class Turn {
  readonly questions: Questions;
  readonly steering: Steering;
  readonly #context: TurnContext;
  readonly #span: Span<TurnEnd>;
  readonly #journal: Journal;
  readonly #pacer = new Pacer((event) => this.#write(event));
  readonly #abort = new AbortController();
  readonly #outcome = Promise.withResolvers<Ending | "suspended">();
  readonly #ended = Promise.withResolvers<TurnEnd>();
  readonly #recent = new ReplayBuffer<SessionEvent>({ maxCount: 512, maxBytes: 256 * 1024, sizeOf });
  #subscription?: Subscription;
  /** The reply so far, as written and as announced: the two differ while a write to the store is under way. */
  #writtenText = "";
  #announcedText = "";
  #isOver = false;

  constructor(readonly setup: TurnSetup) {
    const { agent, owner, workspace, state, requestId, protocol, trace, checkpoints } = setup;
    const options = agent.options(setup.options);
    this.#journal = new Journal({ ...setup, announce: (event) => this.#announce(event) });
    const trail = auditTrail(
      (event) => this.#note(event),
      () => this.questions.answeredBy,
    );
    this.#span = agent
      .observe(owner, trail)
      .start("turn", { requestId, protocol, trace, bundle: agent.bundle });
    this.#context = {
      agent,
      owner,
      workspace,
      isUnstored: setup.isUnstored,
      protocol,
      options,
      budget: new Budget(options.limits, state.turn?.spent, (failure) => this.#end(errorEnding(failure))),
      conversation: state.conversation,
      granted: state.conversation.granted,
      unavailable: new Set(),
      signal: this.#abort.signal,
      span: this.#span,
      emit: (event) => {
        // Work that is slow to notice the end must not add to it.
        if (!this.#isOver) this.#pacer.push(event);
      },
      flush: () => this.#flush(),
      checkpoint:
        checkpoints &&
        ((writes) => checkpoints.begin(owner.sessionId, this.#journal.sequence, workspace, writes)),
      ask: setup.attended ? (question, signal) => this.questions.ask(question, signal) : undefined,
    };
    this.questions = new Questions(this.#context, setup.questionTimeoutMs);
    this.steering = new Steering(this.#context);
    if (state.turn) this.steering.open();
  }

  /** Never rejects. */
  get ended(): Promise<TurnEnd> {
    return this.#ended.promise;
  }

  /** Without work, the turn only ends what a dead process left unfinished. */
  begin(work?: Work): void {
    const { agent, credential, lapses } = this.setup;
    const hold = agent.hold();
    if (credential) void this.ended.then(lapses.watch(credential, () => this.interrupt("lapse")));
    void this.#outcome.promise
      .then((outcome) => this.#finish(outcome))
      .then(this.#ended.resolve)
      .finally(() => hold[Symbol.dispose]());
    if (work) this.#note({ kind: "turn", decision: this.setup.state.turn ? "resumed" : "started" });
    if (work) this.#context.budget.startClock();
    else this.interrupt("crash");
    if (work && !this.#isOver) this.#run(work).catch((error) => this.#end(errorEnding(error)));
  }

  /** This turn's events alone, for whoever has just started it. */
  subscribe(): Subscription {
    this.#subscription = new Subscription();
    for (const event of this.#recent.read().items) this.#subscription.push(event);
    void this.ended.then(() => this.#subscription?.finish());
    return this.#subscription;
  }

  interrupt(cause?: Interruption): void {
    this.#end({ type: "session.interrupted", cause });
  }

  /** Stops without ending, so that another process can take over where a question is open. */
  suspend(): void {
    this.#end("suspended");
  }

  /** Uses up this number if it is the next. */
  skip(sequence: number): boolean {
    if (this.#isOver || this.#journal.sequence + 1 !== sequence) return false;
    this.#write({ type: "sequence.skipped" });
    return true;
  }

  snapshot(): Snapshot {
    const { items, gap } = this.#recent.read();
    return {
      sequence: items.at(-1)?.sequence ?? this.setup.sequence,
      recent: items,
      evictedThrough: gap ? (items[0]?.sequence ?? 1) - 1 : 0,
      partial: this.#announcedText,
    };
  }

  /** Nothing is awaited between the last look for a waiting message and the end, so none is left unanswered. */
  async #run(work: Work): Promise<void> {
    if (this.setup.precondition) await this.setup.precondition();
    let final = await work(this.#context);
    while (!this.#isOver && takeSteers(this.#context, final.content)) final = await runLoop(this.#context);
    this.#end({ type: "assistant.final", ...final });
  }

  /** The first outcome wins. */
  #end(outcome: Ending | "suspended"): void {
    // This logs the model calls that are under way, a subagent's too.
    this.#span.cutOff();
    this.#context.budget.stopClock();
    this.#pacer.release();
    this.#isOver = true;
    this.steering.close();
    this.#outcome.resolve(outcome);
    if (outcome === "suspended" || outcome.type !== "assistant.final") this.#abort.abort();
  }

  async #flush(): Promise<void> {
    try {
      await this.#journal.flush();
    } catch (error) {
      this.#end(errorEnding(error));
      throw error;
    }
  }

  async #finish(outcome: Ending | "suspended"): Promise<TurnEnd> {
    const usage: Usage = this.setup.state.turn?.usage ?? NO_USAGE;
    try {
      const decision = outcome === "suspended" ? { decision: outcome } : endDecision(outcome);
      this.#note({ kind: "turn.end", ...decision });
      if (outcome === "suspended") {
        await this.#journal.flush();
        await this.setup.abandon();
        this.#span.end();
        return { type: "session.interrupted", usage };
      }
      if (outcome.type !== "assistant.final") this.#tieUp();
      const files = this.setup.state.turn?.files;
      const end = { ...outcome, usage, ...(files && { files }) };
      this.#write(end);
      await this.#journal.flush();
      return end;
    } catch (error) {
      // The store has failed, so this end can only be announced. The next claim repairs the log.
      await this.setup.abandon();
      const end = { ...errorEnding(error), usage };
      this.#announce(this.#journal.stamp(end));
      return end;
    }
  }

  /** Leaves a history that a provider accepts, and that says truthfully what may have happened. */
  #tieUp(): void {
    const { question, heldCall, openCalls } = this.#context.conversation;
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
    takeSteers({ ...this.#context, emit: (event) => this.#write(event) });
  }

  #note(event: AuditEvent): void {
    const { protocol, requestId } = this.setup;
    this.#journal.note({ protocol, call: String(requestId), ...event });
  }

  #write(event: AgentEvent): void {
    const { credential } = this.setup;
    const stamped = this.#journal.stamp(event.type === "turn.started" ? { ...event, credential } : event);
    if (isDurable(stamped)) this.setup.state.apply(stamped);
    if (event.type === "turn.started") this.steering.open();
    this.#writtenText = replySoFar(this.#writtenText, event);
    this.#journal.write(stamped);
  }

  #announce(event: SessionEvent): void {
    if (isTurnEnd(event)) this.#span.end(event);
    this.#announcedText = replySoFar(this.#announcedText, event);
    this.#recent.push(event);
    this.#subscription?.push(event);
    this.setup.announce(event);
  }
}

/** Durable events count little: their bulk is shared with the conversation. */
function sizeOf(event: SessionEvent): number {
  if (event.type === "subagent.step") return JSON.stringify(event).length;
  return 64 + ("token" in event ? event.token.length : 0);
}

function replySoFar(text: string, event: AgentEvent): string {
  if (event.type === "assistant.delta") return text + event.token;
  return event.type === "assistant.message" || event.type === "model.retrying" ? "" : text;
}
