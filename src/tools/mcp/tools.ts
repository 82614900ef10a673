// The tools of a bundle's MCP servers.

import type { Tool as McpTool } from "@modelcontextprotocol/client";
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { InstanceState } from "../../mcp/instance.ts";
import { scopeOf } from "../../mcp/launch.ts";
import type { Lease, McpPool } from "../../mcp/pool.ts";
import type { Connection, McpScope, ServerLists } from "../../mcp/types.ts";
import type { ToolResult } from "../../wire/content.ts";
import type { Risk } from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { Tool } from "../tool.ts";
import { toolResult } from "./content.ts";
import { PROMPTS_TOOL, RESOURCES_TOOL, type ServerTool } from "./library.ts";
import { serverPrefixes, toolNames } from "./names.ts";
import { Restarts } from "./restarts.ts";
import { adaptSchema } from "./schema.ts";

const REASONS: Record<Risk, string> = {
  low: "its server marks it read-only",
  medium: "its server marks it non-destructive",
  high: "its server does not mark it read-only or non-destructive",
};

export interface LoadedMcp {
  tools: Tool[];
  instructions: { server: string; text: string }[];
  /** `message` is a whole sentence that names the server, the cause and the remedy. */
  failures: { server: string; optional: boolean; message: string }[];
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
  close(): Promise<void>;
}

function riskOf({ annotations }: McpTool): Risk {
  if (annotations?.readOnlyHint === true) return "low";
  return annotations?.destructiveHint === false ? "medium" : "high";
}

function serverTool(tool: McpTool): ServerTool {
  const { input, restore } = adaptSchema(tool.inputSchema);
  return {
    name: tool.name,
    description: tool.description || tool.title || tool.annotations?.title || tool.name,
    input,
    risk: riskOf(tool),
    run: async (connection, args, context) =>
      toolResult(await connection.callTool(tool, restore(args), context)),
  };
}

function serverTools(lists: ServerLists, warn: (message: string) => void): ServerTool[] {
  const tools = new Map<string, ServerTool>();
  for (const tool of lists.tools) {
    try {
      if (tools.has(tool.name)) throw new Error("an earlier tool has the same name");
      if (tool.execution?.taskSupport === "required") throw new Error("it runs only as an MCP task");
      tools.set(tool.name, serverTool(tool));
    } catch (error) {
      warn(`the tool "${tool.name}" is left out: ${describeError(error)}`);
    }
  }
  const library = [lists.hasResources && RESOURCES_TOOL, lists.hasPrompts && PROMPTS_TOOL];
  return [...tools.values(), ...library.filter((tool): tool is ServerTool => tool && !tools.has(tool.name))];
}

/** By the instance that lists the tools, which two versions of a bundle share. */
const restartsByServer = new WeakMap<object, Restarts>();

const restartsOf = (lease: Lease): Restarts =>
  restartsByServer.getOrInsertComputed(lease.lister(), () => new Restarts());

/** The instance is looked up for each call, so a call can reach only its own user's and workspace's. */
function bind(lease: Lease, name: string, { run, risk, description, input, ...tool }: ServerTool): Tool {
  const server = lease.server.name;
  const usesWorkspace = scopeOf(lease.server).workspace;
  return {
    name,
    description,
    input,
    origin: { server, name: tool.name },
    parallel: risk === "low",
    assess: () => ({ risk, reason: REASONS[risk], fullName: `mcp__${server}__${tool.name}` }),
    async run(args, context) {
      try {
        // Its folder may have expired since the server started.
        if (usesWorkspace) context.workspace.enter();
        const work = async (connection: Connection): Promise<ToolResult> => {
          const result = await run(connection, args as Record<string, unknown>, context);
          return restartsOf(lease).annotate(result, context, connection);
        };
        return await lease.use(context, work, context.signal);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        throw new Failure(error.code, `MCP server "${server}": ${error.message}`, {
          hint: error.hint,
          cause: error,
        });
      }
    },
  };
}

export function createMcpTools(
  pool: McpPool,
  bundle: Pick<ResolvedBundle, "root" | "key" | "mcpServers">,
): McpTools {
  const leases = bundle.mcpServers.map((server) => pool.lease(bundle, server));
  const prefixes = serverPrefixes(bundle.mcpServers.map(({ name }) => name));
  const bound = new WeakMap<ServerLists, Tool[]>();
  const reported = new WeakSet<Failure>();
  let last: { key: string; loaded: LoadedMcp } | undefined;

  function toolsOf(lease: Lease, lists: ServerLists): Tool[] {
    const known = bound.get(lists);
    if (known) return known;
    const { name } = lease.server;
    const own = serverTools(lists, (message) => pool.log("warn", message, { source: `mcp:${name}` }));
    const names = toolNames(
      prefixes.get(name) as string,
      own.map((tool) => tool.name),
    );
    const tools = own.map((tool) => bind(lease, names.get(tool.name) as string, tool));
    bound.set(lists, tools);
    return tools;
  }

  function combine(states: [Lease, InstanceState][]): LoadedMcp {
    const loaded: LoadedMcp = { tools: [], instructions: [], failures: [] };
    for (const [lease, { lists, failure }] of states) {
      const { name: server, optional } = lease.server;
      if (lists) loaded.tools.push(...toolsOf(lease, lists));
      if (lists?.instructions) loaded.instructions.push({ server, text: lists.instructions });
      if (!failure) continue;
      const reason = describeError(failure).replace(`the MCP server "${server}"`, "it");
      const message = `MCP server "${server}" is not available: ${reason}`;
      loaded.failures.push({ server, optional, message });
      // Nothing else would tell of it. Without a source, since the message names the server.
      if (optional && !reported.has(failure)) pool.log("warn", message);
      reported.add(failure);
    }
    return loaded;
  }

  return {
    async load(scope) {
      const instances = leases.map((lease) => [lease, lease.lister(scope)] as const);
      await Promise.all(instances.flatMap(([, instance]) => instance.settle() ?? []));
      const key = instances.map(([, instance]) => instance.state.id).join();
      if (last?.key !== key) {
        last = { key, loaded: combine(instances.map(([lease, instance]) => [lease, instance.state])) };
      }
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
    async close() {
      await Promise.all(leases.map((lease) => lease.release()));
    },
  };
}
