// The manifest's `env`, on the compiled binary.
import { expect, test } from "bun:test";
import { makeBundle, runAb, writeFiles } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";

const TOKEN = "made-up-token-0123456789";
const declaring = (...names) => ({ "chainless-agent.toml": `id = "a"\nenv = ${JSON.stringify(names)}\n` });
const tool = (body) =>
  `export default { description: "d", input: { type: "object" }, async run(input, ctx) { ${body} } };`;

test("a tool gets what is declared and no more; secrets are masked everywhere, and names only in logs", async () => {
  const body = `const { JIRA_TOKEN, PROJECT, LEVEL, OTHER } = process.env;
    console.log("printed", JIRA_TOKEN, PROJECT);
    if (input.fail) throw new Error("refused " + encodeURIComponent(JIRA_TOKEN));
    return [JIRA_TOKEN, JIRA_TOKEN.length, PROJECT, LEVEL, OTHER].join();`;
  const calls = [
    { tool: "jira", args: {} },
    { tool: "jira", args: { fail: true } },
  ];
  using agent = oneShot([{ calls }, quoteResults], {
    ...declaring("JIRA_TOKEN", "PROJECT", "LEVEL"),
    "tools/jira.ts": tool(body),
  });
  // A value that is also a word of the child's protocol.
  Object.assign(agent.env, { PROJECT: "apollo", LEVEL: "error", OTHER: "x", AB_DEBUG: "1" });
  writeFiles(agent.cwd, { keys: `JIRA_TOKEN=${TOKEN}` });
  const { stdout, stderr } = await agent.run("Go", ["--allow", "jira", "--env-file", "keys"]);
  expect(stdout).toBe("${JIRA_TOKEN},24,apollo,error,\ntools/jira.ts failed: refused ${JIRA_TOKEN}\n");
  expect(stderr).toContain("reads    $JIRA_TOKEN (tools and hooks)");
  expect(stderr).toContain("printed ${JIRA_TOKEN} ${PROJECT}");
  expect(stderr + JSON.stringify(agent.model.requests)).not.toContain(TOKEN);
});

test("a variable that is unset, or a provider's key, stops the start, also where only a hook needs it", async () => {
  using agent = oneShot([calling("glob", { pattern: "*" }), quoteResults], {
    ...declaring("TEAM", "ANTHROPIC_API_KEY"),
    "hooks/tool/before.ts": `export default ({ user }) =>
      ({ outcome: "deny", reason: [user, process.env.TEAM, "ANTHROPIC_API_KEY" in process.env].join() });`,
  });
  const refused = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
  expect(await agent.run("Go")).toMatchObject(refused("need the variable TEAM, which is not set"));
  agent.env.TEAM = "red";
  expect(await agent.run("Go")).toMatchObject(
    refused("ANTHROPIC_API_KEY, which a bundle may not read unasked"),
  );
  expect(agent.model.requests).toEqual([]);
  expect((await agent.run("Go", ["--allow-env", "ANTHROPIC_API_KEY"])).stdout).toBe(
    "Denied: operator,red,true\n",
  );
});

test("inspect lists them, the probe names each that is missing, and a value in the list is refused", async () => {
  const cwd = makeBundle({ ...declaring("A_TOKEN", "B", "AB_TOKEN"), "tools/a.ts": tool("") });
  expect((await runAb(["inspect"], { cwd })).stdout).toContain("reads    $A_TOKEN (tools and hooks)");
  const found = async () =>
    JSON.parse((await runAb(["validate", "--probe", "--format", "json"], { cwd })).stdout).diagnostics.map(
      ({ code, message }) => `${code} ${message}`,
    );
  expect(await found()).toEqual(
    [
      /AB1055 .*--allow-env AB_TOKEN/,
      /AB1070 .* A_TOKEN, which is not set/,
      /AB1070 .* B, which/,
      /AB1070 .* AB_TOKEN, which a bundle/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  writeFiles(cwd, declaring("A=1"));
  expect(await found()).toEqual([expect.stringContaining("a list of names without values")]);
});
