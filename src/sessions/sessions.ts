// What every front end calls. A session exists only for its user: to anyone else, it is not found.

import type { Agent } from "../agent/agent.ts";
import { runHook } from "../agent/context.ts";
import { answerPrompt, compactNow, type Work } from "../agent/work.ts";
import type { Owner } from "../sandbox/types.ts";
import type { Store, StoredSession, WriteOptions } from "../store/types.ts";
import { newId } from "../system/ids.ts";
import { type KeptMessage, type Prompt, textOf } from "../wire/content.ts";
import type { RequestId, SessionRecord } from "../wire/events.ts";
import { Failure, isFailure, noSession } from "../wire/failure.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import { deleteSession } from "./erasure/deletion.ts";
import { type History, type HistoryRequest, readHistory } from "./history.ts";
import type { Lapses } from "./lapses.ts";
import { checkSpending, type Quota } from "./quota.ts";
import { Reach } from "./reach.ts";
import { idOf, type Registry } from "./registry.ts";
import { type CommandInput, type CommandName, type CommandResult, perform, request } from "./replicas.ts";
import { canRewindTo } from "./rewinds.ts";
import { forgetSession, type SessionLimits, share } from "./shared.ts";
import type { After, Subscribed, Subscribers } from "./subscribers.ts";
import type { Supervisor } from "./supervisor.ts";
import type { Reply } from "./turn/questions.ts";
import { sealSecret } from "./turn/secret-answers.ts";
import type { TurnRequest } from "./turn/setup.ts";
import { deliver, unreachable } from "./turn/steering.ts";
import type { Turn } from "./turn/turn.ts";

const MAX_LISTED = 1000;
/** Nobody replies for a turn whose process has just died, or that another is just taking over. */
const ANSWER_TRIES = 3;

export type RunningTurn = Pick<Turn, "ended" | "interrupt" | "subscribe">;

export class Sessions {
  readonly lapses: Lapses;
  readonly #store: Store;
  readonly #supervisor: Supervisor;
  readonly #subscribers: Subscribers;
  readonly #quota: Quota;

  constructor(
    readonly agents: Registry,
    private readonly limits: SessionLimits = {},
    readonly reach = new Reach(agents),
    readonly shared = share(agents, limits),
  ) {
    this.#store = agents.runtime.store;
    this.lapses = shared.lapses;
    this.#quota = shared.quota;
    this.#subscribers = shared.subscribers;
    this.#supervisor = shared.supervisor;
  }

  /** A view in which only the agents with these ids exist, and only their sessions. Without ids, this one. */
  within(ids?: readonly string[]): Sessions {
    return ids ? new Sessions(this.agents, this.limits, this.reach.within(ids), this.shared) : this;
  }

  /** A view of one agent alone: the one with this id, or else the default. Throws if it is out of reach. */
  only(id?: string): Sessions {
    return this.within([idOf(this.reach.named(id).bundle)]);
  }

  get checkpoints(): Checkpoints | undefined {
    return this.limits.checkpoints;
  }

  get runningTurns(): number {
    return this.#supervisor.running.size;
  }

  /** The write need not be durable if no client learns the id before the first prompt is stored. */
  async create(
    user: string,
    { id = newId("ses"), ...options }: WriteOptions & { id?: string } = {},
  ): Promise<SessionRecord> {
    const now = Date.now();
    const bundle = this.agent().bundle.key;
    const record = { id, bundle, user, title: "", createdAt: now, updatedAt: now };
    await this.#store.sessions.create(record, options);
    return record;
  }

  /** Most recently used first. */
  async list(user: string, folder?: string): Promise<StoredSession[]> {
    const lists = await Promise.all(
      this.reach.served.map(({ bundle }) =>
        this.#store.sessions.list({ bundle: bundle.key, user, folder }, MAX_LISTED),
      ),
    );
    return lists
      .flat()
      .sort((a, b) => b.updatedAt - a.updatedAt)
      .slice(0, MAX_LISTED);
  }

  async get({ user, sessionId }: Owner): Promise<StoredSession> {
    const session = await this.#store.sessions.get(sessionId);
    if (session?.user !== user) throw noSession(sessionId);
    // Throws if its agent is out of reach.
    this.agent(session);
    return session;
  }

  /** As `get`, but undefined if the user has no such session. */
  find(owner: Owner): Promise<StoredSession | undefined> {
    return this.get(owner).catch((error) =>
      isFailure(error, "SESSION_NOT_FOUND") ? undefined : Promise.reject(error),
    );
  }

  /** Resolves once the turn has begun. A refusal, such as `BUSY`, rejects and leaves the session as it was. */
  async send(owner: Owner, content: Prompt, turn: TurnRequest): Promise<RunningTurn> {
    return this.#start(owner, answerPrompt(nonEmpty(content)), turn);
  }

  /**
   * Stores a message for the running turn's next step, and gives its id. If no turn is running, or the turn ends
   * first, nothing is stored and there is no id: `send` it instead.
   */
  async steer(owner: Owner, prompt: Prompt, steerId = newId("steer")): Promise<string | undefined> {
    const steer = { steerId, prompt: nonEmpty(prompt) };
    return deliver(steer, {
      offer: (offered) => this.#command(owner, "steer", offered),
      record: () => this.get(owner),
      log: (after) => this.#store.sessions.read(owner.sessionId, { after }),
    });
  }

  /** Runs the user's own shell command as a turn, whose answer is its output. */
  async runCommand(owner: Owner, command: string, turn: TurnRequest): Promise<RunningTurn> {
    const { runCommand } = await import("../agent/user-command.ts");
    return this.#start(owner, runCommand(command), turn);
  }

