// `tool:<server>/<name>`. Running the route is itself the approval; hooks and deny rules still apply.

import { callTool } from "../../../agent/pipeline/pipeline.ts";
import { simulateCall } from "../../../hosts/hooks/simulate.ts";
import { HOSTS } from "../../../hosts/hosts.ts";
import { OWN_SERVER, readPlugin } from "../../../hosts/plugin/plugin.ts";
import type { CommandOutcome, Workspace } from "../../../sandbox/types.ts";
import { MAX_OUTPUT_LENGTH } from "../../../tools/output-cap.ts";
import type { Tool } from "../../../tools/tool.ts";
import { errorResult, type ToolResult, textOf } from "../../../wire/content.ts";
import { TARGETS } from "../../../wire/dev/schema.ts";
import { HOST_NAMES, type HostName } from "../../../wire/hooks.ts";
import { builtinOf } from "../../../wire/tools/builtin-tools.ts";
import type { Epoch } from "../../project/epoch.ts";
import { ensureInstall, offeredTools } from "../../project/installs.ts";
import { toolContext } from "../../project/tool-context.ts";
import { approvalOf } from "./approval.ts";
import { blockNode } from "./nodes.ts";
import {
  type Finish,
  identify,
  outcomeOf,
  type RouteLister,
  type RouteRun,
  type RouteServices,
  type RunnableRoute,
  withProvider,
} from "./route.ts";
import { runWrapper } from "./wrapper.ts";

/** The id and name of the provider that a call of the tool uses. */
export function providerOf({ name, origin: { server } }: Tool): [id: string, name: string] {
  if (server === "bundle") return ["code", "The bundle's code"];
  if (server !== "builtin") return [`mcp:${server}`, server];
  if (builtinOf(name)?.memory) return ["memory", "Memory"];
  return builtinOf(name)?.kind === "execute" ? ["sandbox", "Sandbox"] : ["builtin", "Built-in tools"];
}

/** The server through which a host reaches the tool. It brings the other built-in tools itself. */
function pluginServerOf({ name, origin: { server } }: Tool): string | undefined {
  if (server !== "builtin") return server;
  return builtinOf(name)?.carried ? OWN_SERVER : undefined;
}

export interface Called {
  /** As a model would get it. */
  result: ToolResult;
  /** What the tool gave, if that was too long for a model. */
  whole?: ToolResult;
  isDenied?: boolean;
  /** Of the command, if it ran one. */
  ending?: CommandOutcome;
}

/** The pipeline tells a model of a throw as it does of any error. Here a throw fails the run. */
export async function runTool(epoch: Epoch, run: RouteRun, tool: Tool, args: unknown): Promise<Called> {
  const { agent } = epoch;
  const usual = toolContext(epoch, run);
  const seen: Omit<Called, "result"> = {};
  let attempt: Promise<ToolResult> | undefined;

  /** A command's output is shown whole as it comes, in place of its progress. */
  const command: Workspace["run"] = async (line, options) => {
    const onOutput = (text: string): void => {
      run.stream(text);
      options.onOutput(text);
    };
    seen.ending = await usual.workspace.run(line, { ...options, onOutput });
    return seen.ending;
  };
  const watched: Tool = {
    ...tool,
    run(input, context) {
      const streaming = tool.origin.server === "builtin" && builtinOf(tool.name)?.kind === "execute";
      const own = streaming
        ? { ...context, workspace: { ...context.workspace, run: command }, progress() {} }
        : context;
      attempt = withProvider(run, ...providerOf(tool), () => tool.run(input, own));
      return attempt;
    },
  };
  function onWhole(output: ToolResult): void {
    if (textOf(output.content).length > MAX_OUTPUT_LENGTH) seen.whole = output;
  }
  const gate = { policy: agent.policy, hooks: agent.hooks, span: agent.observe(usual), onWhole };
  const { result, denial } = await callTool(watched, args, usual, gate);
  await attempt;
  return { ...seen, result, isDenied: denial !== undefined };
}

/** Starts the plugin's MCP server as the host would, for this one call, and runs its hooks around that. */
async function runAsHost(
  epoch: Epoch,
  run: RouteRun,
  services: RouteServices,
  tool: Tool,
  host: HostName,
): Promise<Called> {
  const server = pluginServerOf(tool) ?? OWN_SERVER;
  const context = toolContext(epoch, run);
  await using session = await run.time("connect", () =>
    services.mcpSessions.asHost(epoch, host, server, run),
  );
  const name = offeredTools(epoch, host, server).find((entry) => entry.name === tool.name)?.offered;
  if (!name)
    return {
      result: errorResult(`Denied: the plugin does not offer ${tool.name} to ${host}`),
      isDenied: true,
    };
  return await simulateCall(host, {
    plugin: readPlugin(ensureInstall(epoch, host)),
    server,
    tool: name,
    input: Object(run.input),
    hook: async (event) =>
      (await runWrapper(epoch, run, services, host, { ...event, tool_use_id: run.id })).result,
    async call(input) {
      const { content, isError } = await withProvider(run, ...providerOf(tool), () =>
        session.connection.request("tools/call", { name, arguments: input }, context),
      );
      return { content: content as ToolResult["content"], ...(isError && { isError }) };
    },
  });
}

function finish({ result: capped, whole, isDenied }: Called): Finish {
  const result = whole ?? capped;
  const text = textOf(result.content);
  const nodes = result.content.map(blockNode);
  return {
    outcome: outcomeOf(result.isError ? text : undefined),
    denied: isDenied,
    nodes,
    value: nodes.length === 1 && nodes[0]?.kind === "json" ? nodes[0].value : undefined,
    result,
    projection: {
      model: whole && textOf(capped.content),
      mcp: capped,
      cli: { text, exitCode: result.isError ? 1 : 0 },
      hosts: HOST_NAMES.map((host) => ({ host, native: HOSTS[host].mcpResponse(capped) })),
    },
  };
}

export const toolRoutes: RouteLister = async (epoch) => {
  const { agent, bundle, scope } = epoch;
  const { tools, forbidden } = await agent.toolbox(scope, scope.workspace);
  // One that starts subagents needs a conversation around it. Subagents are routes of their own.
  const callable = [...tools.values(), ...forbidden.values()].filter((tool) => !tool.delegates);
  const routeOf = async (tool: Tool): Promise<RunnableRoute> => ({
    ...identify("tool", tool.origin.name, tool.origin.server),
    description: tool.description,
    file: bundle.tools.find(({ name }) => name === tool.name)?.file,
    inputSchema: tool.input,
    targets: pluginServerOf(tool) ? [...TARGETS] : ["ab"],
    approval: await approvalOf(epoch, tool),
    async run(run, services) {
      const { host } = run.running;
      return finish(
        await (host ? runAsHost(epoch, run, services, tool, host) : runTool(epoch, run, tool, run.input)),
      );
    },
  });
  return Promise.all(callable.map(routeOf));
};
