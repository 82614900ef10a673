// The bundle that `ab init` writes.
import { TYPES, TYPES_FILE } from "./types.ts";

export const SCRIPT_FILE = "script.json";

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

const manifest = (
  id: string,
  name: string,
  model: string,
): string => `# Sessions and memories belong to this id, so keep it.
id = "${id}"
name = ${JSON.stringify(name)}
version = "0.1.0"
defaultModel = ${JSON.stringify(model)}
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

const input = { type: "object", properties: { text: { type: "string" } }, required: ["text"] } as const;

export default {
  description: "Counts the words in a text",
  input,
  risk: "low",
  run: ({ text }) => \`\${text.match(/\\S+/g)?.length ?? 0} words\`,
} satisfies Tool<typeof input>;
`;

const TOOL_IMPORT = "./count_words";

const TOOL_TEST = `// Run this with \`ab test\`.
import { createHarness, expect, test } from "${TYPES_IMPORT}";
import tool from "${TOOL_IMPORT}";

test("counts words", async () => {
  const { call } = createHarness();
  expect(await call(tool, { text: "an agent is a folder" })).toBe("5 words");
  await expect(call(tool, {})).rejects.toThrow("Invalid input");
});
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

export function templateFiles(id: string, name: string, model: string): Record<string, string> {
  return {
    "chainless-agent.toml": manifest(id, name, model),
    "AGENTS.md": AGENTS_MD,
    "USER.md": USER_MD,
    "skills/summarize/SKILL.md": SKILL_MD,
    "tools/count_words.ts": TOOL,
    "tools/count_words.test.ts": TOOL_TEST,
    "policies/approval.json": json(APPROVAL),
    [SCRIPT_FILE]: json(SCRIPT),
    [TYPES_FILE]: TYPES,
    ".gitignore": ".env*\n.agent-bundle/\n*.tgz\n",
  };
}
