import { describe, expect, test } from "bun:test";
import { textOf } from "../../src/wire/content.ts";
import { failureOf, until } from "../support/ab.ts";
import { FOREVER, MODELS } from "../support/mocks/mock-model.ts";
import { answered, IMAGE, inOrder, text, useMocks, user } from "./harness.ts";

const connect = useMocks();

const AT_ONCE = { "retry-after": "0" };

describe.each(Object.values(MODELS))("%s", (name) => {
  test("waits as long as Retry-After says, and tries again", async () => {
    const busy = { status: 429, error: "Slow down", headers: { "retry-after": "0.02" } };
    const { ask, ofType } = connect(
      name,
      inOrder(busy, { status: 529, headers: { "retry-after-ms": "7" } }, "Fine."),
    );
    expect((await ask()).content).toEqual([text("Fine.")]);
    expect(ofType("model.retrying")).toMatchObject([
      { delayMs: 20, reason: `${name} answered 429: Slow down` },
      { delayMs: 7 },
    ]);
  });

  test("gives up after four retries", async () => {
    const { ask, mock } = connect(name, { status: 503, headers: AT_ONCE });
    expect(await failureOf(ask())).toMatchObject({ code: "MODEL_ERROR" });
    expect(mock.requests).toHaveLength(5);
  });

  test("a refused key is not retried, and is named but not shown", async () => {
    const { ask, mock } = connect(name, ({ headers }) => ({
      status: 401,
      error: `Bad ${headers.get("authorization")}`,
    }));
    const failure = await failureOf(ask());
    expect(failure.message).toBe(`${name} answered 401: Bad Bearer [key]`);
    expect(failure.hint).toMatch(/_API_KEY/);
    expect(mock.requests).toHaveLength(1);
  });

  test("two chunks and then silence: one retry, then a clear failure", async () => {
    const quiet = { text: "one two three", holdAfter: 2, hold: FOREVER };
    const { ask, mock, ofType } = connect(name, quiet, { AB_MODEL_IDLE_MS: "200" });
    expect(await failureOf(ask())).toMatchObject({
      code: "MODEL_ERROR",
      message: `${name} sent nothing for 0.2 s`,
    });
    expect(ofType("model.retrying")).toHaveLength(1);
    await until(() => mock.requests.every(({ signal }) => signal.aborted));
  });

  test("a stream that ends before its final event is started again, not taken for an answer", async () => {
    const { ask, events } = connect(name, inOrder({ text: "Half", cut: true }, "Whole."));
    expect((await ask()).content).toEqual([text("Whole.")]);
    expect(events).toMatchObject([{ token: "Half" }, { type: "model.retrying" }, { token: "Whole." }]);
  });

  test("an abort rejects with its reason and closes the request", async () => {
    const { ask, mock, events } = connect(name, { text: "one two", hold: FOREVER });
    const controller = new AbortController();
    const failure = failureOf(ask(undefined, controller));
    await until(() => events.length > 0);
    controller.abort("stop");
    expect(await failure).toBe("stop");
    await until(() => mock.requests[0].signal.aborted);
  });

  test("an image that the model refuses becomes a note, in later requests too", async () => {
    const blind = ({ messages }) =>
      messages[0].images ? { status: 400, error: "image_url is not supported" } : "Fine.";
    const { ask, mock } = connect(name, blind);
    const history = [{ role: "user", content: [text("See"), IMAGE] }];
    await ask([...history, ...answered(await ask(history)), user("and?")]);
    expect(mock.requests.map(({ messages }) => messages[0].images)).toEqual([1, 0, 0]);
    expect(mock.requests[1].last.text).toContain("An image was left out");
  });
});

test.each([MODELS.anthropic, MODELS.responses, "openrouter/anthropic/claude-sonnet-4.6"])(
  "%s: reasoning whose signature no longer holds is dropped, and the session goes on",
  async (name) => {
    const { ask, mock } = connect(name, [{ reasoning: "Mine.", calls: [{ tool: "read" }] }, "Done."]);
    const altered = JSON.parse(JSON.stringify(await ask()).replaceAll("Mine.", "Altered."));
    const history = [user("hi"), ...answered(altered)];
    const reply = await ask(history);
    expect(textOf(reply.content)).toBe("Done.");
    await ask([...history, ...answered(reply), user("and?")]);
    expect(mock.refusals).toHaveLength(1);
  },
);

