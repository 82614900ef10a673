// One live connection to one server. It brings in the SDK, so it is imported on first use.

import {
  type AuthProvider,
  type Client,
  type JSONRPCMessage,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { maskAll } from "../system/masking.ts";
import { LONGEST_TIMER_MS, unlessAborted, within } from "../system/waiting.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { LogLevel } from "../wire/log.ts";
import { type Calls, createCalls, type Send } from "./calls.ts";
import { createClient } from "./client.ts";
import { toFailure, wasNotDelivered } from "./errors.ts";
import {
  type Greeting,
  needsLegacy,
  remoteGreetings,
  stdioGreetings,
  wasMisunderstood,
} from "./handshake.ts";
import { intercept } from "./interceptor.ts";
import type { Launch } from "./launch.ts";
import { type StoredLogin, storedLogin } from "./logins/refresh.ts";
import { quoteLongIntegers } from "./long-integers.ts";
import { Roots } from "./roots.ts";
import { type ServerProcess, startProcess } from "./stdio.ts";
import type { Caller, Connection, ListName, Lists, Output, Tap } from "./types.ts";
import { STUCK_MS, Watchdog } from "./watchdog.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const FAREWELL_MS = 1000;

const LISTERS = {
  tools: "listTools",
  prompts: "listPrompts",
  resources: "listResources",
  resourceTemplates: "listResourceTemplates",
} as const;

export interface ConnectOptions {
  log(level: LogLevel, message: string): void;
  tap?: Tap;
  onListChanged?(): void;
  /** Greets a remote server in a 2025 revision first. `onNeedsLegacy` says when the next connection should. */
  prefersLegacy?: boolean;
  onNeedsLegacy?(): void;
  /** Replaces the stored login. */
  auth?: AuthProvider;
  /** Gives up on connecting. It has no effect afterwards. */
  signal: AbortSignal;
}

export async function connect(launch: Launch, options: ConnectOptions): Promise<Connection> {
  const connection = new LiveConnection(launch, options);
  await connection.open();
  return connection;
}

class LiveConnection implements Connection {
  client!: Client;
  readonly #end = Promise.withResolvers<string>();
  readonly ended = this.#end.promise;
  readonly #launch: Launch;
  readonly #options: ConnectOptions;
  readonly #calls: Calls;
  readonly #timeout: number;
  readonly #roots?: Roots;
  /** Aborts, with the reason, whatever still waits on the server. */
  readonly #gone = new AbortController();
  readonly #watchdog = new Watchdog();
  #process?: ServerProcess;
  #transport?: Transport;
  #login?: StoredLogin;
  #isOpen = false;
  #closing?: Promise<void>;

  constructor(launch: Launch, options: ConnectOptions) {
    this.#launch = launch;
    this.#options = options;
    this.#timeout = Math.min(launch.timeout ?? DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS);
    this.#roots = launch.roots && new Roots(launch.roots);
    this.#calls = createCalls({
      server: launch.name,
      timeout: this.#timeout,
      roots: this.#roots?.list,
      warn: (message) => this.#log("warn", message),
    });
  }

  async open(): Promise<void> {
    const { signal, tap } = this.#options;
    try {
      signal.throwIfAborted();
      await unlessAborted(this.#greet(this.#greetings()), AbortSignal.any([signal, this.#gone.signal]));
    } catch (error) {
      const { code, message, hint } = toFailure(this.#launch, error);
      await this.close();
      tap?.({ type: "closed", reason: this.#launch.mask(message) });
      throw new Failure(code, this.#withTail(message), { hint, cause: error });
    }
    this.#isOpen = true;
    this.client.onerror = (error) => this.#onError(error);
    void this.client.autoOpenedSubscription?.closed.then(() => this.#retire("its notifications stopped"));
    tap?.({ type: "opened" });
    void this.ended.then((reason) => tap?.({ type: "closed", reason }));
  }

  get accessId(): string {
    return this.#launch.access.id;
  }

  get instructions(): string | undefined {
    return this.#hideSecrets({ text: this.client.getInstructions() }).text;
  }

  request: Connection["request"] = (method, params, caller = {}) =>
    this.#run(method, caller, (retry, options) =>
      this.client.request({ method, params: { ...params, ...retry } }, options),
    );

  callTool: Connection["callTool"] = async (tool, args, caller = {}) => {
    await this.#roots?.settled;
    // The call has run by the time that its result could be checked, so a mismatch must not cost the result.
    const toolDefinition = { ...tool, outputSchema: undefined };
    const result = await this.#run("tools/call", caller, (retry, options) =>
      this.client.callTool({ name: tool.name, arguments: args, ...retry }, { ...options, toolDefinition }),
    ).catch((error) => {
      this.#fallBackIfNeeded(describeError(error));
      throw error;
    });
    if (result.isError) this.#fallBackIfNeeded(JSON.stringify(result.content));
    return result;
  };

  list<Name extends ListName>(name: Name, caller: Caller = {}): Promise<Lists[Name]> {
    return this.#run(`${name}/list`, caller, async (_, { signal, timeout }) => {
      const result = await this.client[LISTERS[name]](undefined, { signal, timeout, cacheMode: "bypass" });
      return (result as Record<string, unknown>)[name] as Lists[Name];
    });
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#abort("it was stopped");
      const transport = this.#transport;
      if (transport instanceof StreamableHTTPClientTransport) {
        await within(FAREWELL_MS, transport.terminateSession());
      }
      await transport?.close();
      await this.#process?.stop();
    })();
    return this.#closing;
  }

  #greetings(): Greeting[] {
    const launch = this.#launch;
    if (launch.transport !== "stdio") {
      this.#login = storedLogin(launch);
      return remoteGreetings(launch, this.#options.auth ?? this.#login, this.#options.prefersLegacy);
    }
    const onOutput = (text: string, type: Output): void => {
      this.#options.log("debug", text);
      this.#options.tap?.({ type, text });
    };
    this.#process = startProcess(launch, onOutput, quoteLongIntegers);
    void this.#process.exited.then((how) => {
      if (this.#isOpen && !this.#closing) this.#log("warn", this.#withTail(`it ${how}`));
      this.#lose(`it ${how}`);
    });
    return stdioGreetings(this.#process);
  }

  /** If no greeting works, the first one's error is the one that says most. */
  async #greet(greetings: Greeting[]): Promise<void> {
    let firstError: unknown;
    for (const { transport, mode } of greetings) {
      this.#gone.signal.throwIfAborted();
      this.client = createClient(mode, {
        roots: this.#roots,
        answer: this.#calls.answer,
        onListChanged: this.#options.onListChanged,
        log: (level, message) => this.#log(level, message),
      });
      this.#transport = transport();
      const intercepted = intercept(this.#transport, {
        frame: (direction, message) => this.#onFrame(direction, message),
        warn: (message) => this.#log("warn", message),
      });
      try {
        return await this.client.connect(intercepted, {
          timeout: LONGEST_TIMER_MS,
          signal: this.#gone.signal,
        });
      } catch (error) {
        await this.#transport.close();
        if (!wasMisunderstood(error)) throw error;
        firstError ??= error;
      }
    }
    throw firstError;
  }

  async #run<T>(method: string, caller: Caller, send: Send<T>): Promise<T> {
    if (this.#gone.signal.aborted) throw new Failure("MCP_NOT_SENT", await this.ended);
    const progress: Caller["progress"] = (update) => caller.progress?.(this.#hideSecrets(update));
    const ask: Caller["ask"] = caller.ask && (async (question) => caller.ask?.(this.#hideSecrets(question)));
    try {
      return this.#hideSecrets(await this.#calls.run(method, { ...caller, progress, ask }, send));
    } catch (error) {
      if (caller.signal?.aborted) void this.#stopIfStuck(this.#timeout);
      caller.signal?.throwIfAborted();
      const failure = toFailure(this.#launch, error);
      if (failure.code === "MCP_TIMEOUT" && (await this.#stopIfStuck(STUCK_MS))) {
        throw new Failure(failure.code, `${failure.message}, so it is restarted`, { hint: failure.hint });
      }
      await this.#login?.noteRefusal(error);
      const hadSession = this.#launch.transport === "sse" || Boolean(this.#transport?.sessionId);
      if (wasNotDelivered(error, hadSession)) {
        this.#retire(failure.message);
        throw new Failure("MCP_NOT_SENT", failure.message, { cause: error });
      }
      if (!this.#gone.signal.aborted) throw failure;
      throw new Failure("MCP_LOST", `the request may have run, but ${await this.ended}`, { cause: error });
    }
  }

  /** The call is not sent again, since the tool has run up to its question. */
  #fallBackIfNeeded(complaint: string): void {
    if (this.#process || this.#options.prefersLegacy || !needsLegacy(complaint)) return;
    this.#options.onNeedsLegacy?.();
    this.#retire("it asks questions only in a 2025 revision");
    const message = "the tool stopped at a question for the user, which needs an older revision of MCP";
    throw new Failure("MCP_FAILED", message, { hint: "The next call uses that revision, so call it again." });
  }

  /** A process that spins reads no cancellation, and would let every later call time out. */
  async #stopIfStuck(patienceMs: number): Promise<boolean> {
    if (!this.#process || this.#gone.signal.aborted) return false;
    if (!(await this.#watchdog.isStuck(this.client, patienceMs)) || this.#gone.signal.aborted) return false;
    this.#log("warn", "it has stopped answering, so it is restarted");
    this.#lose("it stopped answering");
    return true;
  }

  #onFrame(direction: "sent" | "received", message: JSONRPCMessage): void {
    if (direction === "received") this.#watchdog.hear();
    const sessionId = direction === "sent" ? this.#calls.caller()?.sessionId : undefined;
    this.#options.tap?.({ type: "frame", direction, message: this.#hideSecrets(message), sessionId });
  }

  #onError(error: Error): void {
    this.#log("debug", describeError(error));
    const reason = "its event stream ended";
    // An SSE stream would reopen by itself, into a session that was never initialised.
    if (error instanceof SseError) this.#lose(reason);
    else if (error.message.startsWith("Maximum reconnection attempts")) this.#retire(reason);
  }

  /** Takes no more requests, and closes once the open ones have finished. */
  #retire(reason: string): void {
    this.#end.resolve(reason);
    void this.#calls.drained().then(() => this.close());
  }

  #lose(reason: string): void {
    this.#abort(reason);
    void this.close();
  }

  #abort(reason: string): void {
    this.#end.resolve(this.#withTail(reason));
    this.#gone.abort(new Failure("MCP_FAILED", reason));
  }

  #withTail(reason: string): string {
    const tail = this.#process?.tail() ?? [];
    return tail.length > 0 ? `${reason}. Its last output:\n  ${tail.join("\n  ")}` : reason;
  }

  #hideSecrets<T>(value: T): T {
    return this.#launch.maskSecrets ? maskAll(value, this.#launch.maskSecrets) : value;
  }

  #log(level: LogLevel, message: string): void {
    this.#options.log(level, this.#launch.mask(message));
  }
}
