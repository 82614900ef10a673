import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { MODELS } from "../support/mocks/mock-model.ts";
import { answered, assistant, callsOf, IMAGE, inOrder, READ, text, useMocks, user } from "./harness.ts";

const connect = useMocks();

const DIALECTS = ["deepseek/deepseek-flash", "gemini/gemini-3-pro", "openrouter/anthropic/claude-sonnet-4.6"];
const ALL = [...Object.values(MODELS), ...DIALECTS];
const CALLS = [
  { tool: "read", args: { path: "文件.txt" } },
  { tool: "read", args: {} },
];
const THINKING = { reasoning: "I should look.", text: "Looking.", calls: CALLS };

describe.each(ALL)("%s", (name) => {
  test("streams an answer and counts its tokens", async () => {
    const { ask, mock, events } = connect(name, { text: "Hello, 世界 🌍", usage: { input: 90, cached: 60 } });
    expect(await ask()).toEqual({
      content: [text("Hello, 世界 🌍")],
      stop: "done",
      usage: { inputTokens: 90, outputTokens: 3, cacheReadTokens: 60, cacheWriteTokens: 0 },
    });
    expect(events.map(({ token }) => token).join("")).toBe("Hello, 世界 🌍");
    expect(mock.requests).toMatchObject([{ system: "Be brief.", tools: [READ], last: { text: "hi" } }]);
  });

  test("sends the sampling that it is given", async () => {
    const { ask, mock } = connect(name, "Fine.");
    const samplings = [{ temperature: 0.2 }, { top_p: 0.5 }];
    for (const sampling of samplings) await ask(undefined, { sampling });
    expect(mock.requests.map(({ body }) => body)).toMatchObject(samplings);
  });

  test("assembles parallel calls, and sends the reasoning back with their results", async () => {
    const { ask, mock, ofType } = connect(name, [THINKING, "Done."]);
    const reply = await ask();
    expect(reply.content).toMatchObject([
      { type: "reasoning", text: "I should look." },
      text("Looking."),
      ...CALLS,
    ]);
    expect(ofType("reasoning.delta")).toMatchObject([{ token: "I should look." }]);

    await ask([user("hi"), ...answered(reply)]);
    expect(mock.refusals).toEqual([]);
    expect(mock.requests[1].messages).toMatchObject([
      {},
      { calls: CALLS },
      { text: "result" },
      { role: "tool" },
    ]);
    expect(JSON.stringify(mock.requests[1].body)).toContain("I should look.");
  });

  test("continues what any other model began, without its reasoning", async () => {
    const { ask, mock } = connect(name, "Done.");
    for (const other of ALL.filter((candidate) => candidate !== name)) {
      await ask([user("hi"), ...answered(await connect(other, THINKING).ask())]);
    }
    expect(mock.refusals).toEqual([]);
    expect(JSON.stringify(mock.requests.map(({ body }) => body))).not.toMatch(/I should look|sig-/);
  });

  test("hands over arguments that are not JSON as text, and can go on afterwards", async () => {
    const { ask } = connect(name, [{ calls: [{ tool: "no such.tool", args: '{"path": "a' }] }, "Sorry."]);
    const reply = await ask();
    expect(callsOf(reply)[0].args).toBe('{"path": "a');
    expect((await ask([user("hi"), ...answered(reply)])).content).toMatchObject([text("Sorry.")]);
  });

  test.each(["length", "refusal"])("reports a reply that stopped for %s", async (stop) => {
    expect(await connect(name, { text: "Half", stop }).ask()).toMatchObject({
      stop,
      content: [text("Half")],
    });
  });

  test("sends each image once, from the user and from tools", async () => {
    const { ask, mock } = connect(name, [{ calls: CALLS }, "Cats."]);
    await ask([{ role: "user", content: [text("See"), IMAGE] }, ...answered(await ask(), [IMAGE])]);
    expect(mock.requests[1].messages.reduce((sum, { images }) => sum + images, 0)).toBe(3);
  });

  test("sends no empty block after a cancelled turn or a silent tool", async () => {
    const { ask, mock } = connect(name, inOrder({ calls: CALLS }, "Fine."));
    const silent = answered(await ask(), [text("")]);
    await ask([user("hi"), assistant([]), user(" "), assistant([text("")]), user("again"), ...silent], {
      system: [""],
    });
    expect(mock.refusals).toEqual([]);
    expect(mock.requests[1].last.text).toBe("(no output)");
  });

  test("any stored history is accepted", async () => {
    const { ask, mock, model } = connect(name, "Fine.");
    const words = fc.string({
      unit: fc.constantFrom("a", " ", "\n", "\\", "ud800", "\ud800", "\udc00", "🌍"),
      maxLength: 4,
    });
    const content = fc.array(fc.oneof(words.map(text), fc.constant(IMAGE)), { maxLength: 2 });
    const part = fc.oneof(
      words.map(text),
      words.map((thought) => ({
        type: "reasoning",
        text: thought,
        provider: { model: `not ${model.id}`, data: {} },
      })),
      fc.record({
        type: fc.constant("tool-call"),
        tool: words,
        args: fc.oneof(fc.jsonValue(), fc.record({ words })),
      }),
    );
    const step = fc.record({
      prompt: fc.option(content),
      parts: fc.array(part, { maxLength: 3 }),
      result: content,
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 4 }), async (steps) => {
      const history = steps.flatMap(({ prompt, parts, result }, at) => [
        ...(prompt ? [{ role: "user", content: prompt }] : []),
        ...answered(
          { content: parts.map((entry, index) => ({ ...entry, callId: `c${at}_${index}` })) },
          result,
        ),
      ]);
      await ask([user("hi"), ...history, user("go on")]);
      expect(mock.refusals).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

test("half a character is replaced, and text that only spells one is kept", async () => {
  const { ask, mock } = connect(MODELS.anthropic, "Fine.");
  await ask([user("\ud83c \\ud83c \\\ud83c 🌍")]);
  expect(mock.requests[0].last.text).toBe("\ufffd \\ud83c \\\ufffd 🌍");
});

test("tokens that arrive together are one delta, and a token is not held back", async () => {
  const { promise: hold, resolve: release } = Promise.withResolvers();
  const { model } = connect(
    MODELS.anthropic,
    inOrder("word ".repeat(200), { text: "one two", holdAfter: 1, hold }),
  );
  const tokens = [];
  const request = { system: [], tools: [], messages: [user("hi")], purpose: "turn" };
  await model.generate(request, new AbortController().signal, ({ token }) => token && tokens.push(token));
  expect(tokens.splice(0).length).toBeLessThan(5);
  await model.generate(
    request,
    new AbortController().signal,
    ({ token }) => token && release(tokens.push(token)),
  );
  expect(tokens).toEqual(["one", " two"]);
});

describe("Anthropic Messages", () => {
  test("marks the shared prompt, the session's prompt and the last two requests for caching", async () => {
    const { ask, mock } = connect(MODELS.anthropic, "Fine.");
    const reply = assistant([text("ok")]);
    await ask([user("1"), reply, user("2"), reply, user("3")], { system: ["shared", "middle", "own"] });
    const { system, messages } = mock.requests[0].body;
    const marked = [...system, ...messages.flatMap(({ content }) => content)].filter(
      (block) => block.cache_control,
    );
    expect(marked.map((block) => block.text)).toEqual(["shared", "own", "2", "3"]);
  });

  test("keeps redacted thinking, and counts tokens written to the cache", async () => {
    const redacted = { type: "redacted_thinking", data: "opaque" };
    const frames = [
      { type: "message_start", message: { usage: { input_tokens: 5, cache_creation_input_tokens: 70 } } },
      { type: "ping" },
      { type: "content_block_start", index: 0, content_block: redacted },
      {
        type: "content_block_start",
        index: 1,
        content_block: { type: "tool_use", id: "a", name: "read", input: {} },
      },
      {
        type: "message_delta",
        delta: { stop_reason: "tool_use" },
        usage: { input_tokens: null, output_tokens: 9 },
      },
      { type: "message_stop" },
    ];
    const { ask, mock } = connect(MODELS.anthropic, [{ frames }, "Done."]);
    const reply = await ask();
    expect(reply.usage).toEqual({
      inputTokens: 75,
      outputTokens: 9,
      cacheReadTokens: 0,
      cacheWriteTokens: 70,
    });
    await ask([user("hi"), ...answered(reply)]);
    expect(mock.requests[1].body.messages[1].content[0]).toEqual(redacted);
  });

  test("never asks for more output than the model gives", async () => {
    const { ask, mock } = connect("claude-3-5-haiku-latest", "Fine.");
    await ask(undefined, { maxOutputTokens: 50_000 });
    expect(mock.requests[0].body.max_tokens).toBe(8192);
  });
});

describe("OpenAI Responses", () => {
  test("stores nothing at the provider, and asks only reasoning models for their reasoning", async () => {
    const [modern, old] = [connect("gpt-5.5", "Fine."), connect("gpt-4.1", "Fine.")];
    await Promise.all([modern.ask(), old.ask()]);
    expect(modern.mock.requests[0].body).toMatchObject({
      store: false,
      include: ["reasoning.encrypted_content"],
    });
    expect(old.mock.requests[0].body.include).toBeUndefined();
  });

  test("sends a message's phase back", async () => {
    const item = { type: "message", phase: "commentary", content: [{ type: "output_text", text: "Hm." }] };
    const frames = [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: {} },
    ];
    const { ask, mock } = connect(MODELS.responses, { frames });
    await ask([user("hi"), ...answered(await ask()), user("and?")]);
    expect(mock.requests[1].body.input[1]).toEqual({
      type: "message",
      role: "assistant",
      content: "Hm.",
      phase: "commentary",
    });
  });
});

describe("Chat Completions", () => {
  const named = (rest) => ({ ...rest, function: { name: "read", arguments: '{"n":' } });
  const tail = (n, rest) => ({ ...rest, function: { arguments: `${n}}` } });

  test.each([
    ["no index", [named({ id: "a" }), tail(1), named({ id: "b" }), tail(2)]],
    ["no index and no id", [named(), tail(1), named(), tail(2)]],
    [
      "one index for all",
      [
        named({ index: 0, id: "a" }),
        tail(1, { index: 0 }),
        named({ index: 0, id: "b" }),
        tail(2, { index: 0 }),
      ],
    ],
    [
      "one id for all",
      [
        named({ index: 0, id: "a" }),
        tail(1, { index: 0 }),
        named({ index: 1, id: "a" }),
        tail(2, { index: 1 }),
      ],
    ],
    [
      "interleaved pieces",
      [
        named({ index: 0, id: "f.read:0" }),
        named({ index: 1, id: "b" }),
        tail(1, { index: 0 }),
        tail(2, { index: 1 }),
      ],
    ],
  ])("assembles calls with %s and the finish reason stop", async (_, pieces) => {
    const chunks = pieces.map((piece) => ({ choices: [{ delta: { tool_calls: [piece] } }] }));
    const { ask } = connect(MODELS.chat, { frames: [...chunks, { choices: [{ finish_reason: "stop" }] }] });
    const calls = callsOf(await ask());
    expect(calls.map(({ tool, args }) => [tool, args.n])).toEqual([
      ["read", 1],
      ["read", 2],
    ]);
    expect(calls[0].callId).toMatch(/^\w+$/);
    expect(calls[1].callId).not.toBe(calls[0].callId);
  });

  test("renames a call whose id the conversation already holds", async () => {
    const { ask } = connect(MODELS.chat, { calls: [{ id: "call_0", tool: "read" }] });
    const first = await ask();
    const second = await ask([user("hi"), ...answered(first)]);
    expect(callsOf(first)[0].callId).toBe("call_0");
    expect(callsOf(second)[0].callId).not.toBe("call_0");
  });

  test("sends Gemini its own thought signature", async () => {
    const { ask, mock } = connect("gemini-3-pro", [{ calls: CALLS }, "Done."]);
    await ask([user("hi"), ...answered(await ask())]);
    expect(
      mock.requests[1].body.messages[2].tool_calls[0].extra_content.google.thought_signature,
    ).toStartWith("sig-");
  });
});

test("Ollama gets sampling among its options", async () => {
  const { ask, mock } = connect("ollama/qwen3:8b", "Fine.");
  await ask(undefined, { sampling: { temperature: 0.2 } });
  expect(mock.requests[0].body.options.temperature).toBe(0.2);
});
