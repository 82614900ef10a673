import { HOST_TITLES } from "../../wire/hooks.ts";
import type { Host } from "../host.ts";
import { patchCalls } from "./patch.ts";

const mcpName = (name: string): string => name.replace(/\W/g, "_");

export const CODEX: Host = {
  name: "codex",
  title: HOST_TITLES.codex,
  package: "@openai/codex",
  events: {
    SessionStart: "session/start",
    UserPromptSubmit: "prompt/submit",
    PreToolUse: "tool/before",
    PostToolUse: "tool/after",
    PreCompact: "compact/before",
    Stop: "stop",
    SessionEnd: "session/end",
  },
  tools: {
    Bash: { tool: "bash", fields: { command: "command" } },
    apply_patch: { tool: "edit", calls: ({ command }) => patchCalls(String(command)) },
    view_image: { tool: "read", fields: { path: "path" } },
    spawn_agent: { tool: "task", fields: { agent: "agent_type", prompt: "message" } },
  },
  harmless: [
    "update_plan",
    "tool_search",
    "request_user_input",
    "list_agent_models",
    "wait_agent",
    "close_agent",
  ],
  mcpPrefix: (_, server) => `mcp__${mcpName(server)}__`,
  // The servers of all plugins share one set of names.
  ownServer: (plugin) => plugin,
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
  hasSandbox: true,
  // A subagent's own calls are checked one by one, and tools that `ab` does not know are left to Codex's settings.
  asksAnyway: (tool, isStrict) => tool === undefined || tool === "task" || (isStrict && tool !== "read"),
  hookDecides: false,
  denyReplaces: true,
  maxContext: Number.POSITIVE_INFINITY,
};
