// The turns that this process runs: claiming their sessions, taking over from a process that died, and handing over at exit.

import type { Agent } from "../agent/agent.ts";
import { carryOn, type Work } from "../agent/work.ts";
import type { Owner } from "../sandbox/types.ts";
import { ANONYMOUS, type Store } from "../store/types.ts";
import { nextTask } from "../system/waiting.ts";
import { attachmentsOf, textOf } from "../wire/content.ts";
import { isTurnEnd, type RequestId, type StoredEvent } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import type { Lapses } from "./lapses.ts";
import { broadcast, expose } from "./replicas.ts";
import { SessionState } from "./state.ts";
import { StateCache } from "./state-cache.ts";
import type { Subscribers } from "./subscribers.ts";
import type { Leftovers } from "./turn/leftovers.ts";
import type { KnownRequest, TurnRequest } from "./turn/setup.ts";
import { Turn } from "./turn/turn.ts";

/** More than the events that a dead process can have announced without storing them. */
const SEQUENCE_LEAP = 1_000_000;

interface Claim {
  state: SessionState;
  /** The number that the next event follows. */
  sequence: number;
}

export class Supervisor {
  readonly running = new Map<string, Turn>();
  readonly #cache = new StateCache(() => this.running.size > 1);
  readonly #recoveries = new Map<string, Promise<void>>();
  #isDraining = false;

  constructor(
    private readonly store: Store,
    private readonly subscribers: Subscribers,
    private readonly lapses: Lapses,
    private readonly leftovers: Leftovers,
    private readonly questionTimeoutMs?: number,
    private readonly checkpoints?: Checkpoints,
  ) {}

  async start(agent: Agent, owner: Owner, work: Work, request: TurnRequest): Promise<Turn> {
    // An agent that is replaced while the session is being claimed must not close under its turn.
    using _held = agent.hold();
    return this.#begin(agent, owner, await this.#claimIdle(agent, owner), request, work);
  }

  /** Gives the rewind's own number. What the user has allowed with "always" stays allowed. */
  async rewind(agent: Agent, owner: Owner, before: number, requestId: RequestId): Promise<number> {
    const { sessions, bus } = this.store;
    const { sessionId } = owner;
    using _held = agent.hold();
    const claim = await this.#claimIdle(agent, owner);
    const sequence = claim.sequence + 1;
    const event: StoredEvent = {
      type: "session.rewound",
      before,
      sequence,
      requestId,
      timestamp: Date.now(),
    };
    try {
      const start = { after: 0, granted: claim.state.conversation.granted };
      const state = await SessionState.fold(sessions, sessionId, start, before - 1);
      state.apply(event);
      await sessions.append(sessionId, [event], { release: true, bookmark: state.bookmark() ?? start });
      this.#cache.put(sessionId, state);
    } catch (error) {
      await sessions.abandon(sessionId);
      throw error;
    }
    if (bus) broadcast(bus, sessionId, event);
    this.subscribers.announce(sessionId, event);
    return sequence;
  }

  /**
   * No other process can see it. Only its usage and audit records are stored, and its `session` memories and a
   * private workspace go with it.
   */
  startUnstored(agent: Agent, owner: Owner, work: Work, request: TurnRequest): Turn {
    this.#refuseIfDraining();
    const session = { session: owner.sessionId, user: owner.user, bundle: agent.bundle.key };
    let hasRemembered = false;
    const turn = new Turn({
      ...request,
      agent,
      owner,
      state: new SessionState(),
      lapses: this.lapses,
      sequence: 0,
      isUnstored: true,
      attended: false,
      workspace: agent.workspaces.open(owner, { throwaway: owner.user === ANONYMOUS }),
      save: async (events, audit) => {
        await this.store.sessions.account(session, events, audit);
        // The audit records also name the calls of subagents.
        hasRemembered ||= audit.some(({ name }) => name === "remember");
        if (hasRemembered && events.some(isTurnEnd))
          await this.store.memories.forgetSession({ ...owner, bundle: session.bundle });
      },
      abandon: async () => {},
      announce: () => {},
    });
    this.running.set(owner.sessionId, turn);
    void turn.ended.then(async () => {
      this.running.delete(owner.sessionId);
      const keep = turn.setup.workspace.root !== agent.workspaces.open(owner, { throwaway: true }).root;
      await agent.leave(owner.sessionId, { keep });
      return agent.workspaces.discard(owner);
    });
    turn.begin(work);
    return turn;
  }

  /**
   * Takes over an abandoned turn: it goes on if it was waiting for an approval or is a trigger's, and otherwise ends.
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

  /** For a session that has been deleted: drops what is kept of it, and ends its subscriptions. */
  forget(sessionId: string): void {
    this.#cache.take(sessionId);
    this.subscribers.announce(sessionId);
  }

