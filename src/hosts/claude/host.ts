import { CLAUDE_EVENTS, CLAUDE_TOOLS } from "../../bundle/plugin/vocabulary.ts";
import { HOST_TITLES } from "../../wire/hooks.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { Host } from "../host.ts";

/** They act in other sessions or in the cloud. A run that `ab` starts goes without them. */
export const OUTWARD_TOOLS = ["RemoteTrigger", "Artifact", "Projects"];

/** `@path`, `@"a path"` and `@path#L1-9`. */
const MENTION = /(?<![\w@])@(?:"([^"]+)"|([^\s#]+))/g;

/** A mention ends at its last whole word, so a sentence's punctuation is not part of it. */
function mentions(prompt: string): string[] {
  const paths = [...prompt.matchAll(MENTION)].map(
    ([, quoted, bare = ""]) => quoted?.replace(/#L.*/, "") ?? bare,
  );
  return [...new Set(paths.flatMap((path) => [path, path.replace(/\W+$/, "")]))];
}

/** Grep splits its `glob` at spaces and commas, and gives the parts to ripgrep, where the last one wins. */
function skipInSearch(input: Fields, paths: string[]): Fields {
  const skips = paths.map((path) => `!**/${path.replace(/[\s,{}[\]*?\\]+/g, "*")}`);
  return { ...input, glob: [input.glob ?? "", ...skips].join(" ").trim() };
}

export const CLAUDE: Host = {
  name: "claude",
  title: HOST_TITLES.claude,
  package: "@anthropic-ai/claude-code",
  tested: "2.1.358",
  // A skill's inline commands, as in !`date`, pass no PreToolUse.
  events: { ...CLAUDE_EVENTS, PreSkillShellCommand: "tool/before" },
  denyOnly: ["PreSkillShellCommand"],
  tools: CLAUDE_TOOLS,
  kindred: {
    WebSearch: { reaches: ["fetch"], risk: "high", reason: "it searches the web" },
    Workflow: { reaches: ["task", "read"], risk: "high", reason: "it runs a script that starts subagents" },
    SendMessage: { reaches: ["task"], risk: "high", reason: "it may give work to another session" },
    EnterWorktree: { reaches: [], risk: "medium", reason: "it makes a worktree" },
    ExitWorktree: { reaches: [], risk: "high", reason: "it may delete a worktree" },
    CronCreate: { reaches: [], risk: "high", reason: "it schedules a prompt" },
    CronDelete: { reaches: [], risk: "medium", reason: "it cancels a scheduled prompt" },
    PushNotification: { reaches: [], risk: "medium", reason: "it notifies the user" },
    LSP: { reaches: ["read"], risk: "low", reason: "it asks a language server about files" },
    ListMcpResourcesTool: { reaches: [], risk: "low", reason: "it lists MCP resources" },
    ReadMcpResourceTool: { reaches: ["read"], risk: "high", reason: "it reads an MCP resource" },
  },
  harmless: [
    "ToolSearch",
    "TodoWrite",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskUpdate",
    "TaskStop",
    "CronList",
    "ScheduleWakeup",
    "ListAgents",
    "EnterPlanMode",
    "ExitPlanMode",
    "ReportFindings",
    "StructuredOutput",
  ],
  defaultAgent: "general-purpose",
  // A durable schedule fires in later sessions, which need not have the plugin.
  leavesSession: (tool, { isolation, durable }) =>
    OUTWARD_TOOLS.includes(tool) ||
    (tool === "Agent" && isolation === "remote") ||
    (tool === "CronCreate" && durable === true),
  skipInSearch,
  mentions,
  worktree: /\/\.claude\/worktrees\/[^/]+/g,
  mcpPrefix: (plugin, server) => `mcp__plugin_${plugin}_${server}__`,
  serverName: (_, server = "bundle") => server,
  mcpName: (name) => name.replace(/[^\w-]/g, "_"),
  countsPrefix: false,
  mcpResponse: ({ content }) => content,
  startsInProject: true,
  readRequest: (meta, env) => ({
    sessionId: env.CLAUDE_CODE_SESSION_ID,
    trace: { requestId: meta["claudecode/toolUseId"] },
  }),
  projectVariable: "CLAUDE_PROJECT_DIR",
  alwaysSandboxed: false,
  hookDecides: true,
  denyReplaces: false,
  maxContext: 10_000,
};
