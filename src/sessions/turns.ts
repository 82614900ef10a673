// The turns that this process runs: claiming their sessions, taking over from the dead, and handing over at exit.

import type { Agent } from "../agent/agent.ts";
import { Conversation } from "../agent/conversation.ts";
import { carryOn, type Job } from "../agent/jobs.ts";
import type { RunOptions } from "../agent/run.ts";
import type { Owner } from "../sandbox/types.ts";
import { ANONYMOUS, type Store, type StoredSession } from "../store/types.ts";
import { textOf } from "../wire/content.ts";
import { isTurnEnd, type SessionEvent, type StoredEvent } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import { ConversationCache } from "./conversation-cache.ts";
import { unfinishedTurn } from "./history.ts";
import { expose } from "./replicas.ts";
import { Turn } from "./turn.ts";

/** More than the events that a dead process can have announced without storing them. */
const SEQUENCE_LEAP = 1_000_000;

export interface TurnRequest extends RunOptions {
  /** The caller's name for the turn, which its events carry. */
  requestId: string;
  /** Whether anybody is there to answer questions. */
  attended: boolean;

  /** Gets the turn's events. It must not throw. */
  onEvent?(event: SessionEvent): void;
}

export interface TurnsOptions {
  store: Store;
  questionTimeoutMs?: number;
  announce(owner: Owner, event: SessionEvent): void;
}

interface Claim {
  conversation: Conversation;
  sequence: number;
  /** The request that a dead process left unfinished. */
  unfinished?: string;
}

export class Turns {
  readonly running = new Map<string, Turn>();
  readonly #cache = new ConversationCache();
  readonly #recoveries = new Map<string, Promise<void>>();
  #isDraining = false;

  constructor(private readonly options: TurnsOptions) {}

  /** A new turn supersedes whatever a dead process left, an open approval included. */
  async start(agent: Agent, owner: Owner, job: Job, request: TurnRequest): Promise<Turn> {
    this.#refuseIfDraining();
    using _held = hold(agent);
    await this.recover(owner);
    const claim = await this.#claim(owner.sessionId);
    if (!claim) {
      throw new Failure("BUSY", "The session is in the middle of a turn. Wait for it, or interrupt it.");
    }
    if (claim.unfinished === undefined) return this.#begin(agent, owner, claim, request, job);

    const end = await this.#begin(agent, owner, claim, { requestId: claim.unfinished, attended: false })
      .ended;
    if (end.type === "error") throw new Failure(end.code, end.message);
    return this.start(agent, owner, job, request);
  }

  /** A turn that no other process can see or take over. Its workspace, if private, goes with it. */
  startUnstored(
    agent: Agent,
    owner: Owner,
    conversation: Conversation,
    job: Job,
    request: TurnRequest,
  ): Turn {
    this.#refuseIfDraining();
    const turn = new Turn({
      ...request,
      agent,
      owner,
      conversation,
      sequence: 0,
      attended: false,
      workspace: agent.workspaces.open(owner, { throwaway: owner.user === ANONYMOUS }),
      save: async () => {},
      abandon: async () => {},
      announce: (event) => {
        this.options.announce(owner, event);
        request.onEvent?.(event);
      },
    });
    this.running.set(owner.sessionId, turn);
    void turn.ended.then(() => {
      this.running.delete(owner.sessionId);
      return agent.workspaces.discard(owner);
    });
    turn.begin(job);
    return turn;
  }

  /**
   * Takes over an abandoned turn: it goes on if it was waiting for an approval, and otherwise ends.
   * Without an agent, this only waits for a takeover that is under way.
   */
  recover(owner: Owner, agent?: Agent): Promise<void> | undefined {
    const { sessionId } = owner;
    if (agent && !this.#recoveries.has(sessionId)) {
      const recovery = this.#recover(agent, owner).finally(() => this.#recoveries.delete(sessionId));
      this.#recoveries.set(sessionId, recovery);
    }
    return this.#recoveries.get(sessionId);
  }

