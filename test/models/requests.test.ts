// What each model is sent, and what is changed when it refuses that.
import { describe, expect, test } from "bun:test";
import { strictSchema } from "../../src/models/request/schema.ts";
import { failureOf } from "../support/ab.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { countStaleThinking } from "../support/mocks/mock-model-rules.ts";
import { answered, assistant, IMAGE, inOrder, png, text, useMocks, user } from "./harness.ts";

const connect = useMocks();

const CLAUDE = "anthropic/claude-sonnet-5-6";
const MISTRAL = "openai-compatible/mistral-large-latest";
const STEP = { reasoning: "Hm.", calls: [{ tool: "read" }] };
const SCHEMA = { type: "object", properties: { n: { type: "integer", minimum: 0 } }, required: ["n"] };
const STRICT = { ...SCHEMA, properties: { n: { type: "integer" } }, additionalProperties: false };

/** The body of a request that the strict mock takes at the first try. */
async function bodyOf(name, request, messages) {
  const { ask, mock } = connect(name, "Fine.");
  await ask(messages, request);
  expect(mock.refusals).toEqual([]);
  return mock.requests[0].body;
}

/** A service that refuses a body in which `pattern` is found. */
const refusing =
  (pattern, error, status = 400) =>
  ({ body }) =>
    pattern.test(JSON.stringify(body))
      ? { status, ...(typeof error === "string" ? { error } : { body: error }) }
      : "Fine.";

