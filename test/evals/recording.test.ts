import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, writeFiles } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";

const RECORDING = "evals/price.script.json";
const SECRET = "a-made-up-database-password";

const priceTool = (result, description = "A price") =>
  `export default { description: "${description}", input: { type: "object" }, run: () => ${result} };`;

const CASE = `prompts = ["What does tea cost?", "Again", "Again"]
approve = ["price", "task", "write"]
[expect]
contains = "answer 3"
maxTokens = 5000
rubric = "It is polite."
calls = [{ tool = "price" }, { tool = "task" }]
files = [{ path = "out.txt", equals = "tea" }]
`;

const FILES = {
  "AGENTS.md": "You sell tea.",
  "tools/price.ts": priceTool('"3.50"'),
  "subagents/pricer.md": "---\ndescription: Finds prices\n---\nYou find prices.",
  "evals/price.toml": CASE,
};

function shopkeeper({ system, messages, last }) {
  if (system.includes("You grade")) return "It is polite.\n**PASS**";
  if (system.includes("You find prices"))
    return last.role === "user"
      ? { calls: [{ tool: "price", args: { of: last.text } }] }
      : `${messages[0].text}: ${last.text}`;
  if (messages.length > 1)
    return `Answer ${messages.filter(({ role }) => role === "user").length}, with ${SECRET}`;
  const path = join(/\S*ab-eval-\S+/.exec(system)[0], "out.txt");
  const tasks = ["tea", "tea bags"].map((prompt) => ({ tool: "task", args: { agent: "pricer", prompt } }));
  return {
    reasoning: "Private thoughts.",
    calls: [...tasks, { tool: "write", args: { path, content: "tea" } }],
  };
}

let model = shopkeeper;
const mock = startMockModel(async (request) => {
  const step = await model(request);
  return { usage: { input: 100, output: 10 }, ...(typeof step === "string" ? { text: step } : step) };
});
afterAll(mock.stop);

function online(bundle, args, replies = shopkeeper) {
  model = replies;
  return runAb(["eval", bundle, "--model", MODELS.anthropic, ...args], {
    env: { ...mock.env, DB_PASSWORD: SECRET },
  });
}

describe("a recording", () => {
  const original = makeBundle(FILES);
  beforeAll(async () => {
    const { stdout } = await online(original, ["--record"]);
    expect(stdout).toStartWith(`pass  price (live, 880 tokens, saved ${RECORDING})`);
  });

  function replay(changes) {
    const moved = scratch();
    cpSync(original, moved, { recursive: true });
    return runAb(["eval", writeFiles(moved, changes)]);
  }

  test("replays elsewhere with no key, subagents and judge included", async () => {
    expect(await replay({})).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("pass  price (recorded, 880 tokens)"),
    });
  });

  test("holds no secret, no reasoning and no path of this machine", () => {
    const text = readFileSync(join(original, RECORDING), "utf8");
    expect(text).toContain("with [secret]");
    expect(text).toContain("${WORKSPACE}/out.txt");
    expect(text).not.toMatch(/made-up|Private|ab-eval-|ab-test-/);
  });

  test.each([
    ["AGENTS.md has changed", { "AGENTS.md": "You sell coffee." }],
    ["the tool price has changed", { "tools/price.ts": priceTool('"3.50"', "Another price") }],
    ['the result of price {"of":"tea"} has changed', { "tools/price.ts": priceTool('"4.00"') }],
    ["was ok and is now denied", { "policies/approval.json": { policy: "strict", deny: ["write(*)"] } }],
    ["the skill new is new", { "skills/new/SKILL.md": "---\nname: new\ndescription: New\n---\nNew" }],
    [
      "the context from hooks has changed",
      {
        "hooks/session/start.ts": 'export default () => ({ outcome: "continue", additionalContext: "Hi" });',
      },
    ],
    ["the case's rubric has changed", { "evals/price.toml": CASE.replace("polite", "rude") }],
    ["it took 880 tokens, and maxTokens is 500", { "evals/price.toml": CASE.replace("5000", "500") }],
  ])("fails, saying that %s", async (words, changes) => {
    expect(await replay(changes)).toMatchObject({ code: 1, stdout: expect.stringContaining(words) });
  });

  test("is kept when a new run fails", async () => {
    const before = readFileSync(join(original, RECORDING), "utf8");
    expect((await online(original, ["--record"], () => "No idea.")).code).toBe(1);
    expect(readFileSync(join(original, RECORDING), "utf8")).toBe(before);
  });
});

