// The sessions that an editor has open. Each works in its own `cwd`, with the editor's MCP servers added.
import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { NewSessionRequest } from "@agentclientprotocol/sdk";
import type { Agent } from "../../agent/agent.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { OPERATOR } from "../../store/types.ts";
import { Failure } from "../../wire/failure.ts";
import { serverOf } from "./input.ts";

export class EditorSessions {
  /** The `cwd` of each. */
  readonly #open = new Map<string, string>();
  /** Sessions that are set up alike share an agent, and so its processes. */
  readonly #agents = new Map<string, Agent>();

  constructor(private readonly sessions: Sessions) {}

  /** Without an id, it opens a new session. */
  async open(setup: NewSessionRequest, sessionId?: string): Promise<string> {
    refuseWhatCannotBe(setup);
    const { id } = await (sessionId === undefined
      ? this.sessions.create(OPERATOR)
      : this.sessions.get({ user: OPERATOR, sessionId }));
    this.sessions.agents.bind(id, this.#agentFor(setup));
    this.#open.set(id, setup.cwd);
    return id;
  }

  cwdOf(sessionId: string): string {
    const cwd = this.#open.get(sessionId);
    if (cwd) return cwd;
    throw new Failure("SESSION_NOT_FOUND", `The session ${sessionId} is not open. Load it first.`);
  }

  async close(sessionId: string): Promise<void> {
    this.cwdOf(sessionId);
    await this.sessions.end({ user: OPERATOR, sessionId });
    this.#open.delete(sessionId);
    this.sessions.agents.bind(sessionId, undefined);
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((sessionId) => this.close(sessionId)));
  }

  #agentFor(setup: NewSessionRequest): Agent {
    const { agents } = this.sessions;
    const { cwd, mcpServers } = setup;
    const key = JSON.stringify([cwd, mcpServers]);
    const known = this.#agents.get(key);
    if (known && agents.has(known)) return known;

    const { bundle } = this.sessions.agent();
    const servers = new Map(bundle.mcpServers.map((server) => [server.name, server]));
    for (const server of mcpServers) {
      // The bundle's rules about a name were written for its own server.
      if (!servers.has(server.name)) servers.set(server.name, serverOf(server, cwd));
      else {
        agents.runtime.log("warn", `the editor's MCP server "${server.name}" is left out: the name is taken`);
      }
    }
    const agent = agents.load(
      { ...bundle, mcpServers: [...servers.values()] },
      { runtime: { project: cwd, takesUploads: true } },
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
