// Every MCP connection that the dev server can see: the Workbench's own, the agent's and the hosts'.

import { findHost } from "../../hosts/launch.ts";
import { OWN_SERVER } from "../../hosts/plugin/plugin.ts";
import type { Connection, McpEvent } from "../../mcp/types.ts";
import { sha256 } from "../../system/ids.ts";
import type { McpLaunch, McpSession } from "../../wire/dev/mcp.ts";
import type { Target } from "../../wire/dev/schema.ts";
import type { TraceCorrelation } from "../../wire/dev/trace.ts";
import { HOST_NAMES, type HostName } from "../../wire/hooks.ts";
import { DevError } from "../error.ts";
import { forgetOldest } from "../history.ts";
import type { Epoch } from "../project/epoch.ts";
import { offeredTools, pluginServer } from "../project/installs.ts";
import type { Subject, Trace } from "../trace/trace.ts";
import { McpTap } from "./recorder.ts";
import { DrivenSession } from "./session.ts";

const MAX_KEPT = 64;
/** A page that was closed cannot say so. Past this many, its session makes way for a new one. */
const MAX_DRIVEN = 16;

/** A plugin starts a server of mcp.json from the same entry as `ab` does. Its own server is each host's alone. */
export function launchesOf(epoch: Epoch, serverName: string): McpLaunch[] {
  const { bundle, runtime } = epoch;
  const hosts = HOST_NAMES.filter((host) => findHost(host, process.env));
  const server = bundle.mcpServers.find(({ name }) => name === serverName);
  if (server) return [{ launchId: runtime.pool.launchId(bundle, server), targets: ["ab", ...hosts] }];
  if (serverName !== OWN_SERVER) {
    throw new DevError("mcpUnknown", `The bundle has no MCP server "${serverName}".`);
  }
  return hosts.map((host) => ({ launchId: sha256(`${epoch.id} ${host}`), targets: [host] }));
}

/** A host may have renamed the tool, and the plugin's own server also offers the built-in memory tools. */
function routeOfOffered(epoch: Epoch, host: HostName, server: string, offered: string): string | undefined {
  const entry = offeredTools(epoch, host, server).find((tool) => tool.offered === offered);
  if (!entry) return undefined;
  const { name, assessment } = entry;
  if (server !== OWN_SERVER) {
    return `tool:${server}/${assessment.fullName?.slice(`mcp__${server}__`.length) ?? offered}`;
  }
  return `tool:${epoch.bundle.tools.some((tool) => tool.name === name) ? "bundle" : "builtin"}/${name}`;
}

async function connectAsAb(
  { bundle, scope, runtime }: Epoch,
  serverName: string,
  tap: McpTap,
): Promise<Connection> {
  const server = bundle.mcpServers.find(({ name }) => name === serverName);
  if (!server) throw new Error("the bundle no longer has it");
  // A server tells only those who listen that a list has changed. The page hears of it through the tap.
  return runtime.pool.open(bundle, server, { scope, tap: tap.see, onListChanged() {} });
}

async function connectAsHost(
  epoch: Epoch,
  host: HostName,
  server: string,
  tap: McpTap,
  signal: AbortSignal,
  invocationId?: string,
): Promise<Connection> {
  const { connect } = await import("../../mcp/connection.ts");
  const context = { source: `mcp:${server}`, mcpSessionId: tap.view.id, sessionId: invocationId };
  return connect(pluginServer(epoch, host, server), {
    signal,
    tap: tap.see,
    // What it prints reaches the trace through the tap. An invocation shows it beside its result too.
    log: (level, message) =>
      (level !== "debug" || invocationId) && epoch.runtime.log(level, message, context),
  });
}

export class McpSessions {
  readonly #taps = new Map<string, McpTap>();
  readonly #driven = new Map<string, DrivenSession>();
  readonly #shared = new Map<string, McpTap>();

  constructor(private readonly trace: Trace) {}

