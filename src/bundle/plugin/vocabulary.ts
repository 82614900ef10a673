// Claude Code's events and tools in `ab`'s terms: for running its plugins here, and bundles there.
import type { HookName } from "../../wire/hooks.ts";
import type { Fields, NativeTool } from "../../wire/hosts/native.ts";

export const CLAUDE_EVENTS: Record<string, HookName> = {
  SessionStart: "session/start",
  UserPromptSubmit: "prompt/submit",
  PreToolUse: "tool/before",
  PostToolUse: "tool/after",
  PostToolUseFailure: "tool/after",
  PreCompact: "compact/before",
  Stop: "stop",
  SessionEnd: "session/end",
};

/** With the events that only its command hooks have here, each under the hook that is most like it. */
export const COMMAND_EVENTS: Record<string, HookName> = {
  ...CLAUDE_EVENTS,
  PermissionRequest: "tool/before",
  SubagentStart: "session/start",
  SubagentStop: "stop",
};

export const hookNameOf = (event: string): HookName => COMMAND_EVENTS[event] ?? "tool/before";

const SHELL: NativeTool = {
  tool: "bash",
  fields: { command: "command", timeout: "timeout" },
  text: ({ stdout, stderr }) => [stdout, stderr].filter(Boolean).join("\n"),
  replace: (response, stdout) => ({
    ...response,
    stdout,
    stderr: "",
    isImage: false,
    persistedOutputPath: undefined,
  }),
};

const fileOf = (response: Fields): Fields => Object(response.file);

/** The first that is listed for a built-in is the usual one. */
export const CLAUDE_TOOLS: Record<string, NativeTool> = {
  Bash: SHELL,
  PowerShell: SHELL,
  Monitor: { tool: "bash", fields: { command: "command" } },
  Read: {
    tool: "read",
    fields: { path: "file_path", offset: "offset", limit: "limit" },
    text: (response) => fileOf(response).content ?? "",
    replace: (response, content) => ({
      type: "text",
      file: {
        filePath: fileOf(response).filePath ?? "",
        content,
        numLines: 1,
        startLine: 1,
        totalLines: 1,
      },
    }),
  },
  Write: { tool: "write", fields: { path: "file_path", content: "content" } },
  Edit: {
    tool: "edit",
    fields: { path: "file_path", old: "old_string", new: "new_string", all: "replace_all" },
  },
  NotebookEdit: { tool: "edit", fields: { path: "notebook_path", new: "new_source" } },
  Glob: {
    tool: "glob",
    fields: { pattern: "pattern", path: "path" },
    text: ({ filenames }) => [filenames].flat().join("\n"),
    replace: (response) => ({ ...response, filenames: [], numFiles: 0 }),
  },
  Grep: {
    tool: "grep",
    fields: { pattern: "pattern", path: "path", glob: "glob", context: "context", output: "output_mode" },
    text: ({ content, filenames }) => content ?? [filenames].flat().join("\n"),
    replace: (response, content) => ({ ...response, mode: "content", content, filenames: [] }),
  },
  WebFetch: {
    tool: "fetch",
    fields: { url: "url" },
    text: ({ result }) => result,
    replace: (response, result) => ({ ...response, result }),
  },
  Skill: { tool: "skill", fields: { name: "skill" } },
  Agent: {
    tool: "task",
    fields: { agent: "subagent_type", prompt: "prompt" },
    replace: (response, text) => ({ ...response, content: [{ type: "text", text }] }),
  },
  AskUserQuestion: {
    tool: "ask",
    calls: ({ questions }) =>
      [questions].flat().map((entry) => ({ tool: "ask", input: { question: Object(entry).question } })),
  },
};