describe("settings", () => {
  test.each([
    [CLAUDE, "max", "max"],
    ["anthropic/claude-opus-4-5", "max", "high"],
    ["anthropic/claude-haiku-4-5", "low", undefined],
    ["openai/gpt-5.6-sol", "max", "max"],
    ["openai/gpt-5.5", "max", "xhigh"],
    ["openai/gpt-5.5-pro", "low", "medium"],
    ["openai/gpt-4.1", "high", undefined],
    ["gemini/gemini-3.5-flash", "max", "high"],
    ["deepseek/deepseek-flash", "medium", "high"],
    ["openrouter/anthropic/claude-sonnet-4.6", "low", "low"],
    ["mistral/mistral-medium-latest", "low", undefined],
    ["mistral/mistral-medium-latest", "medium", "high"],
    ["ollama/gpt-oss:20b", "medium", "medium"],
    ["ollama/qwen3:8b", "medium", undefined],
  ])("%s is asked for the effort %s as %p", async (name, effort, level) => {
    const body = await bodyOf(name, { effort });
    expect(body.output_config?.effort ?? body.reasoning?.effort ?? body.reasoning_effort ?? body.think).toBe(
      level,
    );
  });

  const schemaIn = (body) =>
    body.output_config?.format.schema ??
    body.text?.format.schema ??
    body.response_format?.json_schema.schema ??
    body.format;

  test.each([
    [CLAUDE, STRICT, STRICT],
    [MODELS.responses, STRICT, STRICT],
    ["openai-compatible/llama-4", STRICT, undefined],
    ["ollama/qwen3:8b", STRICT, undefined],
    ["deepseek/deepseek-flash", undefined, undefined],
  ])("%s is held to a schema only where it can be", async (name, alone, withTools) => {
    expect(schemaIn(await bodyOf(name, { outputSchema: SCHEMA, tools: [] }))).toEqual(alone);
    expect(schemaIn(await bodyOf(name, { outputSchema: SCHEMA }))).toEqual(withTools);
  });

  test("an optional property rules out OpenAI's structured output, but not Claude's", async () => {
    const outputSchema = { ...SCHEMA, required: [] };
    expect(schemaIn(await bodyOf(MODELS.responses, { outputSchema }))).toBeUndefined();
    expect(schemaIn(await bodyOf(CLAUDE, { outputSchema }))).toEqual({ ...STRICT, required: [] });
  });

  test.each([
    { type: "array", items: SCHEMA },
    { type: "object" },
    { ...SCHEMA, additionalProperties: { type: "string" } },
    { ...SCHEMA, required: ["n", "other"] },
    { ...SCHEMA, properties: { n: {} } },
    { ...SCHEMA, properties: { n: { type: "array" } } },
    { ...SCHEMA, allOf: [SCHEMA] },
  ])("%j has no strict form", (schema) => {
    expect(strictSchema(schema)).toBeUndefined();
  });

  test("a property may be named like a keyword", () => {
    const properties = { format: { $ref: "#/$defs/a" }, minimum: { enum: [1] } };
    expect(strictSchema({ type: "object", properties, $defs: { a: SCHEMA } })).toEqual({
      type: "object",
      properties,
      $defs: { a: STRICT },
      additionalProperties: false,
    });
  });

  test("a model that is known to refuse a temperature is not sent one", async () => {
    expect(await bodyOf(CLAUDE, { sampling: { temperature: 0 } })).not.toHaveProperty("temperature");
  });

  const forbidden = (field) => ({
    message: { detail: [{ loc: ["body", field], msg: "Extra inputs are not permitted" }] },
  });

  test.each([
    [
      MODELS.responses,
      /temperature/,
      "Unsupported parameter: 'temperature' is not supported with this model.",
    ],
    [MODELS.chat, /top_p/, forbidden("top_p")],
    [MODELS.chat, /reasoning_effort/, "Unrecognized request argument supplied: reasoning_effort"],
    [MODELS.responses, /json_schema/, "Invalid schema for response_format 'answer'"],
    [MODELS.chat, /max_tokens/, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."],
    [
      MODELS.chat,
      /max_tokens/,
      "'max_tokens' is too large: 5000. This model's maximum context length is 4096 tokens.",
    ],
    [
      CLAUDE,
      /"max_tokens":5000/,
      "max_tokens: 5000 > 4096, which is the maximum allowed number of output tokens",
    ],
    [MODELS.responses, /prompt_cache_key/, "Unknown parameter: 'prompt_cache_key'."],
    [
      "openai/gpt-6-sol",
      /prompt_cache_breakpoint/,
      "Unknown parameter: 'input[0].content[0].prompt_cache_breakpoint'.",
    ],
    [MODELS.responses, /encrypted_content/, "Encrypted content is not supported with this model."],
    [MODELS.chat, /stream_options/, forbidden("stream_options")],
    [
      MODELS.chat,
      /"system"/,
      "Unsupported value: 'messages[0].role' does not support 'system' with this model.",
    ],
    [CLAUDE, /block_binding/, "Unexpected value(s) for the `anthropic-beta` header."],
    [CLAUDE, /adaptive/, "thinking.type: Input should be 'enabled' or 'disabled'"],
  ])("%s is asked again without %p, and never with it after that", async (name, pattern, error) => {
    const { ask, mock } = connect(name, refusing(pattern, error));
    const sampling = { temperature: 0.2, top_p: 0.5 };
    const request = { sampling, effort: "low", outputSchema: SCHEMA, maxOutputTokens: 5000, cacheKey: "k" };
    await ask(undefined, request);
    await ask(undefined, request);
    const bodies = mock.requests.map(({ body }) => JSON.stringify(body));
    expect(bodies.map((body) => pattern.test(body))).toEqual([true, false, false]);
    expect(bodies[2]).toContain("Be brief.");
  });

  test("the highest effort steps down before it is left out", async () => {
    const { ask, mock } = connect(
      MODELS.responses,
      refusing(/xhigh/, "'reasoning.effort' does not support 'xhigh'"),
    );
    await ask(undefined, { effort: "max" });
    expect(mock.requests.map(({ body }) => body.reasoning.effort)).toEqual(["xhigh", "high"]);
  });

  test("one caller's bad value does not cost another the setting", async () => {
    const { ask, mock } = connect(
      MODELS.anthropic,
      refusing(/"temperature":1.5/, "temperature: range: 0..1"),
    );
    for (const temperature of [1.5, 0.5]) await ask(undefined, { sampling: { temperature } });
    expect(mock.requests.map(({ body }) => body.temperature)).toEqual([1.5, undefined, 0.5]);
  });

  test("a repair that did not help is not remembered", async () => {
    const broken = { status: 400, error: "tools.0.temperature is not a valid property" };
    const { ask, mock } = connect(MODELS.chat, inOrder(broken, broken, "Fine."));
    const request = { sampling: { temperature: 0.5 } };
    await failureOf(ask(undefined, request));
    await ask(undefined, request);
    expect(mock.requests.map(({ body }) => body.temperature)).toEqual([0.5, undefined, 0.5]);
  });
});

describe("caching", () => {
  const request = { system: ["shared", "own"], cacheKey: "k".repeat(70) };

  test("GPT-5.6 gets a key, and a mark after what sessions share", async () => {
    const body = await bodyOf("openai/gpt-5.6-sol", request);
    expect([body.prompt_cache_key, body.instructions]).toEqual(["k".repeat(64), undefined]);
    expect(body.input[0].content).toEqual([
      { type: "input_text", text: "shared", prompt_cache_breakpoint: { mode: "explicit" } },
      { type: "input_text", text: "own" },
    ]);
  });

  test("an older GPT gets only the key, and an unknown server neither", async () => {
    expect(await bodyOf(MODELS.responses, request)).toMatchObject({
      prompt_cache_key: "k".repeat(64),
      instructions: "shared\n\nown",
    });
    expect(JSON.stringify(await bodyOf(MODELS.chat, request))).not.toContain("cache");
  });

  test("Claude behind OpenRouter gets marks on the shared prompt and the conversation", async () => {
    const mark = { cache_control: { type: "ephemeral" } };
    expect(await bodyOf("openrouter/anthropic/claude-sonnet-4.6", request)).toMatchObject({
      ...mark,
      messages: [{ content: [{ text: "shared", ...mark }, { text: "own" }] }, {}],
    });
  });

  const NAMES = [
    CLAUDE,
    "openai/gpt-5.6-sol",
    MISTRAL,
    "openai-compatible/gemma-3",
    "gemini/gemini-3-pro",
    "ollama/a",
  ];

  test.each(NAMES)(
    "%s: every request starts with the one before, though the process restarts",
    async (name) => {
      const history = [];
      const bodies = [];
      for (let step = 0; step < 6; step++) {
        if (step % 2 === 0) history.push(user("A memory changed."), user(`Prompt ${step}`));
        const { ask, mock } = connect(name, STEP);
        const [reply, result] = answered(await ask(structuredClone(history), request), [
          png(2100 + step, 10),
        ]);
        history.push(reply, { ...result, isError: step === 2 });
        const { body } = mock.requests[0];
        bodies.push(JSON.stringify(body, (key, value) => (key === "cache_control" ? undefined : value)));
        if (name === CLAUDE) expect(countStaleThinking(body)).toBe(0);
      }
      for (const [at, body] of bodies.slice(1).entries()) expect(body).toStartWith(bodies[at].slice(0, -2));
    },
  );
});

describe("reasoning", () => {
  test("Claude's notes between calls are asked for, and shown", async () => {
    const { ask, ofType } = connect(CLAUDE, STEP);
    await ask();
    expect(ofType("reasoning.delta")).toMatchObject([{ token: "Hm." }]);
  });

  test("after the prompt has changed, Claude is left to drop the thinking that no longer fits", async () => {
    const { ask, mock } = connect(CLAUDE, STEP);
    await ask([user("hi"), ...answered(await ask())], { system: ["Changed."] });
    expect([mock.refusals, countStaleThinking(mock.requests[1].body)]).toEqual([[], 1]);
  });

  test("what was refused stays out after a restart, and what came later stays in", async () => {
    const first = connect(MODELS.responses, STEP);
    const altered = JSON.parse(JSON.stringify(await first.ask()).replaceAll("Hm.", "Altered."));
    const history = [user("hi"), ...answered(altered)];
    history.push(...answered(await first.ask(history)));
    const { ask, mock } = connect(MODELS.responses, "Fine.");
    await ask(structuredClone(history));
    expect(mock.refusals).toEqual([]);
    expect(mock.requests[0].messages.flatMap(({ reasoning }) => reasoning ?? [])).toEqual(["Hm."]);
  });

  test("Mistral gets its reasoning back as it came", async () => {
    const content = [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }, text("42")];
    const { ask, mock } = connect(MISTRAL, { frames: [{ choices: [{ delta: { content } }] }, "[DONE]"] });
    await ask([user("hi"), ...answered(await ask()), user("and?")]);
    expect(mock.requests[1].body.messages[2]).toEqual({ role: "assistant", content });
  });

  test("a server that will not take its reasoning back is asked only once", async () => {
    const error = "'messages.2' : property 'reasoning_content' is unsupported";
    const { ask, mock } = connect(MODELS.chat, (sent) =>
      sent.messages.some(({ reasoning }) => reasoning) ? { status: 400, error } : STEP,
    );
    const history = [user("hi")];
    for (let step = 0; step < 3; step++) history.push(...answered(await ask(history)));
    expect(mock.requests).toHaveLength(4);
  });
});

