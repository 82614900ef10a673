// Keeps one server connected: starts it on demand, starts it again when it dies, and follows its lists.

import { unlessAborted, within } from "../system/waiting.ts";
import { describeError, Failure, isFailure } from "../wire/failure.ts";
import type { LogLevel } from "../wire/log.ts";
import { readLists } from "./lists.ts";
import type { Connection, ServerLists } from "./types.ts";

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 60_000;

/** How long a turn waits for a changed list. */
const REFRESH_WAIT_MS = 2000;

/** Replaced whenever something changes, and never modified. */
export interface InstanceState {
  /** Unique in this process. */
  readonly id: number;
  readonly lists?: ServerLists;
  readonly failure?: Failure;
}

export interface InstanceOptions {
  connect(signal: AbortSignal, onListChanged: () => void): Promise<Connection>;
  log(level: LogLevel, message: string): void;
  startTimeoutMs: number;
  /** How long the first turn waits for the server to start. */
  firstWaitMs: number;
}

let lastId = 0;

/** Aborts with a failure that says what did not happen in time. */
export function startDeadline(ms: number, closed: AbortSignal): { signal: AbortSignal } & Disposable {
  const late = new AbortController();
  const hint = 'If it is only slow, raise its "timeout" in mcp.json.';
  const failure = new Failure("MCP_TIMEOUT", `it was not ready within ${ms / 1000} s`, { hint });
  const timer = setTimeout(() => late.abort(failure), ms);
  return { signal: AbortSignal.any([late.signal, closed]), [Symbol.dispose]: () => clearTimeout(timer) };
}

export class Instance {
  state: InstanceState = { id: ++lastId, failure: new Failure("MCP_STARTING", "it is still starting") };
  readonly #options: InstanceOptions;
  readonly #closed = new AbortController();
  #connection?: Connection;
  #starting?: Promise<void>;
  #replaced?: Promise<void>;
  /** What a turn should wait for: the first start, or a changed list. */
  #unsettled?: Promise<void>;
  #hasStarted = false;
  #isStale = false;
  #isRefreshing = false;
  #failures = 0;
  #retryAt = 0;
  #accessId?: string;

  constructor(options: InstanceOptions) {
    this.#options = options;
  }

  get usable(): boolean {
    return !this.#closed.signal.aborted;
  }

  /** Brings `state` up to date. Only the first start is waited for; later ones happen in the background. */
  settle(): Promise<void> | undefined {
    const starting = this.#start();
    if (starting && !this.#hasStarted) this.#waitFor(within(this.#options.firstWaitMs, starting));
    this.#hasStarted = true;
    if (this.#isStale && this.#connection && !this.#isRefreshing) {
      this.#waitFor(within(REFRESH_WAIT_MS, this.#refresh(this.#connection)));
    }
    return this.#unsettled;
  }

  /** When the credentials change, closes the old connection and allows a new one at once. */
  useAccess(accessId: string): void {
    if (accessId !== (this.#accessId ?? "") || this.state.failure?.code === "MCP_LOGIN") this.#retryAt = 0;
    this.#accessId = accessId;
    if (!this.#connection || this.#connection.accessId === accessId) return;
    this.#replaced = this.#connection.close();
    this.#connection = undefined;
  }

  /** Runs `work` on a live connection, and once more on a new one if its request provably never arrived. */
  async use<T>(work: (connection: Connection) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return work(await this.#connected(signal)).catch(async (error) => {
      if (!isFailure(error, "MCP_NOT_SENT")) throw error;
      return work(await this.#connected(signal));
    });
  }

  /** Unlike `settle`, it waits for a connection, and rejects if there is none. */
  async lists(signal?: AbortSignal): Promise<ServerLists> {
    await this.#connected(signal);
    await this.settle();
    return this.state.lists ?? Promise.reject(this.state.failure);
  }

  async stop(): Promise<void> {
    const failure = new Failure("MCP_FAILED", "it was stopped");
    this.#closed.abort(failure);
    await this.#starting;
    this.state = { id: ++lastId, failure };
    await Promise.all([this.#replaced, this.#connection?.close()]);
  }

  async #connected(signal: AbortSignal | undefined): Promise<Connection> {
    const starting = this.#start();
    if (starting) await unlessAborted(starting, signal);
    if (this.#connection) return this.#connection;
    throw this.state.failure ?? new Failure("MCP_FAILED", "it stopped right after it started");
  }

  #start(): Promise<void> | undefined {
    const isDue = !this.#connection && Date.now() >= this.#retryAt && !this.#closed.signal.aborted;
    if (isDue) {
      this.#starting ??= this.#connect().finally(() => {
        this.#starting = undefined;
      });
    }
    return this.#starting;
  }

  async #connect(): Promise<void> {
    using deadline = startDeadline(this.#options.startTimeoutMs, this.#closed.signal);
    let connection: Connection | undefined;
    try {
      // It may hold a port or a lock.
      if (this.#replaced) await this.#replaced;
      connection = await this.#options.connect(deadline.signal, () => {
        this.#isStale = true;
      });
      this.#isStale = false;
      this.#publish(await readLists(connection, deadline.signal));
      this.#connection = connection;
      this.#failures = 0;
      void connection.ended.then((reason) => this.#onEnded(connection, reason));
    } catch (error) {
      await connection?.close();
      this.#retryAt = Date.now() + Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS);
      const failure = error instanceof Failure ? error : new Failure("MCP_FAILED", describeError(error));
      // Its tools stay on offer, or each outage would change the prompt twice. Their calls fail with the cause.
      if (failure.message !== this.state.failure?.message)
        this.state = { ...this.state, id: ++lastId, failure };
    }
  }

  /** The next call or turn starts the server again. */
  #onEnded(connection: Connection | undefined, reason: string): void {
    if (this.#connection === connection) this.#connection = undefined;
    this.#options.log("debug", `the connection ended: ${reason}`);
  }

  async #refresh(connection: Connection): Promise<void> {
    this.#isStale = false;
    this.#isRefreshing = true;
    try {
      this.#publish(await readLists(connection, this.#closed.signal));
    } catch (error) {
      if (!this.#closed.signal.aborted) {
        this.#options.log("warn", `its changed lists could not be read: ${describeError(error)}`);
      }
    } finally {
      this.#isRefreshing = false;
    }
  }

  /** Equal lists keep their identity, and with it the provider's prompt cache. */
  #publish(lists: ServerLists): void {
    if (this.state.failure || !Bun.deepEquals(lists, this.state.lists)) this.state = { id: ++lastId, lists };
  }

  #waitFor(work: Promise<void>): void {
    this.#unsettled = work;
    void work.then(() => {
      if (this.#unsettled === work) this.#unsettled = undefined;
    });
  }
}
