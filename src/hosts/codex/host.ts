import { HOST_TITLES } from "../../wire/hooks.ts";
import type { NativeTool } from "../../wire/hosts/native.ts";
import type { Host } from "../host.ts";
import { patchCalls } from "./patch.ts";

const mcpName = (name: string): string => name.replace(/\W/g, "_");

const mcpPrefix = (_: string, server: string): string => `mcp__${mcpName(server)}__`;

const SPAWN: NativeTool = { tool: "task", fields: { agent: "agent_type", prompt: "message" } };

export const CODEX: Host = {
  name: "codex",
  title: HOST_TITLES.codex,
  package: "@openai/codex",
  tested: "0.177.4",
  events: {
    SessionStart: "session/start",
    UserPromptSubmit: "prompt/submit",
    PreToolUse: "tool/before",
    PostToolUse: "tool/after",
    PreCompact: "compact/before",
    Stop: "stop",
    SessionEnd: "session/end",
  },
  denyOnly: [],
  freshStarts: "startup|clear|compact",
  tools: {
    Bash: { tool: "bash", fields: { command: "command" } },
    apply_patch: { tool: "edit", calls: ({ command }) => patchCalls(String(command)) },
    view_image: { tool: "read", fields: { path: "path" } },
    // A hook gets a tool's namespace and its name as one word.
    collaborationspawn_agent: SPAWN,
    multi_agent_v1spawn_agent: SPAWN,
    spawn_agent: SPAWN,
  },
  kindred: {
    list_mcp_resources: { reaches: [], risk: "low", reason: "it lists MCP resources" },
    list_mcp_resource_templates: { reaches: [], risk: "low", reason: "it lists MCP resources" },
    read_mcp_resource: { reaches: ["read"], risk: "high", reason: "it reads an MCP resource" },
    webrun: { reaches: ["fetch"], risk: "high", reason: "it searches the web" },
  },
  harmless: [
    ...["update_plan", "create_goal", "get_goal", "update_goal", "tool_search"],
    ...["clockcurr_time", "clocksleep", "list_agent_models"],
    ...["request_user_input", "request_user_input_async", "message_userrequest_user_input"],
    ...["send_message_to_user_async", "send_user_message_async"],
    // A script can only call other tools, and a command takes no input once `ab` has denied it a terminal.
    ...["exec", "wait", "write_stdin"],
    // These reach only subagents of the session, whose own calls are checked.
    ...["followup_task", "interrupt_agent", "list_agents", "send_message", "wait_agent"].map(
      (name) => `collaboration${name}`,
    ),
    ...["send_input", "resume_agent", "wait_agent", "close_agent"].flatMap((name) => [
      name,
      `multi_agent_v1${name}`,
    ]),
  ],
  defaultAgent: "default",
  mcpPrefix,
  // The servers of all plugins share one set of names.
  serverName: (plugin, server) => (server ? `${plugin}-${server}` : plugin),
  mcpName,
  countsPrefix: true,
  mcpResponse: (result) => result,
  startsInProject: false,
  // Codex then says with each call where it is working.
  capabilities: { "codex/sandbox-state-meta": {} },
  readRequest(meta) {
    const turn = Object(meta["x-codex-turn-metadata"]);
    return {
      cwd: Object(meta["codex/sandbox-state"]).sandboxCwd,
      sessionId: meta.sessionId as string | undefined,
      trace: { requestId: meta.callId, conversationId: turn.thread_id, sessionId: turn.session_id },
    };
  },
  alwaysSandboxed: true,
  asksAnyway(tool, isStrict, { promptingServers = [] }) {
    if (!tool.startsWith("mcp__")) return isStrict && ["Bash", "apply_patch"].includes(tool);
    // Unless the policy is strict, the user's other servers follow Codex's own settings.
    return !isStrict || promptingServers.some((server) => tool.startsWith(mcpPrefix("", server)));
  },
  hookDecides: false,
  denyReplaces: true,
  maxContext: Number.POSITIVE_INFINITY,
};
