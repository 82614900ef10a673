// What is made of the errors that real services send.
import { expect, test } from "bun:test";
import { isUnavailable } from "../../src/models/model.ts";
import { failureOf, until } from "../support/ab.ts";
import { FOREVER, MODELS } from "../support/mocks/mock-model.ts";
import { inOrder, text, useMocks } from "./harness.ts";

const connect = useMocks();

const AT_ONCE = { "retry-after": "0" };
const failureFor = (step, request) =>
  failureOf(connect(MODELS.chat, { headers: AT_ONCE, ...step }).ask(undefined, request));
const routed = (raw) => ({ error: { code: 400, message: "Provider returned error", metadata: { raw } } });

test.each([
  "Input length 9300 exceeds the maximum allowed input length of 9000 tokens.",
  "prompt token count of 130000 exceeds the limit of 128000",
  "Your request exceeded model token limit: 262144 (requested: 270000)",
  "Range of input length should be [1, 30720]",
  "Prompt exceeds max length",
  "Input is too long for requested model.",
  "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
  "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
  "`inputs` tokens + `max_new_tokens` must be <= 4096.",
  "too many tokens: total number of tokens in the prompt cannot exceed 4081",
  "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
])("%j means that the prompt does not fit, from behind a router too", async (error) => {
  const body = routed(JSON.stringify({ error: { message: error } }));
  for (const step of [{ status: 400, error }, { status: 400, body }, { frames: [body] }]) {
    expect(await failureFor(step)).toMatchObject({
      code: "CONTEXT_TOO_LONG",
      message: expect.stringContaining(error),
    });
  }
});

const UNKNOWN = 120_000;

test.each([
  ["request (9230 tokens) exceeds the available context size (5000 tokens), try increasing it", 4200],
  ["This model's maximum context length is 5000 tokens. However, you requested 9000 tokens (8000 in", 4200],
  ["Input length 9300 exceeds the maximum allowed input length of 5000 tokens.", 4200],
  ["The decoder prompt (length 9000) is longer than the maximum model length of 5000.", 4200],
  ["This model's maximum prompt length is 5000 but the request contains 9000 tokens.", 4200],
  ["The input token count (9000) exceeds the maximum number of tokens allowed (5000).", 4200],
  ["Your request exceeded model token limit: 5000 (requested: 9000)", 4200],
  ["input length and `max_tokens` exceed context limit: 4000 + 2000 > 5000", 4200],
  ["prompt is too long: 9000 tokens > 5000 maximum", 4200],
  ["Range of input length should be [1, 5000]", 4200],
  ["prompt is too long: 900000 tokens > 500000 maximum", UNKNOWN],
  ["This model's maximum context length is 400,000 tokens.", UNKNOWN],
  ["Request too large: the limit is 1024 KB", UNKNOWN],
  ["Prompt exceeds max length", UNKNOWN],
])("after %j a prompt may take %d tokens", async (error, tokens) => {
  const { ask, model } = connect(MODELS.chat, { status: 400, error });
  expect((await failureOf(ask())).code).toBe("CONTEXT_TOO_LONG");
  expect(model.contextWindow()).toBe(tokens);
});

test.each([
  [{ status: 429, error: "Too many tokens, please wait before trying again." }],
  [{ frames: [{ error: { code: 400, message: "Token limit reached" } }] }],
])("%j does not", async (step) => {
  expect((await failureFor(step)).code).toBe("MODEL_ERROR");
});

test.each([
  [routed("The model is resting."), "Provider returned error: The model is resting."],
  [[{ error: { code: 400, message: "Bad.", status: "INVALID_ARGUMENT" } }], "Bad."],
  [{ object: "error", message: "Bad." }, "Bad."],
  [{ detail: [{ loc: ["body", "n"], msg: "Bad.", input: "A secret" }] }, "body.n: Bad."],
  [{ error: "Bad." }, "Bad."],
  [{ why: "Bad." }, '{"why":"Bad."}'],
])("the cause in %j is shown", async (body, cause) => {
  expect((await failureFor({ status: 400, body })).message).toBe(`${MODELS.chat} answered 400: ${cause}`);
});

