// What is made of the streams that real servers send.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { anthropic } from "../../src/models/anthropic.ts";
import { chat } from "../../src/models/chat.ts";
import { ollama } from "../../src/models/ollama.ts";
import { MAX_REPLY_CHARACTERS, streamReply } from "../../src/models/reply/stream.ts";
import { quirksOf } from "../../src/models/request/quirks.ts";
import { responses } from "../../src/models/responses.ts";
import { textOf } from "../../src/wire/content.ts";
import { failureOf } from "../support/ab.ts";
import { WRITERS } from "../support/mocks/mock-model-frames.ts";
import { callsOf } from "./harness.ts";

const FORMATS = { anthropic, responses, chat, ollama };

/** Decodes a body that arrives in exactly these chunks. `seen` gathers what is emitted. */
async function decode(format, chunks, { id = "some/model", seen = {} } = {}) {
  const pieces = Iterator.from(chunks);
  const body = new ReadableStream({
    pull(stream) {
      const { done, value } = pieces.next();
      done ? stream.close() : stream.enqueue(Buffer.from(value));
    },
  });
  const send = async () => new Response(body, { headers: { "content-type": "text/event-stream" } });
  const target = { id, idleMs: 30_000, quirks: quirksOf(id) };
  Object.assign(seen, { "assistant.delta": "", "reasoning.delta": "" });
  const reply = await streamReply({ format, target, send }, new AbortController().signal, (event) => {
    if (event.usage) seen.usage = event.usage;
    else seen[event.type] += event.token;
  });
  return {
    ...reply,
    text: textOf(reply.content),
    said: seen["assistant.delta"],
    thought: seen["reasoning.delta"],
  };
}

