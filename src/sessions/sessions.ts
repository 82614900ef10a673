// What every front end calls. A session exists only for its user: to anyone else, it is not found.

import type { Agent } from "../agent/agent.ts";
import { Conversation } from "../agent/conversation.ts";
import { answerPrompt, compactNow, type Job } from "../agent/jobs.ts";
import { runHook } from "../agent/run.ts";
import type { Owner } from "../sandbox/types.ts";
import type { Store, StoredSession } from "../store/types.ts";
import { newId } from "../system/ids.ts";
import { type Content, type Message, textOf } from "../wire/content.ts";
import type { SessionEvent, SessionRecord } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { Feed, Listener } from "./feed.ts";
import { Feeds } from "./feeds.ts";
import type { Reply } from "./questions.ts";
import { type Quota, turnQuota } from "./quota.ts";
import { type CommandInput, type CommandName, type CommandResult, perform, request } from "./replicas.ts";
import type { Resumed } from "./resume.ts";

import type { Turn } from "./turn.ts";
import { type TurnRequest, Turns } from "./turns.ts";

const MAX_LISTED = 1000;

export interface SessionsOptions {
  store: Store;
  /** The agent for a session's next turn, or for a new session. A running turn keeps the one that it began with. */
  agentFor(sessionId?: string): Agent | undefined;
  /** True for a session that the operator has given a bundle other than the one that it began with. */
  isBound?(sessionId: string): boolean;
  /** Turns that one user may run at once in this process. */
  maxUserTurns?: number;
  questionTimeoutMs?: number;
  /** Sees every event of every turn that this process runs. */
  observe?(owner: Owner, event: SessionEvent): void;
}

export type RunningTurn = Pick<Turn, "ended" | "interrupt">;

export class Sessions {
  readonly #turns: Turns;
  readonly #feeds: Feeds;
  readonly #quota: Quota;

  constructor(private readonly options: SessionsOptions) {
    this.#quota = turnQuota(options.maxUserTurns);
    this.#turns = new Turns({
      ...options,
      announce: (owner, event) => {
        options.observe?.(owner, event);
        this.#feeds.announce(owner.sessionId, event);
      },
    });
    this.#feeds = new Feeds({
      store: options.store,
      snapshot: (owner) => this.#command(owner, "snapshot", null),
      isLocal: (sessionId) => this.#turns.running.has(sessionId),
    });
  }

  get runningTurns(): number {
    return this.#turns.running.size;
  }

  async create(user: string): Promise<SessionRecord> {
    const now = Date.now();
    const bundle = this.agent().bundle.key;
    const record = { id: newId("ses"), bundle, user, title: "", createdAt: now, updatedAt: now };
    await this.options.store.sessions.create(record);
    return record;
  }

  /** Most recently used first. */
  list(user: string, limit = MAX_LISTED): Promise<StoredSession[]> {
    return this.options.store.sessions.list({ bundle: this.agent().bundle.key, user }, limit);
  }

  async get({ user, sessionId }: Owner): Promise<StoredSession> {
    const { store, agentFor, isBound } = this.options;
    const session = await store.sessions.get(sessionId);
    const isServed =
      session?.bundle === agentFor(sessionId)?.bundle.key ||
      isBound?.(sessionId) ||
      this.#turns.running.has(sessionId);
    if (session?.user === user && isServed) return session;
    throw new Failure("SESSION_NOT_FOUND", `There is no session ${sessionId}.`);
  }

  /** Resolves once the turn has begun. A refusal, such as `BUSY`, rejects and leaves the session as it was. */
  async send(owner: Owner, content: Content, turn: TurnRequest): Promise<RunningTurn> {
    return this.#start(owner, answerPrompt(nonEmpty(content)), turn);
  }

  /** Runs as a turn, whose answer says what was done. */
  compact(owner: Owner, turn: TurnRequest): Promise<RunningTurn> {
    return this.#start(owner, compactNow, turn);
  }

  /** A turn outside any session, for a client that keeps the history itself. Nothing of it is stored. */
  async sendOnce(
    user: string,
    history: Message[],
    content: Content,
    once: TurnRequest,
  ): Promise<RunningTurn> {
    const job = answerPrompt(nonEmpty(content));
    const owner = { user, sessionId: newId("once") };
    const conversation = new Conversation();
    for (const message of history) conversation.add(message);
    return this.#quota(user, async () =>
      this.#turns.startUnstored(this.agent(), owner, conversation, job, once),
    );
  }

  async answer(owner: Owner, reply: Reply): Promise<boolean> {
    return (await this.#command(owner, "answer", reply)) ?? false;
  }

  /** True if a turn was running. */
  async interrupt(owner: Owner): Promise<boolean> {
    const wasRunning = await this.#command(owner, "interrupt", null);
    if (wasRunning === undefined && (await this.get(owner)).state === "running") {
      throw new Failure("BUSY", "The turn runs in another process, which cannot be reached from here.");
    }
    return wasRunning ?? false;
  }

  /** Stops the running turn and tells the bundle. The history stays. */
  async end(owner: Owner): Promise<void> {
    await this.interrupt(owner);
    const agent = this.agent(owner.sessionId);
    await runHook({ agent, owner, workspace: agent.workspaces.open(owner) }, "session/end");
  }

  /** Passes on the session's events from now on, whichever process runs its turns. */
  async follow(owner: Owner, listener: Listener): Promise<Feed> {
    return this.#feeds.open(owner, (await this.get(owner)).sequence, listener);
  }

  /** Gives the session as it stands to `greet`, then passes on what came after `after` and all that follows. */
  async resume(
    owner: Owner,
    after: number | undefined,
    listener: Listener,
    greet: (resumed: Resumed) => void,
  ): Promise<Feed> {
    return this.#feeds.resume(await this.get(owner), after, listener, greet);
  }

  /** Refuses new turns, and waits for the running ones. */
  drain(deadlineMs: number): Promise<void> {
    return this.#turns.drain(deadlineMs);
  }

  agent(sessionId?: string): Agent {
    const agent = this.options.agentFor(sessionId);
    if (!agent) throw new Failure("NO_BUNDLE", "No bundle is loaded.");
    return agent;
  }

  #start(owner: Owner, job: Job, turn: TurnRequest): Promise<RunningTurn> {
    return this.#quota(owner.user, async () => {
      await this.get(owner);
      return this.#turns.start(this.agent(owner.sessionId), owner, job, turn);
    });
  }

  /** Reaches the session's turn wherever it runs, after taking it over if its process has died. */
  async #command<Name extends CommandName>(
    owner: Owner,
    name: Name,
    input: CommandInput<Name>,
  ): Promise<CommandResult<Name> | undefined> {
    const { sessionId } = owner;
    const { bus } = this.options.store;
    const { state } = await this.get(owner);
    await this.#turns.recover(owner, state === "abandoned" ? this.agent(sessionId) : undefined);
    const turn = this.#turns.running.get(sessionId);
    if (turn) return perform(turn, name, input);
    const isRunning = async (): Promise<boolean> => (await this.get(owner)).state === "running";
    return bus && (await isRunning()) ? request(bus, sessionId, { name, input }, isRunning) : undefined;
  }
}

function nonEmpty(content: Content): Content {
  if (content.some(({ type }) => type === "image") || textOf(content).trim()) return content;
  throw new Failure("EMPTY_MESSAGE", "The message is empty.");
}
