// From what a server lists to tools that reach the calling user's own instance of it.

import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { scopeOf } from "../../mcp/launch.ts";
import type { Lease } from "../../mcp/lease.ts";
import type { Connection, ServerLists } from "../../mcp/types.ts";
import type { ToolResult } from "../../wire/content.ts";
import type { Risk } from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { toolResult } from "./content.ts";
import { PROMPTS_TOOL, RESOURCES_TOOL, type ServerTool } from "./library.ts";
import { Restarts } from "./restarts.ts";
import { adaptSchema } from "./schema.ts";

const REASONS: Record<Risk, string> = {
  low: "its server marks it read-only",
  medium: "its server marks it non-destructive",
  high: "its server does not mark it read-only or non-destructive",
};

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

export function serverTools(lists: ServerLists, warn: (message: string) => void): ServerTool[] {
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
export function bind(
  lease: Lease,
  name: string,
  { run, risk, description, input, ...tool }: ServerTool,
): Tool {
  const server = lease.server.name;
  const usesWorkspace = scopeOf(lease.server).workspace;
  return {
    name,
    description,
    input,
    origin: { server, name: tool.name },
    checksText: true,
    parallel: risk === "low",
    assess: () => ({ risk, reason: REASONS[risk], fullName: `mcp__${server}__${tool.name}` }),
    isPersonal: lease.isPersonal,
    run(args, context) {
      const work = async (connection: Connection): Promise<ToolResult> => {
        const result = await run(connection, args as Record<string, unknown>, context);
        return restartsOf(lease).annotate(result, context, connection);
      };
      return asUser(lease, context, async () => {
        // Its folder may have expired since the server started.
        if (usesWorkspace) context.workspace.enter();
        return lease.use(context, work, context.signal);
      });
    },
  };
}

/** Has the user log in if the server wants that. A failure names the server. */
export async function asUser<T>(
  lease: Lease,
  context: ToolContext,
  work: () => Promise<T>,
  again?: boolean,
): Promise<T> {
  try {
    return await lease.withLogin(context, work, again);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const { code, message, hint } = error;
    throw new Failure(code, `MCP server "${lease.server.name}": ${message}`, { hint, cause: error });
  }
}
