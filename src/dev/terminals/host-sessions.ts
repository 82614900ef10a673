// The host sessions of a dev server: four at most, each in the trace from start to end.

import { newId } from "../../system/ids.ts";
import { Queue } from "../../system/waiting.ts";
import { hostSessionHref } from "../../wire/dev/addresses.ts";
import {
  type HostAvailability,
  type HostSession,
  type HostSessionList,
  type HostSessionRequest,
  type HostSessionRestart,
  MAX_LIVE_SESSIONS,
} from "../../wire/dev/sessions.ts";
import { describeError } from "../../wire/failure.ts";
import { HOST_NAMES, type HostName } from "../../wire/hooks.ts";
import { DevError } from "../error.ts";
import { forgetOldest } from "../history.ts";
import type { Trace, TraceDraft } from "../trace/trace.ts";
import { TerminalSession } from "./host-session.ts";
import type { OpenTerminal, TerminalOptions } from "./pty.ts";

const MAX_KEPT = 64;
const NO_TERMINAL =
  "No pseudo-terminal is available: neither @lydell/node-pty nor Bun's own works on this system.";

const isSessionId = (id: unknown): id is string => typeof id === "string" && /^hs_[0-9a-z]{16}$/.test(id);

/** What a hook wrapper or a proxy says that its host was given. */
export function checkDevSession(value: unknown): string | undefined {
  if (value === undefined || isSessionId(value)) return value;
  throw new DevError("badDevSession", "AGENT_BUNDLE_DEV_SESSION is not the id of a host session.");
}

interface Prepared extends Pick<TerminalOptions, "command" | "cwd" | "env"> {
  authority: HostSession["authority"];
  release(): void;
}

export interface Launcher {
  availability(host: HostName): HostAvailability;
  prepare(host: HostName, prompt: string | undefined, sessionId: string): Promise<Prepared>;
}

export class HostSessions {
  readonly #sessions = new Map<string, TerminalSession>();
  /** Launches go one at a time, so that two cannot both take the last place. */
  readonly #launches = new Queue();
  #isClosed = false;

  constructor(
    private readonly launcher: Launcher,
    private readonly findTerminal: () => OpenTerminal | undefined,
    private readonly trace: Trace,
  ) {}

  list(): HostSessionList {
    this.#refuseIfClosed();
    const hosts = HOST_NAMES.map((host) => this.launcher.availability(host));
    return {
      sessions: [...this.#sessions.values()].map(({ view }) => view).reverse(),
      hosts: this.findTerminal()
        ? hosts
        : hosts.map((host) => ({ ...host, launchable: false, reason: NO_TERMINAL })),
    };
  }

  get(id: string): TerminalSession {
    this.#refuseIfClosed();
    if (!isSessionId(id)) {
      throw new DevError("sessionRequest", "A session's id is hs_ and 16 digits or letters.");
    }
    const session = this.#sessions.get(id);
    if (!session) throw new DevError("sessionUnknown", `There is no session ${id}.`);
    return session;
  }

  start(request: HostSessionRequest, replaced?: TerminalSession): Promise<HostSession> {
    return this.#launches.run(() => this.#launch(request, replaced));
  }

  restart(session: TerminalSession, { withoutPrompt, ...size }: HostSessionRestart): Promise<HostSession> {
    const { host, prompt } = session.view;
    return this.start({ host, prompt: withoutPrompt ? undefined : prompt, ...size }, session);
  }

  forget(id: string): void {
    if (this.get(id).isLive) {
      throw new DevError("sessionState", "The session is still running. Terminate it first.");
    }
    this.#sessions.delete(id);
  }

  /** Notes the host's own id for a session, the first time, and gives the session if it is one of this run's. */
  attach(id: string, traceSessionId: string | undefined): HostSession | undefined {
    const session = this.#sessions.get(id);
    if (session && traceSessionId && !session.view.traceSessionId) {
      session.update({ traceSessionId });
      this.#publish(session.view, "attached");
    }
    return session?.view;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#launches.settled();
    await Promise.all(this.#sessions.values().map((session) => session.terminate()));
  }

  #refuseIfClosed(): void {
    if (this.#isClosed) {
      throw new DevError("sessionsClosed", "Host sessions are closed: the server is stopping.");
    }
  }

  async #launch(request: HostSessionRequest, replaced?: TerminalSession): Promise<HostSession> {
    this.#refuseIfClosed();
    const open = this.findTerminal();
    if (!open) throw new DevError("noPty", NO_TERMINAL);
    const live = [...this.#sessions.values()].filter((session) => session.isLive && session !== replaced);
    if (live.length >= MAX_LIVE_SESSIONS) {
      throw new DevError("sessionLimit", `${MAX_LIVE_SESSIONS} sessions are running already. End one first.`);
    }

    const { Screen } = await import("./screen.ts");
    const id = newId("hs", 16);
    // First, so that a launch which cannot work costs nobody their session.
    const { authority, release, ...program } = await this.launcher.prepare(request.host, request.prompt, id);
    await replaced?.terminate();
    let session: TerminalSession;
    try {
      session = new TerminalSession(
        { id, ...request, authority, restartOf: replaced?.view.id },
        program,
        open,
        new Screen(request),
      );
    } catch (error) {
      release();
      throw new DevError("sessionLaunch", `${request.host} could not be started: ${describeError(error)}`);
    }
    this.#sessions.set(id, session);
    forgetOldest(this.#sessions, MAX_KEPT, ({ isLive }) => isLive);
    const watch = this.trace.watch("sessionId", id, (entry) => session.note(entry));
    this.#publish(session.view, "started", { status: "running" });
    void session.ended.then(() => {
      const { state, startedAt, endedAt = startedAt, exitCode, signal } = session.view;
      const status = state === "exited" && exitCode !== 0 ? "error" : "ok";
      this.#publish(session.view, state, {
        status,
        durationMs: endedAt - startedAt,
        details: { exitCode, signal },
      });
      watch[Symbol.dispose]();
      release();
    });
    return session.view;
  }

  #publish(
    { id, host, authority, traceSessionId }: HostSession,
    event: string,
    rest?: Partial<TraceDraft>,
  ): void {
    this.trace.publish({
      source: "session",
      kind: `session.${event}`,
      summary: `${host} session ${event}`,
      correlation: { sessionId: id, host, epochId: authority.epochId, conversationId: traceSessionId },
      href: hostSessionHref(id),
      ...rest,
    });
  }
}
