import { expect, test } from "bun:test";
import { copyFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { AB, scratch, startAb } from "../support/ab.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";
import { connect } from "../support/socket.ts";

test("the binary alone serves a code reviewer with a real MCP server, and resumes after a restart", async () => {
  const binary = join(scratch(), "ab");
  copyFileSync(AB, binary);
  const code = scratch({ "login.js": "const password = 'hunter2';" });
  const bundle = scratch({
    "chainless-agent.toml":
      'id = "code-reviewer"\nname = "Code Reviewer"\nversion = "1.0.0"\ndefaultModel = "claude-sonnet-4-20250514"\nmode = "local"\n',
    "AGENTS.md": "# Code Reviewer\n\n你是代码审查专家。\n",
    "USER.md": "## 偏好\n\n- TypeScript, never any\n\n## Conventions\n\n- Conventional Commits\n",
    "skills/security/SKILL.md":
      "---\nname: security\ndescription: Finds leaked secrets\n---\nLook for keys.\n",
    "policies/approval.json": { policy: "trusted" },
    "mcp.json": {
      servers: [
        {
          name: "filesystem",
          command: join(PROGRAMS_BIN, "mcp-server-filesystem"),
          args: [code],
          transport: "stdio",
        },
      ],
    },
  });
  const model = startMockModel([
    { calls: [{ tool: "mcp__filesystem__read_text_file", args: { path: join(code, "login.js") } }] },
    ({ last }) => ({ text: `critical: ${last.text}`, paceMs: 1 }),
    "Still here.",
  ]);
  const env = { ...model.env, HOME: scratch() };
  const start = () =>
    startAb(["serve", "--bundle", ".", "--approval", "strict"], { binary, cwd: bundle, env });

  const first = await start();
  const client = await connect(first);
  const sessionId = await client.create();
  const turn = client.say(sessionId, "Review login.js");
  const question = await client.next("question");
  expect(question.approval).toMatchObject({ tool: "mcp__filesystem__read_text_file", risk: "low" });
  expect((await client.answer(question, true)).payload).toEqual({ success: true });
  const answer = "critical: const password = 'hunter2';";
  expect((await turn).payload.content).toBe(answer);
  expect(client.streamed()).toBe(answer);
  for (const text of [
    "你是代码审查专家",
    "偏好",
    "never any",
    "Conventional Commits",
    "security: Finds leaked secrets",
  ]) {
    expect(model.requests[0].system).toContain(text);
  }
  expect(await first.stop()).toBe(0);

  const second = await start();
  const tokenFile = join(env.HOME, ".ab/operator-token");
  expect([second.token, readFileSync(tokenFile, "utf8").trim()]).toEqual([first.token, first.token]);
  expect(statSync(tokenFile).mode & 0o077).toBe(0);
  const again = await connect(second);
  expect((await again.request("session-resume", { sessionId })).payload.history).toEqual([
    { role: "user", content: "Review login.js", sequence: 100 },
    { role: "assistant", content: answer },
  ]);
  expect((await again.say(sessionId, "And now?")).payload.content).toBe("Still here.");
  expect(model.requests.at(-1).system.split("never any")).toHaveLength(2);
  expect(model.refusals).toEqual([]);
  await second.stop();
  model.stop();
});