test("an error with the status 200 is still an error", async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json(routed("No.")) });
  const { ask } = connect(MODELS.chat, "", { OPENAI_COMPATIBLE_BASE_URL: server.url.origin });
  expect((await failureOf(ask())).message).toEndWith("Provider returned error: No.");
});

test("an endless error is cut short", async () => {
  const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(Buffer.alloc(65_536, "x")) });
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => new Response(endless(), { status: 400 }),
  });
  const { ask } = connect(MODELS.chat, "", { OPENAI_COMPATIBLE_BASE_URL: server.url.origin });
  expect((await failureOf(ask())).message).toContain("answered 400: xxx");
});

const exhausted = (...details) => ({
  status: 429,
  body: [
    {
      error: {
        code: 429,
        message: "Check your plan and billing details.",
        status: "RESOURCE_EXHAUSTED",
        details,
      },
    },
  ],
});

test.each([
  [exhausted({ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "0.031s" }), 31],
  [{ frames: [{ error: { code: "rate_limit_exceeded", message: "Please try again in 23ms." } }] }, 23],
])("the wait that %j names is kept", async (step, delayMs) => {
  const { ask, ofType } = connect("gemini/gemini-3-pro", inOrder(step, "Fine."));
  await ask();
  expect(ofType("model.retrying")).toMatchObject([{ delayMs }]);
});

const UNPARSED = {
  type: "invalid_request_error",
  code: "tool_use_failed",
  message: "Failed to call a function.",
};

test.each([
  [{ status: 400, body: { error: UNPARSED } }],
  [{ frames: [{ error: { ...UNPARSED, status_code: 400 } }] }],
  [{ frames: [{ choices: [{ delta: { content: "Half" }, finish_reason: "network_error" }] }] }],
])("%j is tried again", async (step) => {
  expect((await connect(MODELS.chat, inOrder(step, "Fine.")).ask()).content).toEqual([text("Fine.")]);
});

test.each([
  [{ status: 529 }, true, 2],
  [{ status: 429, headers: { "retry-after": "30" } }, true, 1],
  [{ status: 402, error: "Insufficient Balance" }, true, 1],
  [{ status: 400, error: "Your credit balance is too low." }, true, 1],
  [exhausted({ violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] }), true, 1],
  [{ status: 400 }, false, 1],
  [{ status: 401 }, false, 1],
  [{ status: 404 }, false, 1],
  [{ status: 413 }, false, 1],
])("with a fallback, %j is unavailable: %p, after %d requests", async (step, expected, requests) => {
  const { ask, mock } = connect(MODELS.chat, { headers: AT_ONCE, ...step });
  const failure = await failureOf(ask(undefined, { hasFallback: true }));
  expect([isUnavailable(failure), mock.requests.length]).toEqual([expected, requests]);
});

test("a failed attempt is counted, though not in the reply", async () => {
  const steps = inOrder(
    { text: "Half", cut: true, usage: { input: 50 } },
    { text: "Fine.", usage: { input: 60, output: 7 } },
  );
  const { ask, counts } = connect(MODELS.anthropic, steps);
  expect((await ask()).usage).toMatchObject({ inputTokens: 60, outputTokens: 7 });
  expect(counts.at(-1)).toMatchObject({ inputTokens: 110, outputTokens: 8 });
});

test("a call that is aborted has been counted", async () => {
  const { ask, counts, events } = connect(MODELS.anthropic, {
    text: "one",
    usage: { input: 50 },
    hold: FOREVER,
  });
  const controller = new AbortController();
  const failure = failureOf(ask(undefined, controller));
  await until(() => events.length > 0);
  controller.abort("stop");
  expect([await failure, counts.at(-1).inputTokens]).toEqual(["stop", 50]);
});
