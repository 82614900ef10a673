// The tools of a bundle's MCP servers.

import type { ResolvedBundle } from "../../bundle/types.ts";
import type { InstanceState } from "../../mcp/instance.ts";
import type { Lease } from "../../mcp/lease.ts";
import type { McpPool } from "../../mcp/pool.ts";
import type { Connection, McpScope, ServerLists } from "../../mcp/types.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { asUser, bind, serverTools } from "./bind.ts";
import { serverPrefixes, toolNames } from "./names.ts";

const LOGIN = "login";

/** A server whose tools are known only once a user has logged in, and may differ for each. */
export interface GatedServer {
  name: string;
  /** How the names of its tools start. */
  prefix: string;
  /** A name that none of them has. */
  loginName: string;
  isPersonal: Lease["isPersonal"];
  /** Asks the user only if it must, or if told to do so `again`. */
  logIn(context: ToolContext, again?: boolean): Promise<{ tools: Tool[]; instructions?: string }>;
  /** Asks nobody. */
  tools(scope: McpScope, signal: AbortSignal): Promise<Tool[]>;
}

export interface LoadedMcp {
  tools: Tool[];
  instructions: { server: string; text: string }[];
  /** `message` is a whole sentence that names the server, the cause and the remedy. */
  failures: { server: string; optional: boolean; message: string; needsLogin?: true }[];
  gated: GatedServer[];
}

export interface McpTools {
  /** The same for every scope, which only says whose instance may do the listing. While nothing changes, it gives the same object. */
  load(scope?: McpScope): Promise<LoadedMcp>;
  /** Lends the connection that the tools use, to read a resource or a prompt for instance. */
  use<T>(
    server: string,
    scope: McpScope | undefined,
    work: (connection: Connection) => Promise<T>,
  ): Promise<T>;
  leave: Lease["leave"];
  dismiss: Lease["dismiss"];
  close(): Promise<void>;
}

/** With `offersLogin`, a server that wants a login before it lists anything is gated, and stays so. */
export function createMcpTools(
  pool: McpPool,
  bundle: Pick<ResolvedBundle, "root" | "key" | "mcpServers">,
  { offersLogin = false } = {},
): McpTools {
  const leases = bundle.mcpServers.map((server) => pool.lease(bundle, server));
  const prefixes = serverPrefixes(bundle.mcpServers.map(({ name }) => name));
  const bound = new WeakMap<ServerLists, Tool[]>();
  const reported = new WeakSet<Failure>();
  const gates = new Map<Lease, { state: InstanceState; server: GatedServer }>();
  let last: { key: string; loaded: LoadedMcp } | undefined;

  function toolsOf(lease: Lease, lists: ServerLists): Tool[] {
    const known = bound.get(lists);
    if (known) return known;
    const { name } = lease.server;
    const own = serverTools(lists, (message) => pool.log("warn", message, { source: `mcp:${name}` }));
    const spelt = (tool: { name: string }): string =>
      gates.has(lease) && tool.name === LOGIN ? `${LOGIN}.` : tool.name;
    const names = toolNames(prefixes.get(name) as string, own.map(spelt));
    const tools = own.map((tool) => bind(lease, names.get(spelt(tool)) as string, tool));
    bound.set(lists, tools);
    return tools;
  }

  function gatedServer(lease: Lease): GatedServer {
    const { name } = lease.server;
    const prefix = prefixes.get(name) as string;
    return {
      name,
      prefix,
      loginName: prefix + LOGIN,
      isPersonal: lease.isPersonal,
      async logIn(context, again) {
        const lists = await asUser(lease, context, () => lease.lists(context, context.signal), again);
        return { tools: toolsOf(lease, lists), instructions: lists.instructions };
      },
      tools: async (scope, signal) => toolsOf(lease, await lease.lists(scope, signal)),
    };
  }

  /** A gated server keeps the state that it had, or a login would change the tools in the middle of a session. */
  function stateOf(lease: Lease, scope?: McpScope): InstanceState {
    const { state } = gates.get(lease) ?? lease.lister(scope);
    if (offersLogin && !state.lists && state.failure?.code === "MCP_LOGIN" && !gates.has(lease)) {
      gates.set(lease, { state, server: gatedServer(lease) });
    }
    return state;
  }

  function combine(states: [Lease, InstanceState][]): LoadedMcp {
    const gated = leases.flatMap((lease) => gates.get(lease)?.server ?? []);
    const loaded: LoadedMcp = { tools: [], instructions: [], failures: [], gated };
    for (const [lease, { lists, failure }] of states) {
      const { name: server, optional } = lease.server;
      if (lists) loaded.tools.push(...toolsOf(lease, lists));
      if (lists?.instructions) loaded.instructions.push({ server, text: lists.instructions });
      if (!failure) continue;
      const reason = describeError(failure).replace(`the MCP server "${server}"`, "it");
      const message = `MCP server "${server}" is not available: ${reason}`;
      const needsLogin = failure.code === "MCP_LOGIN" || undefined;
      loaded.failures.push({ server, optional, message, needsLogin });
      // Nothing else would tell of it. Without a source, since the message names the server.
      if (optional && !gates.has(lease) && !reported.has(failure)) pool.log("warn", message);
      reported.add(failure);
    }
    return loaded;
  }

  return {
    async load(scope) {
      await Promise.all(
        leases.flatMap((lease) => (gates.has(lease) ? [] : (lease.lister(scope).settle() ?? []))),
      );
      const states = leases.map((lease): [Lease, InstanceState] => [lease, stateOf(lease, scope)]);
      const key = states.map(([, { id }]) => id).join();
      if (last?.key !== key) last = { key, loaded: combine(states) };
      return last.loaded;
    },
    async use(server, scope, work) {
      const lease = leases.find((candidate) => candidate.server.name === server);
      if (!lease) throw new Failure("MCP_UNKNOWN", `the bundle has no MCP server "${server}"`);
      return lease.use(scope, work);
    },
    async leave(sessionId, leaving) {
      await Promise.all(leases.map((lease) => lease.leave(sessionId, leaving)));
    },
    async dismiss(user) {
      await Promise.all(leases.map((lease) => lease.dismiss(user)));
    },
    async close() {
      await Promise.all(leases.map((lease) => lease.release()));
    },
  };
}