  /** Lets turns finish within the deadline. One that waits for an approval is left for the next process. */
  async drain(deadlineMs: number): Promise<void> {
    this.#isDraining = true;
    this.#cache.close();
    const deadline = setTimeout(() => {
      for (const turn of this.running.values()) turn.interrupt();
    }, deadlineMs);
    for (const turn of this.running.values()) this.#handOver(turn);
    while (this.running.size > 0) await Promise.all([...this.running.values()].map((turn) => turn.ended));
    clearTimeout(deadline);
  }

  #refuseIfDraining(): void {
    if (this.#isDraining) {
      throw new Failure("SHUTTING_DOWN", "The server is shutting down. Send the message again.");
    }
  }

  #handOver(turn: Turn): void {
    const { question, heldCall } = turn.options.conversation;
    if (heldCall) turn.suspend();
    else if (question) turn.interrupt();
  }

  async #recover(agent: Agent, owner: Owner): Promise<void> {
    using _held = hold(agent);
    const claim = this.#isDraining ? undefined : await this.#claim(owner.sessionId);
    if (!claim) return;
    // Giving it up this way keeps the leap in sequence numbers for the next turn.
    if (claim.unfinished === undefined) return this.options.store.sessions.abandon(owner.sessionId);
    const request = { requestId: claim.unfinished, attended: true };
    if (claim.conversation.heldCall) this.#begin(agent, owner, claim, request, carryOn);
    else await this.#begin(agent, owner, claim, request).ended;
  }

  async #claim(sessionId: string): Promise<Claim | undefined> {
    const { sessions } = this.options.store;
    const stored = await sessions.claim(sessionId);
    if (!stored) return undefined;
    try {
      const claim = await this.#load(stored);
      // A drain that began meanwhile would not wait for this turn.
      this.#refuseIfDraining();
      return claim;
    } catch (error) {
      await sessions.abandon(sessionId);
      throw error;
    }
  }

  async #load({ id, state, sequence, updatedAt }: StoredSession): Promise<Claim> {
    const known = this.#cache.take(id) ?? { conversation: new Conversation(), sequence: 0 };
    const events =
      known.sequence < sequence ? await this.options.store.sessions.events(id, known.sequence) : [];
    const { conversation } = known;
    for (const event of events) conversation.apply(event);
    if (state !== "abandoned") return { conversation, sequence };
    // The leap grows with time, so that it also passes an earlier leap that could not be stored.
    const leap = SEQUENCE_LEAP + Math.max(0, Date.now() - updatedAt);
    return { conversation, sequence: sequence + leap, unfinished: unfinishedTurn(events)[0]?.requestId };
  }

  #begin(
    agent: Agent,
    owner: Owner,
    { conversation, sequence }: Claim,
    request: TurnRequest,
    job?: Job,
  ): Turn {
    const { store, questionTimeoutMs, announce } = this.options;
    const { sessionId } = owner;
    const leave = (): void => {
      if (this.running.get(sessionId) === turn) this.running.delete(sessionId);
    };
    const turn: Turn = new Turn({
      ...request,
      agent,
      owner,
      conversation,
      sequence,
      questionTimeoutMs,
      workspace: agent.workspaces.open(owner),
      save: async (events) => {
        const last = events.at(-1) as StoredEvent;
        const release = isTurnEnd(last);
        await store.sessions.append(sessionId, events, { release, title: titleOf(events) });
        if (release) this.#cache.put(sessionId, { conversation, sequence: last.sequence });
      },
      abandon: () => store.sessions.abandon(sessionId).then(leave),
      announce: (event) => {
        if (isTurnEnd(event)) leave();
        relay?.(event);
        announce(owner, event);
        request.onEvent?.(event);
        if (this.#isDraining && event.type === "question") this.#handOver(turn);
      },
    });
    const relay = store.bus && expose(store.bus, turn);
    this.running.set(sessionId, turn);
    turn.begin(job);
    return turn;
  }
}

/** Keeps an agent that is replaced while a session is being claimed from closing under its turn. */
const hold = (agent: Agent): Disposable => ({ [Symbol.dispose]: agent.hold() });

function titleOf([first]: StoredEvent[]): string | undefined {
  if (first?.type !== "turn.started") return undefined;
  return clip(clip(textOf(first.content), 400).trim().replace(/\s+/g, " "), 80);
}
