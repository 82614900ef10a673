// The MCP server through which a host reaches a bundle's own tools and memory, or one of the servers of mcp.json.
import { type Tool as McpTool, Server } from "@modelcontextprotocol/server";
import { callTool } from "../../agent/pipeline/pipeline.ts";
import { newId } from "../../system/ids.ts";
import { VERSION } from "../../system/self.ts";
import { errorResult } from "../../wire/content.ts";
import type { Progress } from "../../wire/events.ts";
import { HOSTS } from "../hosts.ts";
import type { Offer } from "./offer.ts";

export function createHostServer(offer: Offer): Server {
  const experimental = Object.assign({}, ...Object.values(HOSTS).map((host) => host.capabilities));
  const server = new Server(
    { name: offer.name, version: VERSION },
    {
      capabilities: { tools: {}, experimental },
      instructions: offer.instructions || undefined,
    },
  );

  server.setRequestHandler("tools/list", () => ({
    tools: [...offer.tools].map(
      ([name, { tool, assessment }]): McpTool => ({
        name,
        description: tool.description,
        inputSchema: tool.input as McpTool["inputSchema"],
        annotations: { readOnlyHint: assessment.risk === "low", destructiveHint: assessment.risk === "high" },
      }),
    ),
  }));

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const { tool } = offer.tools.get(params.name) ?? {};
    if (!tool) return { ...errorResult(`There is no tool named ${params.name}.`) };
    const progressToken = mcpReq._meta?.progressToken;
    let steps = 0;
    const progress = ({ completed, total, message }: Progress): void => {
      if (progressToken === undefined) return;
      const update = { progressToken, progress: completed ?? ++steps, total, message };
      // The host has gone if this fails, and the call is about to be cancelled.
      mcpReq.notify({ method: "notifications/progress", params: update }).catch(() => {});
    };
    const context = {
      ...offer.context(mcpReq._meta),
      callId: newId("call"),
      signal: mcpReq.signal,
      progress,
    };
    const input = params.arguments ?? {};
    const { result } = await callTool(tool, input, context, offer.gate);
    return { ...((result.isError && (await offer.afterFailure?.(tool, input, result, context))) || result) };
  });
  return server;
}