test.each([
  [400, "prompt is too long: 210000 tokens > 200000 maximum"],
  [400, "Your input exceeds the context window of this model."],
  [400, "This model's maximum context length is 131072 tokens."],
  [400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."],
  [400, "the request exceeds the available context size"],
  [413, "Request exceeds the maximum allowed number of bytes."],
])("%d %s means that the prompt does not fit", async (status, error) => {
  expect((await failureOf(connect(MODELS.chat, { status, error }).ask())).code).toBe("CONTEXT_TOO_LONG");
});

test.each([
  ["an empty account", { status: 429, code: "insufficient_quota" }, undefined],
  [
    "a wait of an hour",
    { status: 429, headers: { "retry-after": "3600" } },
    "It asks you to try again in 3600 s.",
  ],
  [
    "a wait until a far date",
    { status: 429, headers: { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" } },
    expect.stringContaining("try again in"),
  ],
  ["an unknown model", { status: 404 }, `Check the model's name ("gpt-5.5") and the base URL.`],
  [
    "a page instead of a stream",
    { frames: [], headers: { "content-type": "text/html" } },
    expect.stringContaining("base URL"),
  ],
])("%s fails at once", async (_, step, hint) => {
  const { ask, mock } = connect(MODELS.responses, step);
  const failure = await failureOf(ask());
  expect([failure.code, failure.hint, mock.requests.length]).toEqual(["MODEL_ERROR", hint, 1]);
});

test.each([
  [MODELS.anthropic, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }],
  [
    MODELS.responses,
    { type: "response.failed", response: { error: { code: "server_error", message: "Overloaded" } } },
  ],
  [MODELS.chat, { error: { code: 502, message: "Overloaded" } }],
])("%s: an error inside the stream is retried", async (name, frame) => {
  const { ask, ofType } = connect(name, inOrder({ frames: [frame] }, "Fine."));
  expect((await ask()).content).toEqual([text("Fine.")]);
  expect(ofType("model.retrying")).toMatchObject([{ reason: `${name} failed: Overloaded` }]);
});

test("a prompt that is found too long inside the stream is reported as such", async () => {
  const failed = {
    type: "response.failed",
    response: { error: { code: "context_length_exceeded", message: "No" } },
  };
  expect((await failureOf(connect(MODELS.responses, { frames: [failed] }).ask())).code).toBe(
    "CONTEXT_TOO_LONG",
  );
});

test("silence before the first byte has the same deadline", async () => {
  const { ask } = connect(MODELS.anthropic, () => FOREVER, { AB_MODEL_IDLE_MS: "50" });
  expect((await failureOf(ask())).message).toContain("sent nothing");
});

test("a whole reply is kept if the server never closes the stream", async () => {
  const frames = [{ choices: [{ delta: { content: "Fine." }, finish_reason: "stop" }] }];
  expect((await connect(MODELS.chat, { frames, hold: FOREVER }).ask()).content).toEqual([text("Fine.")]);
});

test("an abort ends the wait for a retry", async () => {
  const { ask, events } = connect(MODELS.chat, { status: 429, headers: { "retry-after": "59" } });
  const controller = new AbortController();
  const failure = failureOf(ask(undefined, controller));
  await until(() => events.length > 0);
  controller.abort("stop");
  expect(await failure).toBe("stop");
});

test("a server that is down is named", async () => {
  const { ask, mock } = connect("ollama/qwen3:8b", "Never sent.");
  await mock.stop();
  expect((await failureOf(ask())).message).toStartWith(`ollama/qwen3:8b could not be reached at ${mock.url}`);
});

test.each([
  { status: 500, error: "llama-vision crashed" },
  { status: 503, error: "The image servers are busy" },
])("%j costs no image", async (step) => {
  const { ask, mock } = connect("ollama/llama-vision", inOrder({ ...step, headers: AT_ONCE }, "Fine."));
  await ask([{ role: "user", content: [IMAGE] }]);
  expect(mock.requests.map(({ last }) => last.images)).toEqual([1, 1]);
});
