// The bundle that `ab init` writes.
import { HOOK_EVENTS } from "../../../wire/hooks.ts";

export const SCRIPT_FILE = "script.json";

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

const manifest = (id: string, name: string): string => `# Sessions and memories belong to this id, so keep it.
id = "${id}"
name = ${JSON.stringify(name)}
version = "0.1.0"
defaultModel = "anthropic/claude-sonnet-5-6"
mode = "local"
`;

const AGENTS_MD = `# Assistant

You help with the files in the current folder.

- Read a file before you change it, and keep changes small.
- Say what you did, and what you could not check.
`;

const USER_MD = `## Preferences

- Answers should be short and concrete.
`;

const SKILL_MD = `---
name: summarize
description: Summarizes a document. Use when asked for a summary or an overview.
---

1. Read the whole document.
2. Give its point in one sentence, then at most five facts that support it.
3. Check with count_words that the summary has at most 150 words.
`;

const TYPES_IMPORT = "../ab";

const TOOL = `import type { Tool } from "${TYPES_IMPORT}";

export default {
  description: "Counts the words in a text",
  input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  risk: "low",
  run: ({ text }) => \`\${text.match(/\\S+/g)?.length ?? 0} words\`,
} satisfies Tool<{ text: string }>;
`;

const TYPES = `// Types for tools/ and hooks/. Only your editor reads this file.

/** The default export of tools/<name>.ts. */
export interface Tool<Input = Record<string, unknown>> {
  description: string;
  /** A JSON Schema. Calls that do not fit it never reach \`run\`. */
  input: { type: "object"; [keyword: string]: unknown };
  /** "medium" if absent. The trusted policy asks before "high". */
  risk?: "low" | "medium" | "high";
  /** Text goes to the model as it is, and anything else as JSON. */
  run(input: Input, context: ToolContext): unknown;
}

export interface ToolContext {
  /** Aborts when the call is cancelled. */
  signal: AbortSignal;
  /** Tells the user how the call is going, and restarts its timeout. */
  progress(update: string | { message?: string; completed?: number; total?: number }): void;
  /** The folder that the agent works in. */
  workspace: string;
  user: string;
  /** A secret of this user's, who is asked for it once. It is masked in all that the tool returns or prints. */
  secret(name: string): Promise<string>;
}

/**
 * The default export of hooks/<event>.ts. The events are:
 * ${HOOK_EVENTS.join(", ")}.
 */
export type Hook = (event: HookEvent) => HookResult | void | Promise<HookResult | void>;

export interface HookEvent {
  sessionId: string;
  cwd: string;
  host: "ab" | "claude" | "codex";
  prompt?: string;
  toolName?: string;
  toolInput?: Record<string, unknown>;
  toolResponse?: string;
}

export type HookResult =
  | { outcome: "continue"; additionalContext?: string; updatedInput?: Record<string, unknown> }
  | { outcome: "deny"; reason: string };
`;

const APPROVAL = {
  policy: "trusted",
  ask: ["bash(git push*)", "bash(git commit*)"],
  deny: ["bash(sudo *)"],
};

const SCRIPT = {
  version: 1,
  turns: [
    {
      replies: [
        {
          text: "I will try my tool.",
          calls: [{ tool: "count_words", args: { text: "an agent is a folder" } }],
        },
        { text: "The tool ran. This reply is from script.json; set a model's key for real answers." },
      ],
    },
  ],
};

export function templateFiles(id: string, name: string): Record<string, string> {
  return {
    "chainless-agent.toml": manifest(id, name),
    "AGENTS.md": AGENTS_MD,
    "USER.md": USER_MD,
    "skills/summarize/SKILL.md": SKILL_MD,
    "tools/count_words.ts": TOOL,
    "policies/approval.json": json(APPROVAL),
    [SCRIPT_FILE]: json(SCRIPT),
    "ab.d.ts": TYPES,
    ".gitignore": ".env*\n.agent-bundle/\n*.tgz\n",
  };
}