describe("roles", () => {
  const call = { type: "tool-call", callId: "toolu_0123456789", tool: "read", args: {} };
  const stopped = [user("hi"), ...answered({ content: [call] }), user("go on")];
  const ROLES = ["system", "user", "assistant", "tool", "assistant", "user"];

  test("on Mistral a session goes on after a tool's result, with another model's call ids", async () => {
    expect((await bodyOf(MISTRAL, {}, stopped)).messages.map(({ role }) => role)).toEqual(ROLES);
  });

  test("a server with the same rules under another name teaches them", async () => {
    const { ask, mock } = connect(MODELS.chat, (sent) => {
      if (sent.messages.at(-2).role === "tool")
        return { status: 400, error: "Unexpected role 'user' after role 'tool'" };
      return refusing(
        /toolu_/,
        "Tool call id was toolu_0123456789 but must be a-z, A-Z, 0-9, with a length of 9.",
      )(sent);
    });
    await ask(stopped);
    expect(mock.requests.at(-1).body.messages.map(({ role }) => role)).toEqual(ROLES);
  });
});

describe("images", () => {
  const showing = (...images) => ({ role: "user", content: images });
  const FINE = assistant([text("Fine.")]);
  const imagesOf = ({ messages }) =>
    messages.filter(({ role }) => role === "user").map(({ images }) => images);

  test("on Claude, that of a failed call follows all the results", async () => {
    const calls = ["a", "b"].map((callId) => ({ type: "tool-call", callId, tool: "read", args: {} }));
    const [reply, first, second] = answered({ content: calls }, [text("Broken."), IMAGE]);
    const { messages } = await bodyOf(CLAUDE, {}, [user("hi"), reply, { ...first, isError: true }, second]);
    expect(messages[2].content).toMatchObject([
      { is_error: true, content: [text("Broken.")] },
      { content: [text("Broken."), { type: "image" }] },
      { type: "text" },
      { type: "image" },
    ]);
  });

  test("large ones are scaled down, and small ones are untouched", async () => {
    const small = png(2000, 20);
    const images = [png(850, 8500), png(2400, 120), ...Array(20).fill(small)];
    const [tall, wide, kept] = (await bodyOf(CLAUDE, {}, [showing(...images)])).messages[0].content;
    const sizeOf = ({ source }) => new Bun.Image(Buffer.from(source.data, "base64")).metadata();
    expect(await sizeOf(tall)).toMatchObject({ width: 200, height: 2000 });
    expect(await sizeOf(wide)).toMatchObject({ width: 2000, height: 100 });
    expect(kept.source.data).toBe(small.data);
  });

  test("one too large to decode becomes a note", async () => {
    const { messages } = await bodyOf(CLAUDE, {}, [showing(png(12_000, 12_000), IMAGE)]);
    expect(messages[0].content).toMatchObject([
      { text: expect.stringContaining("too large") },
      { type: "image" },
    ]);
  });

  test("a damaged one costs no earlier or later one, after a restart too", async () => {
    const damaged = { ...IMAGE, data: "ZGFtYWdlZA==" };
    const service = refusing(/ZGFtYWdlZA/, "Could not process image");
    const history = [showing(IMAGE), FINE, showing(damaged)];
    history.push(...answered(await connect(CLAUDE, service).ask(history)), showing(IMAGE));
    const { ask, mock } = connect(CLAUDE, service);
    await ask(structuredClone(history));
    expect(mock.requests.map(imagesOf)).toEqual([[1, 0, 1]]);
  });

  test("when there are too many, the newest stay", async () => {
    const { ask, mock } = connect(MODELS.chat, refusing(/(image_url.*){3}/, "Too many images provided."));
    await ask([showing(IMAGE), FINE, showing(IMAGE)]);
    expect(mock.requests.map(imagesOf)).toEqual([
      [1, 1],
      [0, 1],
    ]);
  });

  test("a model that takes none gets none, and another model still gets all", async () => {
    const blind = connect(MODELS.chat, refusing(/image_url/, "This model does not support image input", 500));
    const history = [showing(IMAGE), FINE, showing(IMAGE)];
    history.push(...answered(await blind.ask(history)), user("and?"));
    const { ask, mock } = connect(CLAUDE, "Fine.");
    await ask(history);
    expect([blind.mock.requests.at(-1), mock.requests[0]].map(imagesOf)).toEqual([
      [0, 0],
      [1, 1, 0],
    ]);
  });
});
