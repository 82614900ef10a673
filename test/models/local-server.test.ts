// What a llama.cpp server needs. test/live runs against a real one.
import { describe, expect, test } from "bun:test";
import { isContextFull } from "../../src/wire/events.ts";
import { calling, oneShot, quoteResults, resultOf } from "../support/agent.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { assistant, inOrder, text, useMocks, user } from "./harness.ts";

const connect = useMocks();

const toolWith = (properties) => ({
  name: "find",
  description: "Finds",
  input: { type: "object", properties },
});
const BOUNDED = {
  path: { type: "string", minLength: 1, maxLength: 4096 },
  pattern: { type: "string", pattern: "\\d+", description: "An id." },
  default: { type: "array", maxItems: 10, items: { anyOf: [{ type: "string", maxLength: 2000 }] } },
  maxLength: { type: "object", default: { maxLength: 4096 } },
};
const LOOSE = {
  path: { type: "string", minLength: 1 },
  pattern: { type: "string", description: "An id. Must match \\d+" },
  default: { type: "array", maxItems: 10, items: { anyOf: [{ type: "string" }] } },
  maxLength: BOUNDED.maxLength,
};

describe("a tool's long bounds and patterns", () => {
  test.each([
    ["openai-compatible/local", LOOSE],
    ["ollama/gpt-oss", LOOSE],
    ["openai/local", LOOSE],
    ["anthropic/local", LOOSE],
    [MODELS.anthropic, BOUNDED],
    [MODELS.responses, BOUNDED],
  ])("are sent to %s only if it compiles no grammar", async (name, properties) => {
    const { ask, mock } = connect(name, "Fine.");
    await ask(undefined, { tools: [toolWith(BOUNDED)] });
    expect(mock.requests[0].tools[0].input.properties).toEqual(properties);
  });

  test("are left out once any server has failed on its grammar", async () => {
    const refusal = { status: 400, error: "Failed to initialize samplers: failed to parse grammar" };
    const { ask, mock } = connect("openai-compatible/gpt-4o", inOrder(refusal, "Fine."));
    await ask(undefined, { tools: [toolWith(BOUNDED)] });
    expect(mock.requests.map(({ tools }) => tools[0].input.properties)).toEqual([BOUNDED, LOOSE]);
  });

  test("still hold for its input", async () => {
    using s = oneShot([calling("read", { path: "a".repeat(5000) }), quoteResults]);
    expect((await s.run("Go", ["--model", MODELS.chat])).stdout).toContain("4096");
    expect(JSON.stringify(s.model.requests[0].tools)).not.toMatch(/"maxLength":\d{3}/);
  });
});

test("an earlier reply has its type in the Responses format", async () => {
  const { ask, mock } = connect("openai/local", "Fine.");
  await ask([user("Hi"), assistant([text("Hello")]), user("More")]);
  expect(mock.requests[0].body.input[1]).toEqual({ type: "message", role: "assistant", content: "Hello" });
});

test.each([
  ["ends at a round size", true, MODELS.chat, { input: 4000, output: 96 }],
  ["ends past the window", true, MODELS.anthropic, { input: 999_000, output: 90 }],
  ["ends anywhere else", false, MODELS.chat, { input: 4000, output: 100 }],
  ["ends at a round size by chance", false, MODELS.anthropic, { input: 4000, output: 96 }],
  ["has reached the caller's limit", false, MODELS.chat, { input: 3896, output: 200 }],
])("a cut-off reply that %s has filled the context: %p", async (_, isFull, name, usage) => {
  const { ask } = connect(name, { text: "Once upon", stop: "length", usage });
  expect(isContextFull(await ask(undefined, { maxOutputTokens: 200 }))).toBe(isFull);
});

describe.concurrent("a small context", () => {
  const isSummary = ({ system }) => system.startsWith("Summarise");
  const tokensOf = ({ system, messages }) => (system + messages.map(({ text }) => text).join("")).length / 4;
  const LOCAL = ["--model", MODELS.chat];
  const FILLED = { text: "Once upon", stop: "length", usage: { input: 4000, output: 96 } };
  const overflow = (size) => ({
    status: 400,
    body: { error: { message: "the request exceeds the available context size", n_ctx: size } },
  });

  test("overflows once, and is then compacted in time", async () => {
    let [rounds, overflows] = [0, 0];
    function reply(request) {
      const input = Math.ceil(tokensOf(request));
      if (input > 8192) {
        overflows++;
        return overflow(8192);
      }
      if (isSummary(request)) return "In short.";
      return rounds++ < 30 ? { ...calling("read", { path: "big.txt" }), usage: { input } } : "Done";
    }
    using s = oneShot(reply, {}, { "big.txt": `${"word ".repeat(15)}\n`.repeat(50) });
    expect((await s.run("Read on", [...LOCAL, "--allow", "read"])).stdout).toBe("Done\n");
    expect(s.model.requests.filter(isSummary).length).toBeGreaterThan(2);
    expect(overflows).toBe(1);
  });

  test("that a reply has filled is compacted, and the reply asked for again", async () => {
    using s = oneShot(inOrder("First.", FILLED, "In short.", "A whole story."));
    await s.run("word ".repeat(500), LOCAL);
    const { stdout, code } = await s.run("A story", [...LOCAL, "--continue"]);
    expect([stdout, code]).toEqual(["A whole story.\n", 0]);
    expect(JSON.stringify(s.model.requests.at(-1).messages)).toContain("In short.");
    expect(JSON.stringify(s.model.requests)).not.toContain("Once upon");
  });

  test("is named as the cause if there is nothing to compact", async () => {
    using s = oneShot(FILLED);
    expect(await resultOf(s, LOCAL)).toMatchObject({
      status: "incomplete",
      content: "Once upon",
      reason: "model_context_window_exceeded",
      stderr: expect.stringContaining("context is full"),
    });
    expect(s.model.requests).toHaveLength(1);
  });

  test("bounds the summary and what it is made from, also if the model rambles", async () => {
    const rambling = { text: "字".repeat(400), stop: "length" };
    using s = oneShot((request) => (isSummary(request) ? rambling : "Fine."));
    await s.run("word ".repeat(3000), LOCAL);
    expect((await s.run("More", [...LOCAL, "--continue", "--context-window", "800"])).stdout).toBe("Fine.\n");
    const summary = s.model.requests.find(isSummary);
    expect(summary.system).toContain("at most 40 words");
    expect(tokensOf(summary)).toBeLessThan(800 - 80);
    expect(s.model.requests.at(-1).messages[0].text.match(/字/g).length).toBeWithin(100, 108);
  });
});