  /** Runs as a turn, whose answer says what was done. */
  compact(owner: Owner, turn: TurnRequest): Promise<RunningTurn> {
    return this.#start(owner, compactNow, turn);
  }

  /**
   * Takes the conversation back to just before the prompt, or the earlier rewind, that has the number `before`.
   * Files stay as they are. Gives the rewind's own number.
   */
  async rewind(owner: Owner, before: number, requestId: RequestId): Promise<number> {
    const session = await this.get(owner);
    if (!(await canRewindTo(this.#store.sessions, owner.sessionId, before))) {
      throw new Failure("BAD_SEQUENCE", "The session has no prompt or rewind with this sequence number.");
    }
    return this.#supervisor.rewind(this.agent(session), owner, before, requestId);
  }

  /** A turn outside any session, for a client that keeps the history itself. Its messages are not stored. */
  async sendOnce(
    user: string,
    history: KeptMessage[],
    content: Prompt,
    turn: TurnRequest,
  ): Promise<RunningTurn> {
    const work = answerPrompt(nonEmpty(content), history);
    const owner = { user, sessionId: newId("once") };
    return this.#quota(user, async () => {
      await checkSpending(this.#store, this.agent(), owner, turn);
      return this.#supervisor.startUnstored(this.agent(), owner, work, turn);
    });
  }

  async answer(owner: Owner, reply: Reply): Promise<boolean> {
    const sealed = await sealSecret(this.#store.sealer, owner.sessionId, reply);
    for (let tries = 1; ; tries++) {
      const isTaken = await this.#command(owner, "answer", sealed);
      if (isTaken !== undefined) return isTaken;
      if (tries === ANSWER_TRIES || (await this.get(owner)).state === "idle") return false;
    }
  }

  /** True if a turn was running. */
  async interrupt(owner: Owner): Promise<boolean> {
    const wasRunning = await this.#command(owner, "interrupt", null);
    if (wasRunning === undefined && (await this.get(owner)).state === "running") {
      throw unreachable();
    }
    return wasRunning ?? false;
  }

  /** Stops the running turn, tells the bundle, and frees the session's processes. The history stays. */
  async end(owner: Owner): Promise<void> {
    const agent = this.agent(await this.get(owner));
    using _held = agent.hold();
    await this.interrupt(owner);
    await runHook(
      { agent, owner, workspace: agent.workspaces.open(owner), span: agent.observe(owner) },
      "session/end",
    );
    await agent.leave(owner.sessionId);
  }

  async rename(owner: Owner, title: string): Promise<void> {
    await this.get(owner);
    await this.#store.sessions.rename(owner.sessionId, title.trim().replace(/\s+/g, " "));
  }

  /** With its memories and its private workspace. A running turn is stopped, and subscriptions end, on every replica. */
  async delete(owner: Owner): Promise<void> {
    const session = await this.get(owner);
    const agent = this.agent(session);
    using _held = agent.hold();
    await deleteSession(session, {
      ...this.agents.runtime,
      interrupt: () => this.interrupt(owner),
      discard: () => agent.leave(session.id).then(() => agent.workspaces.discard(owner)),
    });
    await forgetSession(this.agents, this.shared, session);
  }

  /** Gives the session as it stands, and then its events, whichever process runs its turns. Dispose of `events`. */
  subscribe(owner: Owner, after: After): Promise<Subscribed> {
    return this.#subscribers.subscribe(owner.sessionId, after, {
      record: () => this.get(owner),
      snapshot: () => this.#command(owner, "snapshot", null),
      isLocal: () => this.#supervisor.running.has(owner.sessionId),
    });
  }

  async history(owner: Owner, page: HistoryRequest): Promise<History> {
    await this.get(owner);
    return readHistory(this.#store.sessions, owner.sessionId, page);
  }

  /** Makes sure that no event with content gets this number. False if events have got there first. */
  async skip(owner: Owner, sequence: number): Promise<boolean> {
    return (
      (await this.#command(owner, "skip", sequence)) ?? this.#store.sessions.skip(owner.sessionId, sequence)
    );
  }

  /** Refuses new turns, and waits for the running ones. */
  drain(deadlineMs: number): Promise<void> {
    return this.#supervisor.drain(deadlineMs);
  }

  /** The agent for a session's next turn, or without a session the default one. Use it before any `await`, or hold it. */
  agent(session?: Pick<SessionRecord, "id" | "bundle">): Agent {
    if (!session) return this.reach.named();
    return this.reach.of(session, this.#supervisor.running.get(session.id)?.setup.agent);
  }

  #start(owner: Owner, work: Work, turn: TurnRequest): Promise<RunningTurn> {
    return this.#quota(owner.user, async () => {
      const session = await this.get(owner);
      await checkSpending(this.#store, this.agent(session), owner, turn);
      return this.#supervisor.start(this.agent(session), owner, work, turn);
    });
  }

  /** Reaches the session's turn wherever it runs, after taking it over if its process has died. */
  async #command<Name extends CommandName>(
    owner: Owner,
    name: Name,
    input: CommandInput<Name>,
  ): Promise<CommandResult<Name> | undefined> {
    const { sessionId } = owner;
    const { bus } = this.#store;
    const session = await this.get(owner);
    await this.#supervisor.recover(owner, session.state === "abandoned" ? this.agent(session) : undefined);
    const turn = this.#supervisor.running.get(sessionId);
    if (turn) return perform(turn, name, input);
    const isRunning = async (): Promise<boolean> => (await this.get(owner)).state === "running";
    return bus && (await isRunning()) ? request(bus, sessionId, { name, input }, isRunning) : undefined;
  }
}

function nonEmpty(content: Prompt): Prompt {
  if (content.some(({ type }) => type !== "text") || textOf(content).trim()) return content;
  throw new Failure("EMPTY_MESSAGE", "The message is empty.");
}
