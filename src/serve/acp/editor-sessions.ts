// The sessions that an editor has open. Each works in its own `cwd`, with the editor's MCP servers added.
import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { NewSessionRequest } from "@agentclientprotocol/sdk";
import { type Agent, createAgent, type Runtime } from "../../agent/agent.ts";
import { Sessions } from "../../sessions/sessions.ts";
import { OPERATOR } from "../../store/types.ts";
import { Failure } from "../../wire/failure.ts";
import { serverOf } from "./input.ts";

export interface OpenSession {
  agent: Agent;
  cwd: string;
}

export class EditorSessions {
  readonly sessions: Sessions;
  readonly #open = new Map<string, OpenSession>();
  /** Sessions that are set up alike share an agent, and so its processes. */
  readonly #agents = new Map<string, Agent>();

  constructor(
    private readonly base: Agent,
    private readonly runtime: Runtime,
  ) {
    const agentFor = (sessionId = ""): Agent => this.#open.get(sessionId)?.agent ?? base;
    this.sessions = new Sessions({ store: runtime.store, agentFor });
  }

  /** Without an id, it opens a new session. */
  async open(setup: NewSessionRequest, sessionId?: string): Promise<string> {
    const session = { agent: this.#agentFor(setup), cwd: setup.cwd };
    const { id } = await (sessionId === undefined
      ? this.sessions.create(OPERATOR)
      : this.sessions.get({ user: OPERATOR, sessionId }));
    this.#open.set(id, session);
    return id;
  }

  get(sessionId: string): OpenSession {
    const session = this.#open.get(sessionId);
    if (session) return session;
    throw new Failure("SESSION_NOT_FOUND", `The session ${sessionId} is not open. Load it first.`);
  }

  async close(sessionId: string): Promise<void> {
    this.get(sessionId);
    await this.sessions.end({ user: OPERATOR, sessionId });
    this.#open.delete(sessionId);
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((sessionId) => this.close(sessionId)));
    await Promise.all([...this.#agents.values()].map((agent) => agent.close()));
  }

  #agentFor(setup: NewSessionRequest): Agent {
    refuseWhatCannotBe(setup);
    const { cwd, mcpServers } = setup;
    const key = JSON.stringify([cwd, mcpServers]);
    const known = this.#agents.get(key);
    if (known) return known;

    const { bundle } = this.base;
    const servers = new Map(bundle.mcpServers.map((server) => [server.name, server]));
    for (const server of mcpServers) {
      // The bundle's rules about a name were written for its own server.
      if (!servers.has(server.name)) servers.set(server.name, serverOf(server, cwd));
      else {
        this.runtime.log("warn", `the editor's MCP server "${server.name}" is left out: the name is taken`);
      }
    }
    const agent = createAgent(
      { ...bundle, mcpServers: [...servers.values()] },
      { ...this.runtime, project: cwd },
    );
    this.#agents.set(key, agent);
    return agent;
  }
}

function refuseWhatCannotBe({ cwd, additionalDirectories, systemPrompt }: NewSessionRequest): void {
  if (!isAbsolute(cwd) || !statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Failure("INVALID_SETUP", `cwd must be the absolute path of a folder, and ${cwd} is not.`);
  }
  if (additionalDirectories?.length) {
    throw new Failure(
      "INVALID_SETUP",
      "additionalDirectories is not supported: a session works in cwd alone.",
    );
  }
  if (systemPrompt) {
    throw new Failure("INVALID_SETUP", "systemPrompt is not supported: the bundle has its own.");
  }
}