  /** Lets turns finish within the deadline. One that waits for an approval is left for the next process. */
  async drain(deadlineMs: number): Promise<void> {
    this.#isDraining = true;
    this.#cache.close();
    const deadline = setTimeout(() => {
      for (const turn of this.running.values()) {
        if (outlastsProcess(turn.setup.state)) turn.suspend();
        else turn.interrupt("shutdown");
      }
    }, deadlineMs);
    for (const turn of this.running.values()) this.#handOver(turn);
    while (this.running.size > 0) await Promise.all([...this.running.values()].map((turn) => turn.ended));
    clearTimeout(deadline);
    // Subscribers pass the last events on.
    await nextTask();
  }

  #refuseIfDraining(): void {
    if (this.#isDraining) {
      throw new Failure("SHUTTING_DOWN", "The server is shutting down. Send the message again.");
    }
  }

  #handOver(turn: Turn): void {
    const { question, heldCall } = turn.setup.state.conversation;
    if (heldCall) turn.suspend();
    else if (question) turn.interrupt("shutdown");
  }

  async #recover(agent: Agent, owner: Owner): Promise<void> {
    using _held = agent.hold();
    const claim = this.#isDraining ? undefined : await this.#claim(owner.sessionId);
    if (!claim) return;
    const { turn: unfinished, conversation } = claim.state;
    // Giving it up this way keeps the leap in sequence numbers for the next turn.
    if (!unfinished) return this.store.sessions.abandon(owner.sessionId);
    const request = { ...unfinished, attended: true };
    if (conversation.heldCall || outlastsProcess(claim.state))
      this.#begin(agent, owner, claim, request, carryOn);
    else await this.#begin(agent, owner, claim, request).ended;
  }

  /** It ends whatever a dead process left, an open approval included. */
  async #claimIdle(agent: Agent, owner: Owner): Promise<Claim> {
    for (;;) {
      this.#refuseIfDraining();
      await this.recover(owner);
      const claim = await this.#claim(owner.sessionId);
      if (!claim) {
        throw new Failure("BUSY", "The session is in the middle of a turn. Wait for it, or interrupt it.");
      }
      const unfinished = claim.state.turn;
      if (!unfinished) return claim;
      const end = await this.#begin(agent, owner, claim, { ...unfinished, attended: false }).ended;
      if (end.type === "error") throw new Failure(end.code, end.message);
    }
  }

  async #claim(sessionId: string): Promise<Claim | undefined> {
    const { sessions } = this.store;
    const session = await sessions.claim(sessionId);
    if (!session) return undefined;
    try {
      const known = this.#cache.take(sessionId);
      // A session can be deleted, and made again under the same id.
      const isSame = known?.createdAt === session.createdAt;
      const state = await SessionState.load(sessions, session, isSame ? known : undefined);
      state.createdAt = session.createdAt;
      // A drain that began meanwhile would not wait for this turn.
      this.#refuseIfDraining();
      // The leap grows with time, so that it also passes an earlier leap that could not be stored.
      const leap =
        session.state === "abandoned" ? SEQUENCE_LEAP + Math.max(0, Date.now() - session.updatedAt) : 0;
      return { state, sequence: session.sequence + leap };
    } catch (error) {
      await sessions.abandon(sessionId);
      throw error;
    }
  }

  #begin(agent: Agent, owner: Owner, claim: Claim, request: KnownRequest, work?: Work): Turn {
    const { sessions, bus } = this.store;
    const { sessionId } = owner;
    const { state } = claim;
    const leave = (): void => {
      if (this.running.get(sessionId) === turn) this.running.delete(sessionId);
    };
    const turn: Turn = new Turn({
      ...request,
      ...claim,
      agent,
      owner,
      lapses: this.lapses,
      questionTimeoutMs: this.questionTimeoutMs,
      checkpoints: this.checkpoints,
      workspace: agent.workspaces.open(owner),
      save: async (events, audit) => {
        const release = events.some(isTurnEnd);
        const bookmark = release ? state.bookmark() : undefined;
        const about = { title: titleOf(events), folder: agent.project };
        await sessions.append(sessionId, events, { release, bookmark, audit, ...about });
        if (release) this.#cache.put(sessionId, state);
      },
      abandon: () => sessions.abandon(sessionId).then(leave),
      announce: (event) => {
        if (isTurnEnd(event)) leave();
        tellReplicas?.(event);
        this.subscribers.announce(sessionId, event);
        if (this.#isDraining && event.type === "question") this.#handOver(turn);
      },
    });
    const tellReplicas = bus && expose(bus, turn);
    this.running.set(sessionId, turn);
    this.leftovers.follow(turn);
    turn.begin(work);
    return turn;
  }
}

/** Nobody would send a trigger's prompt again. A question that a tool or a subagent has open cannot be taken up. */
const outlastsProcess = ({ turn, conversation }: SessionState): boolean =>
  turn?.protocol === "trigger" && !conversation.question;

function titleOf([first]: StoredEvent[]): string | undefined {
  if (first?.type !== "turn.started") return undefined;
  const text = textOf(first.content).trim() || (attachmentsOf(first.content)[0]?.path ?? "");
  return clip(clip(text, 400).trim().replace(/\s+/g, " "), 80);
}
