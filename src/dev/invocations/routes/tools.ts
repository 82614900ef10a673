// `tool:<server>/<name>`. Running the route is itself the approval; hooks and deny rules still apply.

import { callTool } from "../../../agent/pipeline/pipeline.ts";
import { HOSTS } from "../../../hosts/hosts.ts";
import { OWN_SERVER } from "../../../hosts/plugin/plugin.ts";
import type { Tool, ToolContext } from "../../../tools/tool.ts";
import { builtinOf } from "../../../wire/builtin-tools.ts";
import { errorResult, type ToolResult, textOf } from "../../../wire/content.ts";
import { TARGETS } from "../../../wire/dev/schema.ts";
import { HOST_NAMES, type HostName } from "../../../wire/hooks.ts";
import type { Epoch } from "../../project/epoch.ts";
import { offeredTools } from "../../project/installs.ts";
import { toolContext } from "../../project/tool-context.ts";
import { blockNode } from "./nodes.ts";
import {
  drawOn,
  type Finish,
  identify,
  outcomeOf,
  type RouteLister,
  type RouteRun,
  type RouteServices,
} from "./route.ts";

/** What a call of the tool draws on, as a provider's id and name. */
export function providerOf({ name, origin: { server } }: Tool): [id: string, name: string] {
  if (server === "bundle") return ["code", "The bundle's code"];
  if (server !== "builtin") return [`mcp:${server}`, server];
  if (builtinOf(name)?.memory) return ["memory", "Memory"];
  return builtinOf(name)?.kind === "execute" ? ["sandbox", "Sandbox"] : ["builtin", "Built-in tools"];
}

/** The server through which a host reaches the tool. It brings the other built-in tools itself. */
function pluginServerOf({ name, origin: { server } }: Tool): string | undefined {
  if (server !== "builtin") return server;
  return builtinOf(name)?.memory ? OWN_SERVER : undefined;
}

/** The pipeline tells a model of a throw as it does of any error. Here a throw fails the run. */
export async function runTool(
  { agent }: Epoch,
  run: RouteRun,
  tool: Tool,
  input: unknown,
  context: ToolContext,
): Promise<ToolResult> {
  let attempt: Promise<ToolResult> | undefined;
  const watched: Tool = {
    ...tool,
    run(...call) {
      attempt = drawOn(run, ...providerOf(tool), () => tool.run(...call));
      return attempt;
    },
  };
  const gate = { policy: agent.policy, hooks: agent.hooks, span: agent.observe(context) };
  const { result } = await callTool(watched, input, context, gate);
  await attempt;
  return result;
}

/** Starts the plugin's MCP server as the host would, for this one call. */
async function runAsHost(
  epoch: Epoch,
  run: RouteRun,
  { mcpSessions }: RouteServices,
  tool: Tool,
  host: HostName,
): Promise<ToolResult> {
  const server = pluginServerOf(tool) ?? OWN_SERVER;
  const context = toolContext(epoch, run);
  await using session = await run.time("connect", () => mcpSessions.asHost(epoch, host, server, run));
  const name = offeredTools(epoch, host, server).find((entry) => entry.name === tool.name)?.offered;
  if (!name) return errorResult(`Denied: the plugin does not offer ${tool.name} to ${host}`);
  const call = { name, arguments: run.input };
  const { content, isError } = await drawOn(run, ...providerOf(tool), () =>
    session.connection.request("tools/call", call, context),
  );
  return { content: content as ToolResult["content"], ...(isError && { isError }) };
}

function finish(result: ToolResult): Finish {
  const text = textOf(result.content);
  const nodes = result.content.map(blockNode);
  return {
    outcome: outcomeOf(result.isError ? text : undefined),
    nodes,
    value: nodes.length === 1 && nodes[0]?.kind === "json" ? nodes[0].value : undefined,
    result,
    projection: {
      mcp: result,
      cli: { text, exitCode: result.isError ? 1 : 0 },
      hosts: HOST_NAMES.map((host) => ({ host, native: HOSTS[host].mcpResponse(result) })),
    },
  };
}

export const toolRoutes: RouteLister = async (epoch) => {
  const { agent, bundle, scope } = epoch;
  const { tools, forbidden } = await agent.toolbox(scope, scope.workspace);
  // One that starts subagents needs a conversation around it. Subagents are routes of their own.
  const callable = [...tools.values(), ...forbidden.values()].filter((tool) => !tool.delegates);
  return callable.map((tool) => ({
    ...identify("tool", tool.origin.name, tool.origin.server),
    description: tool.description,
    file: bundle.tools.find(({ name }) => name === tool.name)?.file,
    inputSchema: tool.input,
    targets: pluginServerOf(tool) ? [...TARGETS] : ["ab"],
    async run(run, services) {
      const { host } = run.running;
      const work = host
        ? runAsHost(epoch, run, services, tool, host)
        : runTool(epoch, run, tool, run.input, toolContext(epoch, run));
      return finish(await work);
    },
  }));
};