const sse = (events) =>
  events.map((data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
const delta = (fields) => ({ choices: [{ delta: fields }] });
const finish = (finish_reason, more) => ({ choices: [{ delta: {}, finish_reason, ...more }] });
const chatted = (events, options) => decode(chat, sse([...events, "[DONE]"]), options);

function cutAt(whole, cuts) {
  const offsets = [0, ...cuts.map((cut) => cut % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return offsets.slice(1).map((end, at) => whole.slice(offsets[at], end));
}

const CUTS = fc.array(fc.nat(), { maxLength: 40 });
const WORDS = fc.string({
  unit: fc.constantFrom("a", " ", "\n", "\r", "<", "/", '"', "世", "🌍", "data:", "\u2028"),
});

test.each(Object.keys(FORMATS))(
  "%s: any split of a stream into chunks gives the same reply",
  async (name) => {
    const step = fc.record({
      text: WORDS.map((words) => `A${words}`),
      reasoning: WORDS,
      calls: fc.array(fc.record({ tool: fc.constant("read"), args: fc.record({ path: WORDS }) }), {
        minLength: 1,
        maxLength: 3,
      }),
    });
    const property = fc.asyncProperty(
      step,
      CUTS,
      fc.constantFrom("\n", "\r\n"),
      async (written, cuts, newline) => {
        const usage = { input: 9, cached: 0, output: 4 };
        const { opening, words, closing } = WRITERS[name]({ ...written, usage }, "mock", {});
        const bytes = Buffer.from([opening, ...words, closing].join("").replaceAll("\n", newline));
        const whole = await decode(FORMATS[name], [bytes]);
        expect(whole).toMatchObject({ text: written.text, said: written.text, thought: written.reasoning });
        expect([callsOf(whole), whole.usage]).toMatchObject([
          written.calls,
          { inputTokens: 9, outputTokens: 4 },
        ]);
        expect(await decode(FORMATS[name], cutAt(bytes, cuts))).toEqual(whole);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 150 });
  },
);

describe("thinking in tags", () => {
  const say = (pieces, options) =>
    chatted(
      pieces.map((content) => delta({ content })),
      options,
    );

  test("is kept apart wherever the text is split", async () => {
    const property = fc.asyncProperty(WORDS, WORDS, CUTS, async (thought, rest, cuts) => {
      const answer = `42${rest}<think>`;
      const reply = await say(cutAt(`\n<think>${thought}</think>\n\n${answer}`, cuts));
      expect(reply).toMatchObject({ text: answer, said: answer, thought });
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test.each(["<thi", " <b>x</b>", "Write <think>so</think>.", "End with </think>."])(
    "%j stays text",
    async (text) => {
      expect(await say([...text])).toMatchObject({ text, said: text, thought: "" });
    },
  );

  test("that never ends is no answer", async () => {
    expect(await say(["<think>Hm</thi"])).toMatchObject({ text: "", thought: "Hm</thi" });
  });

  test("needs no opening tag from a model whose prompt holds it", async () => {
    expect((await say(["Hm.\n</think>\n\n42"], { id: "openai-compatible/QwQ-32B" })).text).toBe("42");
  });

  test("is found in Ollama's text too, whose last line need not end", async () => {
    const lines = [{ message: { content: "<thi" } }, { message: { content: "nk>Hm</think>42" }, done: true }];
    const reply = await decode(ollama, [lines.map((line) => JSON.stringify(line)).join("\n")]);
    expect(reply).toMatchObject({ text: "42", thought: "Hm" });
  });
});

describe("Chat Completions", () => {
  test("content may come as parts", async () => {
    const thinking = (text) => ({ type: "thinking", thinking: [{ type: "text", text }] });
    const contents = ["", [thinking("Let me")], [thinking(" see."), { type: "text", text: "It is " }], 42];
    expect(await chatted(contents.map((content) => delta({ content })))).toMatchObject({
      text: "It is 42",
      thought: "Let me see.",
    });
  });

  test("an object in place of text is a broken stream", async () => {
    const failure = await failureOf(chatted([delta({ content: [{ type: "text", text: { a: 1 } }] })]));
    expect(failure.message).toContain("expected text");
  });

  test("reasoning is shown once, in whichever fields it comes", async () => {
    const reasoning_details = [{ type: "reasoning.text", text: "Hm. " }];
    const reply = await chatted([
      delta({ reasoning_details }),
      delta({ reasoning: "Hm. ", reasoning_details }),
    ]);
    expect(reply.thought).toBe("Hm. Hm. ");
  });

  const piece = (index, id, name, args) => ({ index, id, function: { name, arguments: args } });
  const ONE = [["read", { n: 1 }]];
  const TWO = [...ONE, ["read", { n: 2 }]];

  test.each([
    ["arguments as an object", [piece(0, 7, "read", { n: 1 })], ONE],
    ["arguments encoded twice", [piece(0, "a", "read", JSON.stringify('{"n":1}'))], ONE],
    ["null for no arguments", [piece(0, "a", "read", "null")], [["read", {}]]],
    ["an index as text", [piece(0, "a", "read", '{"n"'), piece("0", null, null, ":1}")], ONE],
    ["the name in every piece", [piece(0, "a", "read", '{"n"'), piece(0, "", "read", ":1}")], ONE],
    ["the name in halves", [piece(0, "a", "re"), piece(0, null, "ad"), piece(0, null, "", '{"n":1}')], ONE],
    ["the name last", [piece(0, "a", "", '{"n":1}'), piece(0, "", "read", "")], ONE],
    [
      "a new id for each piece",
      [piece(0, "a", "read", ""), piece(0, "b", "", '{"n"'), piece(0, "c", "read", ":1}")],
      ONE,
    ],
    ["a new index for each piece", [piece(0, "a", "read", '{"n"'), piece(1, null, null, ":1}")], ONE],
    ["a placeholder first", [piece(0, "a", "read", "{}"), piece(0, null, null, '{"n":1}')], ONE],
    ["the arguments twice", [piece(0, "a", "read", '{"n":1}'), piece(0, "a", "read", '{"n":1}')], ONE],
    ["an empty piece at the end", [piece(0, "a", "read", '{"n":1}'), piece(1, "b", "", "")], ONE],
    ["one index and no ids", [piece(0, "", "read", '{"n":1}'), piece(0, "", "read", '{"n":2}')], TWO],
    [
      "the same call under two ids",
      [piece(0, "a", "read", '{"n":1}'), piece(0, "b", "read", '{"n":1}')],
      [...ONE, ...ONE],
    ],
    [
      "two tools without arguments",
      [piece(null, "", "read"), piece(null, "", "list")],
      [
        ["read", {}],
        ["list", {}],
      ],
    ],
    [
      "a brace inside a string",
      [piece(0, "a", "read", '{"n":"}'), piece(0, null, null, '{"}')],
      [["read", { n: "}{" }]],
    ],
  ])("calls with %s", async (_, pieces, calls) => {
    const reply = await chatted(pieces.map((one) => delta({ tool_calls: [one] })));
    expect(callsOf(reply).map(({ tool, args }) => [tool, args])).toEqual(calls);
  });

  test("a whole message in one event, with a call in the older form", async () => {
    const message = { content: "Hi", function_call: { name: "read", arguments: "{}" } };
    const reply = await chatted([{ choices: [{ message, finish_reason: "function_call" }] }]);
    expect(reply.content).toMatchObject([{ text: "Hi" }, { tool: "read" }]);
  });

  const COUNTS = { prompt_tokens: 100, completion_tokens: 5 };

  test.each([
    ["in the choice", finish("stop", { usage: COUNTS }), [100, 5, 0]],
    ["in Groq's field", { x_groq: { usage: COUNTS } }, [100, 5, 0]],
    ["as text", { usage: { prompt_tokens: "100", completion_tokens: "5" } }, [100, 5, 0]],
    [
      "as nonsense",
      { usage: { prompt_tokens: 100, completion_tokens: -1, cached_tokens: "x" } },
      [100, 0, 0],
    ],
    ["with reasoning only in the total", { usage: { ...COUNTS, total_tokens: 145 } }, [100, 45, 0]],
    ["with DeepSeek's cache", { usage: { ...COUNTS, prompt_cache_hit_tokens: 64 } }, [100, 5, 64]],
    ["with Kimi's cache", { usage: { ...COUNTS, cached_tokens: 64 } }, [100, 5, 64]],
    [
      "with the cache apart",
      { usage: { ...COUNTS, cache_read_input_tokens: 900, total_tokens: 1005 } },
      [1000, 5, 900],
    ],
  ])("usage %s", async (_, event, [inputTokens, outputTokens, cacheReadTokens]) => {
    const { usage } = await chatted([event, { usage: { prompt_tokens: 0, completion_tokens: 0 } }]);
    expect(usage).toEqual({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens: 0 });
  });
});

const claude = (ending, blocks = [{ type: "text", text: "Half" }]) => [
  anthropic,
  ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
  { type: "message_delta", delta: ending, usage: { output_tokens: 3 } },
  { type: "message_stop" },
];
const message = (part) => ({ type: "message", content: [part] });
const HALF = message({ type: "output_text", text: "Half" });
const gpt = (type, response, ...before) => [
  responses,
  ...before,
  { type: `response.${type}`, response: { output: [HALF], usage: { output_tokens: 3 }, ...response } },
];
const other = (...ending) => [
  chat,
  delta({ content: "Half" }),
  ...ending,
  { usage: { completion_tokens: 3 } },
  "[DONE]",
];

test.each([
  ["length", "model_length", other(finish("model_length"))],
  ["length", "length", other(finish("length"), finish("stop"))],
  ["length", "MAX_TOKENS", other(finish("stop", { native_finish_reason: "MAX_TOKENS" }))],
  ["length", "model_context_window_exceeded", claude({ stop_reason: "model_context_window_exceeded" })],
  ["length", "max_output_tokens", gpt("incomplete", { incomplete_details: { reason: "max_output_tokens" } })],
  ["refusal", "content_filter: RECITATION", other(finish("content_filter: RECITATION"))],
  ["refusal", "I cannot.", other(delta({ refusal: "I cannot." }), finish("stop"))],
  ["refusal", "Not this.", claude({ stop_reason: "refusal", stop_details: { explanation: "Not this." } })],
  ["refusal", "No.", gpt("completed", { output: [message({ type: "refusal", refusal: "No." })] })],
  ["done", undefined, other(finish("eos"))],
  ["done", undefined, other(finish("stop", { native_finish_reason: "finished" }))],
  ["done", undefined, other()],
])("a reply ends as %s, for the reason %j", async (stop, reason, [format, ...events]) => {
  const reply = await decode(format, sse(events));
  expect([reply.stop, reply.reason]).toEqual([stop, reason]);
});

test.each([
  ["network_error", other(finish("network_error"))],
  ["MALFORMED_FUNCTION_CALL", other(finish("function_call_filter: MALFORMED_FUNCTION_CALL"))],
  ["MALFORMED_RESPONSE", other(finish("stop", { native_finish_reason: "MALFORMED_RESPONSE" }))],
  ["sent none", other(finish("tool_calls"))],
  ["Too late", other(finish("stop"), { error: { message: "Too late" }, usage: { completion_tokens: 3 } })],
  ["schema_enforcement_failed", claude({ stop_reason: "schema_enforcement_failed" })],
  ["sent none", claude({ stop_reason: "tool_use" })],
  ["no room", claude({ stop_reason: "model_context_window_exceeded" }, [])],
  ["incomplete", gpt("incomplete")],
  ["cancelled", gpt("completed", { status: "cancelled" })],
  ["Broken", gpt("failed", { error: { message: "Broken" } })],
  [
    "did not finish",
    gpt("completed", {}, { type: "response.output_item.added", item: { type: "function_call" } }),
  ],
])("%s is no answer, though its tokens count", async (words, [format, ...events]) => {
  for (const chunks of [sse(events), [sse(events).join("")]]) {
    const seen = {};
    expect((await failureOf(decode(format, chunks, { seen }))).message).toContain(words);
    expect(seen.usage.outputTokens).toBe(3);
  }
});

test("an event that is named an error is one, whatever it holds", async () => {
  const chunks = [
    ...sse([delta({ content: "Half" })]),
    'event: error\ndata: {"message":"Gone"}\n\n',
    ...sse(["[DONE]"]),
  ];
  expect((await failureOf(decode(chat, chunks))).message).toContain("Gone");
});

test("Claude's blocks of one sentence are one text, and a server's own tools are not calls", async () => {
  const blocks = [
    { type: "server_tool_use", name: "web_search" },
    ...["It is ", "42", "."].map((text) => ({ type: "text", text })),
  ];
  const [format, ...events] = claude({ stop_reason: "end_turn" }, blocks);
  expect((await decode(format, sse(events))).content).toEqual([{ type: "text", text: "It is 42." }]);
});

test.each([
  ["only the last event", gpt("completed")],
  ["only its item", gpt("completed", { output: [] }, { type: "response.output_item.done", item: HALF })],
  [
    "only its deltas",
    gpt("completed", { output: null }, { type: "response.output_text.delta", delta: "Half" }),
  ],
])("a Responses answer may be in %s", async (_, [format, ...events]) => {
  expect((await decode(format, sse([...events, "[DONE]"]))).text).toBe("Half");
});

const MEGABYTE = "x".repeat(2 ** 20);

test.each([
  ["text", chat, sse([delta({ content: MEGABYTE })])],
  ["arguments", chat, sse([delta({ tool_calls: [{ index: 0, function: { arguments: MEGABYTE } }] })])],
  ["arguments", responses, sse([{ type: "response.function_call_arguments.delta", delta: MEGABYTE }])],
  [
    "blocks",
    anthropic,
    sse([{ type: "content_block_start", content_block: { type: "other", data: MEGABYTE } }]),
  ],
  ["white space", chat, sse([delta({ content: " ".repeat(2 ** 20) })])],
  ["line", ollama, [MEGABYTE]],
])("endless %s ends at the limit on a reply's size", async (_, format, [chunk]) => {
  let sent = 0;
  function* chunks() {
    while (sent++ < 100) yield chunk;
  }
  expect((await failureOf(decode(format, chunks()))).message).toContain(
    `more than ${MAX_REPLY_CHARACTERS} characters`,
  );
  expect(sent).toBeLessThan(25);
});
