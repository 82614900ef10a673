import { CLAUDE_EVENTS, CLAUDE_TOOLS } from "../../bundle/plugin/vocabulary.ts";
import { HOST_TITLES } from "../../wire/hooks.ts";
import type { Host } from "../host.ts";

export const CLAUDE: Host = {
  name: "claude",
  title: HOST_TITLES.claude,
  package: "@anthropic-ai/claude-code",
  events: CLAUDE_EVENTS,
  tools: CLAUDE_TOOLS,
  harmless: [
    "ToolSearch",
    "TodoWrite",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskUpdate",
    "ListAgents",
    "EnterPlanMode",
    "ExitPlanMode",
    "ReportFindings",
    "StructuredOutput",
  ],
  mcpPrefix: (plugin, server) => `mcp__plugin_${plugin}_${server}__`,
  ownServer: () => "bundle",
  mcpName: (name) => name.replace(/[^\w-]/g, "_"),
  countsPrefix: false,
  mcpResponse: ({ content }) => content,
  startsInProject: true,
  readRequest: (meta, env) => ({
    sessionId: env.CLAUDE_CODE_SESSION_ID,
    trace: { requestId: meta["claudecode/toolUseId"] },
  }),
  projectVariable: "CLAUDE_PROJECT_DIR",
  hasSandbox: false,
  hookDecides: true,
  denyReplaces: false,
  maxContext: 10_000,
};
