import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, scratch } from "../support/ab.ts";
import { hostEnv } from "../support/hosts.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";

export const RULES = Array.from(
  { length: 800 },
  (_, n) => `Rule ${n}: keep answer ${n} short, 简短, and to the point.`,
);
export const INSTRUCTIONS = RULES.join("\n");

/** Notes each event in the project, and acts on words in a call. */
const hook = (name, body = "") => `import { appendFileSync } from "node:fs";
export const timeout = 5000;
export default async (event) => {
  appendFileSync(event.cwd + "/events.jsonl", JSON.stringify({ name: "${name}", ...event }) + "\\n");
  const input = JSON.stringify(event.toolInput ?? event.prompt ?? "");
  ${body}
};`;

export const HOOKS = {
  "hooks/session/start.ts": hook(
    "session/start",
    'return { outcome: "continue", additionalContext: "START-NOTE" };',
  ),
  "hooks/prompt/submit.ts": hook("prompt/submit", 'if (input.includes("rude")) throw new Error("no");'),
  "hooks/tool/before.ts": hook(
    "tool/before",
    `if (input.includes("vetoed")) return { outcome: "deny", reason: "The hook says no." };
     if (input.includes("thrown")) throw new Error("The hook broke.");
     if (input.includes("draft")) return { outcome: "continue", updatedInput: JSON.parse(input.replace("draft", "final")) };`,
  ),
  "hooks/tool/after.ts": hook(
    "tool/after",
    `if (input.includes("ledger")) throw new Error(event.toolResponse);
     if (event.toolResponse.includes("SECRET")) return { outcome: "deny", reason: "It is private." };`,
  ),
  "hooks/stop.ts": hook("stop"),
  "hooks/session/end.ts": hook("session/end"),
};

export const fullBundle = (files = {}) =>
  makeBundle({
    "AGENTS.md": INSTRUCTIONS,
    "USER.md": "## Drink\nThe user drinks oolong.\n",
    "skills/office/greet/SKILL.md":
      "---\nname: greet\ndescription: Greets people. Trigger: a visitor\n---\nSay hello.\n",
    "subagents/critic.md": "---\ndescription: Finds faults\ntools: [read, shout]\n---\nBe harsh.\n",
    "tools/shout.ts": `export default {
      description: "Shouts",
      input: { type: "object", properties: { text: { type: "string" } } },
      run: ({ text }, ctx) => text.toUpperCase() + " in " + ctx.workspace,
    };`,
    "mcp.json": {
      mcpServers: {
        "my-kit": { command: "mcp-server-everything", env: { GREETING: "${KIT_GREETING:-none}" } },
      },
    },
    "policies/approval.json": { policy: "trusted", deny: ["bash(touch ruled*)", "write(locked.txt)"] },
    ...HOOKS,
    ...files,
  });

/** A project, and a user whose model makes these calls in turn and then answers "Done.". */
export function stage(callsFor, files = {}) {
  const project = scratch(files);
  const model = startMockModel([...callsFor(project).map((call) => ({ calls: [call] })), "Done."]);
  const log = join(project, "events.jsonl");
  return {
    project,
    model,
    env: hostEnv(model, project),
    has: (file) => existsSync(join(project, file)),
    /** All that the model was first told. */
    told: () => [model.requests[0].system, ...model.requests[0].messages.map(({ text }) => text)].join("\n"),
    results: () =>
      model.requests.at(-1).messages.flatMap(({ role, text }) => (role === "tool" ? [text] : [])),
    events: () =>
      readFileSync(log, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    [Symbol.dispose]: () => model.stop(),
  };
}

export const hostBinary = (host) => join(PROGRAMS_BIN, host);