test("a tool whose result varies is found while recording, and can be declared volatile", async () => {
  const toml = 'prompt = "x"\napprove = "price"\nexpect.calls = [{ tool = "price" }]\n';
  const bundle = makeBundle({ "tools/price.ts": priceTool("Math.random()"), "evals/price.toml": toml });
  const replies = ({ last }) => (last.role === "user" ? { calls: [{ tool: "price" }] } : "Done.");
  expect((await online(bundle, ["--record"], replies)).stdout).toContain('add "price" to volatile');
  expect(existsSync(join(bundle, RECORDING))).toBe(false);

  writeFiles(bundle, { "evals/price.toml": `${toml}volatile = "price"` });
  expect((await online(bundle, ["--record"], replies)).code).toBe(0);
  expect((await runAb(["eval", bundle])).code).toBe(0);
});

test("a recording holds only while a search of knowledge/ finds the same passages", async () => {
  const bundle = makeBundle({
    "knowledge/prices.md": "Tea costs 3.",
    "evals/price.toml": 'prompt = "Tea?"\n[expect]\ncontains = "3"',
  });
  const search = { calls: [{ tool: "search_knowledge", args: { query: "tea" } }] };
  await online(bundle, ["--record"], ({ last }) => (last.role === "user" ? search : "It costs 3."));
  expect((await runAb(["eval", writeFiles(bundle, { "knowledge/hours.md": "Open daily." })])).code).toBe(0);
  const { stdout } = await runAb(["eval", writeFiles(bundle, { "knowledge/prices.md": "Tea costs 4." })]);
  expect(stdout).toContain('the result of search_knowledge {"query":"tea"} has changed');
});

test("a script that was written by hand is never overwritten", async () => {
  const written = JSON.stringify({ version: 1, turns: [] });
  const bundle = makeBundle({ ...FILES, [RECORDING]: written });
  expect((await online(bundle, ["--record"])).stdout).toContain("was written by hand");
  expect(readFileSync(join(bundle, RECORDING), "utf8")).toBe(written);
});

test("--live --repeat runs side by side and reports the pass rate", async () => {
  const bundle = makeBundle({ "evals/coin.toml": 'prompt = "Toss"\nexpect.contains = "heads"' });
  function coin() {
    const { promise, resolve } = Promise.withResolvers();
    let tosses = 0;
    return async () => {
      const toss = ++tosses;
      if (toss === 4) resolve();
      await promise;
      return toss === 1 ? "tails" : "heads";
    };
  }
  const { code, stdout } = await online(bundle, ["--live", "--repeat", "4"], coin());
  expect([code, stdout]).toEqual([1, expect.stringContaining("FAIL  coin (live, 3/4 passed (75%)")]);
  expect((await online(bundle, ["--live", "--repeat", "4", "--min-pass", "75"], coin())).code).toBe(0);
});

test.each([
  ["It is curt.\nFAIL", "the rubric is not met: It is curt."],
  ["It would PASS, maybe.", "the judge gave no verdict"],
])("a judge that says %j fails the case", async (verdict, words) => {
  const bundle = makeBundle({ "evals/a.toml": 'prompt = "Hi"\nexpect.rubric = "It is polite."' });
  const replies = ({ model: name }) => (name === "gpt-5.5" ? verdict : "What?");
  const { code, stdout } = await online(bundle, ["--live", "--judge", MODELS.responses], replies);
  expect([code, stdout]).toEqual([1, expect.stringContaining(words)]);
  expect(JSON.parse(mock.requests.at(-1).last.text)).toMatchObject({
    rubric: "It is polite.",
    answer: "What?",
  });
});
