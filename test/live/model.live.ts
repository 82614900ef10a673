// Real turns with a real model, started by scripts/test-live.ts. Its name keeps it out of `npm test`.
// The questions are easy, because it is `ab` that is being tested.
import { expect, test } from "bun:test";
import { makeBundle, runAb, scratch, startAb } from "../support/ab.ts";

/** Set only for a server that the script has started. */
const SERVER_CONTEXT = Number(process.env.LIVE_SERVER_CONTEXT);

/** The user's own keys, and the files in their home that a cloud signs in with, but none of their sessions. */
const liveEnv = () => ({ ...process.env, AB_HOME: scratch(), AB_STORE: "" });

const bundleWith = (tools) =>
  makeBundle({
    "chainless-agent.toml": `id = "live"\ntools = ${JSON.stringify(tools)}\n`,
    "AGENTS.md": "You are a helpful assistant. Answer briefly.",
  });

/** Gives a function that runs the next turn of one session, each in a process of its own. */
function session({ tools = [], files, flags = [], env } = {}) {
  const args = ["agent", "--bundle", bundleWith(tools), "--output-format", "stream-json", ...flags];
  const options = { env: { ...liveEnv(), ...env }, cwd: scratch(files) };
  let turns = 0;
  return async (prompt) => {
    const { stdout, stderr, code } = await runAb(
      [...args, ...(turns++ ? ["-c"] : []), "-p", prompt],
      options,
    );
    const events = Bun.JSONL.parse(stdout);
    const all = (type) => events.filter((event) => event.type === type);
    return { code, stderr, all, final: all("assistant.final").at(-1) };
  };
}

/** About that many tokens. */
const filler = (tokens) => "The river runs past the old mill and into town. ".repeat(tokens / 11);

test("a chat is streamed and counted, and goes on in a new process", async () => {
  const say = session();
  const first = await say("What is the capital of France?");
  expect(first.code, first.stderr).toBe(0);
  expect(first.final.content).toContain("Paris");
  const streamed = first.all("assistant.delta").map(({ token }) => token);
  expect(streamed.join("").trim()).toBe(first.final.content.trim());
  expect(first.final.usage.outputTokens).toBeGreaterThan(0);

  const { final } = await say("And of Italy?");
  expect(final.content).toContain("Rome");
  expect(final.usage.inputTokens).toBeGreaterThan(first.final.usage.inputTokens);
  // Providers do not cache a prompt this short.
  if (SERVER_CONTEXT)
    expect(final.usage.cacheReadTokens).toBeGreaterThanOrEqual(first.final.usage.inputTokens);
});

test("a tool is called, and its result is used", async () => {
  const files = { "code.txt": "The door code is 4817.\n" };
  const say = session({ tools: ["read"], files, flags: ["--allow", "read", "--max-turns", "4"] });
  const { code, stderr, final } = await say(
    'Call the read tool with the path "code.txt". What is the four-digit door code in it?',
  );
  expect(code, stderr).toBe(0);
  expect(final.content, stderr).toContain("4817");
});

test.if(SERVER_CONTEXT > 0)("a chat goes on in the Responses format too", async () => {
  const say = session({ flags: ["--model", "openai/local"], env: { OPENAI_API_KEY: "made-up" } });
  await say("What is the capital of France?");
  const { final, stderr } = await say("And of Italy?");
  expect(final?.content, stderr).toContain("Rome");
});

async function expectCompaction(contextWindow, realSize) {
  const say = session({ flags: ["--context-window", String(contextWindow)] });
  const turns = [];
  for (const country of ["France", "Italy", "Spain"]) {
    turns.push(await say(`${filler(realSize * 0.36)}\n\nWhat is the capital of ${country}?`));
  }
  const last = turns.at(-1);
  expect(last.all("context.compacted"), last.stderr).toHaveLength(1);
  expect(last.final.content).toContain("Madrid");
}

test("a session that nears its window is compacted, and goes on", () => expectCompaction(1000, 1000));

test.if(SERVER_CONTEXT > 0)("so is one that overflows a context that ab was not told of", () =>
  expectCompaction(100_000, SERVER_CONTEXT),
);

test.if(SERVER_CONTEXT > 0)("a prompt that can never fit fails with the server's reason", async () => {
  const { code, stderr } = await session()(filler(SERVER_CONTEXT * 2));
  expect([code, stderr]).toEqual([1, expect.stringContaining("context")]);
});

test("a reply that reaches its limit is reported as cut off", async () => {
  const token = "made-up-token-for-the-live-tests";
  const server = await startAb(["serve", "--bundle", bundleWith([]), "--token", token], { env: liveEnv() });
  const messages = [{ role: "user", content: "Name the twelve months, and say what each is like." }];
  const response = await fetch(new URL("/v1/chat/completions", server.url.replace(/^ws/, "http")), {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ model: "live", messages, max_tokens: 16 }),
  });
  expect(await response.json()).toMatchObject({ choices: [{ finish_reason: "length" }] });
  await server.stop();
});

test("ab doctor --live finds no error", async () => {
  const { stdout, code } = await runAb(["doctor", "--live"], { env: liveEnv() });
  console.log(stdout.slice(stdout.search(/^. text /m)));
  expect(code, stdout).toBe(0);
});