  /** Newest first. */
  list(): McpSession[] {
    return [...this.#taps.values()].map(({ view }) => view).reverse();
  }

  /** Also of a session that has closed. */
  tap(id: string): McpTap {
    const tap = this.#taps.get(id);
    if (!tap) throw new DevError("mcpUnknown", `There is no MCP session ${id}.`);
    return tap;
  }

  view(id: string): McpSession {
    const { view } = this.tap(id);
    if (view.state === "closed") throw new DevError("mcpUnknown", `The MCP session ${id} is closed.`);
    return view;
  }

  driven(id: string): DrivenSession {
    const { owner } = this.view(id);
    const session = this.#driven.get(id);
    if (!session) {
      throw new DevError("mcpRequest", `That session is the ${owner}'s, and can only be watched.`);
    }
    return session;
  }

  async open(epoch: Epoch, serverName: string, target: Target): Promise<DrivenSession> {
    let session: DrivenSession;
    if (epoch.bundle.mcpServers.some(({ name }) => name === serverName)) {
      const tap = this.#add(
        new McpTap(this.trace, { owner: "workbench", binding: { epochId: epoch.id, serverName, target } }),
      );
      session = new DrivenSession(epoch, tap, (current) => connectAsAb(current, serverName, tap));
    } else if (serverName === OWN_SERVER && target !== "ab") {
      const tap = this.pluginTap(() => session?.epoch ?? epoch, target, serverName, "workbench");
      session = new DrivenSession(epoch, tap, (current, signal) =>
        connectAsHost(current, target, serverName, tap, signal),
      );
    } else throw new DevError("mcpOpenFailed", `The bundle has no MCP server "${serverName}" for ${target}.`);

    const { id } = session.tap.view;
    this.#driven.set(id, session);
    session.closed.addEventListener("abort", () => this.#driven.delete(id));
    if (this.#driven.size > MAX_DRIVEN) void this.#driven.values().next().value?.close();
    await session.start();
    return session;
  }

  /** A connection to a plugin's server for one invocation, as the host would make it. */
  async asHost(
    epoch: Epoch,
    host: HostName,
    server: string,
    { subject, signal }: { subject: Subject; signal: AbortSignal },
  ): Promise<{ connection: Connection } & AsyncDisposable> {
    const tap = this.pluginTap(() => epoch, host, server, "host", subject.correlation);
    const connection = await connectAsHost(
      epoch,
      host,
      server,
      tap,
      signal,
      subject.correlation.invocationId,
    ).catch((error) => {
      tap.close();
      throw error;
    });
    return { connection, [Symbol.asyncDispose]: () => connection.close().then(() => tap.close()) };
  }

  pluginTap(
    epoch: () => Epoch,
    host: HostName,
    serverName: string,
    owner: McpSession["owner"],
    known?: TraceCorrelation,
  ): McpTap {
    return this.#add(
      new McpTap(this.trace, {
        owner,
        binding: { epochId: epoch().id, serverName, target: host },
        correlation: { host, ...known },
        toolRoute: (name) => routeOfOffered(epoch(), host, serverName, name),
      }),
    );
  }

  /** The agent's connection to a server outlasts epochs and restarts, so it has one record for the whole run. */
  observeShared(serverName: string, event: McpEvent, connection: number, epochId = ""): void {
    const binding = { epochId, serverName, target: "ab" as const };
    const tap =
      this.#shared.get(serverName) ?? this.#add(new McpTap(this.trace, { owner: "agent", binding }));
    this.#shared.set(serverName, tap);
    tap.view.binding.epochId = epochId;
    tap.see(event, connection);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#driven.values()].map((session) => session.close()));
    for (const tap of this.#taps.values()) tap.close();
  }

  #add(tap: McpTap): McpTap {
    this.#taps.set(tap.view.id, tap);
    forgetOldest(this.#taps, MAX_KEPT, ({ view }) => view.state !== "closed");
    return tap;
  }
}
