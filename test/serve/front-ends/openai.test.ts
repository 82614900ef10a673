import { afterAll, beforeAll, expect, test } from "bun:test";
import OpenAI from "openai";
import { failureOf, until } from "../../support/ab.ts";
import { served } from "../../support/socket.ts";
import { call, hanging, PNG, post, SKILL, team, WRITE } from "../front-ends-support.ts";
import { exportOf } from "../users/support.ts";

let app: Awaited<ReturnType<typeof team>>;
beforeAll(async () => {
  app = await team();
});
afterAll(() => app[Symbol.asyncDispose]());

const client = (apiKey = app.alice, defaultHeaders = {}, url = app.url) =>
  new OpenAI({ baseURL: `${url}/v1`, apiKey, defaultHeaders });
const body = (content, more) => ({ model: "test-agent", messages: [{ role: "user", content }], ...more });
const ask = (content, more, openai = client()) => openai.chat.completions.create(body(content, more));
const textOf = ({ choices }) => choices[0].message.content;
const streamed = (content, more, openai = client()) =>
  openai.chat.completions.stream(body(content, more)).finalChatCompletion();

test("lists the agent as the one model", async () => {
  expect((await client().models.list()).data).toMatchObject([{ id: "test-agent", name: "Tester" }]);
  expect(await failureOf(ask("Hi", { model: "gpt-5" }))).toMatchObject({
    status: 404,
    code: "model_not_found",
  });
});

test("answers with the client's history and system messages, whole or streamed", async () => {
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "One" },
    { role: "assistant", content: "Two" },
    { role: "user", content: [{ type: "text", text: "三" }] },
  ];
  const whole = await ask("", { messages });
  expect(app.model.requests.at(-1).system).toContain("Be brief.");
  const parts = await streamed("", { messages, stream_options: { include_usage: true } });
  for (const completion of [whole, parts]) {
    expect(completion.choices).toMatchObject([
      { finish_reason: "stop", message: { role: "assistant", content: "You said: 三 (3 messages)" } },
    ]);
    const { prompt_tokens, completion_tokens, total_tokens } = completion.usage;
    expect(completion_tokens).toBeGreaterThan(0);
    expect(total_tokens).toBe(prompt_tokens + completion_tokens);
  }
});

test("takes a history that ends with a reply, or holds another model's tool calls", async () => {
  const call = { id: "c1", type: "function", function: { name: "weather", arguments: '{"in":"Oslo"}' } };
  const messages = [
    { role: "user", content: "Is it cold?" },
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: "c1", content: "-3 degrees" },
    { role: "assistant", content: "It is" },
    { role: "user", content: "Thanks" },
  ];
  for (const [count, last] of [
    [3, "-3 degrees"],
    [4, "Continue"],
    [5, "Thanks"],
  ]) {
    const { choices } = await ask("", { messages: messages.slice(0, count) });
    expect(choices[0].message.content).toContain(last);
    const seen = app.model.requests.at(-1).messages.map(({ text }) => text);
    expect(seen.slice(1, 3)).toEqual([
      expect.stringContaining("Oslo"),
      expect.stringContaining("-3 degrees"),
    ]);
  }
});

test("runs tools on the server, and sets the model's replies apart in a stream", async () => {
  expect(textOf(await ask(SKILL))).toMatch(/^Result: .*Review/s);
  expect(textOf(await streamed(SKILL))).toStartWith("Let me see.\n\nResult: ");
});

test("denies a call that needs approval, and says so", async () => {
  for (const completion of [await ask(WRITE), await streamed(WRITE)]) {
    expect(textOf(completion)).toContain("Result: Denied");
    expect(textOf(completion)).toEndWith(
      "[Denied: write needed approval, which this client cannot be asked for.]",
    );
  }
});

test.each([true, false])("hanging up stops the turn (stream: %p)", async (stream) => {
  const { prompt, request } = hanging(app.model);
  const abort = new AbortController();
  const asked = client().chat.completions.create(body(prompt, { stream }), { signal: abort.signal });
  const settled = asked.catch(() => {});
  await (stream ? asked : until(request));
  abort.abort();
  await settled;
  expect(await until(() => request().signal.aborted)).toBe(true);
});

test.each([true, false])("a provider's failure is a 502 that is not retried (stream: %p)", async (stream) => {
  const before = app.model.requests.length;
  const error = await failureOf(ask("fail", { stream }));
  expect(error).toMatchObject({ status: 502, type: "server_error", code: "model_error" });
  expect(error.message).toContain("The model did not answer");
  expect(app.model.requests.length).toBe(before + 1);
});

test("a stream says when the model starts again, and when it fails late", async () => {
  const steps = [
    { text: "Half an", cut: true },
    { text: "Whole.", calls: [{ tool: "recall", args: { query: "x" } }] },
    { status: 400, error: "too late" },
  ];
  await using other = await served(() => steps.shift());
  const stream = client(other.server.token, {}, other.server.url).chat.completions.stream(body("Hi"));
  let text = "";
  stream.on("content", (delta) => {
    text += delta;
  });
  expect((await failureOf(stream.done())).message).toContain("too late");
  expect(text).toBe("Half an\n\n[The model broke off here, and starts again.]\n\nWhole.");
});

test("takes what Open WebUI sends: its built-in tools, images and a title's token limit", async () => {
  const tools = [{ type: "function", function: { name: "get_current_timestamp", parameters: {} } }];
  const content = [
    { type: "text", text: "Look" },
    { type: "image_url", image_url: { url: `data:image/jpeg;base64,${PNG}` } },
  ];
  expect(textOf(await streamed(content, { tools }))).toContain("You said: Look");
  expect(app.model.requests.at(-1).body.messages[0].content[1].source).toMatchObject({
    media_type: "image/png",
    data: PNG,
  });

  const title = await ask("ramble", { max_completion_tokens: 1000 });
  expect(app.model.requests.at(-1).body.max_tokens).toBe(1000);
  expect(title.choices[0].finish_reason).toBe("length");
});

const REMEMBER = call("remember", { content: "Ann likes tea" });
const TITLE = `### Task:\nGenerate a concise title.\n<chat_history>\nUSER: Hi\n</chat_history>\n${REMEMBER}`;

test.each([
  ["a title", TITLE, {}],
  ["a task that a header marks", REMEMBER, { "x-ab-task": "title_generation" }],
])("Open WebUI's request for %s has no tools, even if the model calls one", async (_, content, headers) => {
  const body = { model: "test-agent", messages: [{ role: "user", content }] };
  const { choices } = await (await post(`${app.url}/v1/chat/completions`, app.alice, body, headers)).json();
  expect(app.model.requests.findLast(({ last }) => last.text === content).tools).toEqual([]);
  expect(choices[0].message.content).toMatch(/no tool.*remember/i);
});

test("such a request is not held to the bundle's output schema", async () => {
  const manifest = 'id = "a"\n[outputSchema]\ntype = "object"\nrequired = ["verdict"]\n';
  await using own = await served('{"title":"Tea"}', { files: { "chainless-agent.toml": manifest } });
  const body = { model: "a", messages: [{ role: "user", content: TITLE }] };
  const response = await post(`${own.server.url}/v1/chat/completions`, own.server.token, body);
  expect((await response.json()).choices[0].message.content).toBe('{"title":"Tea"}');
});

test.each([
  "Respond to the user query using the provided context",
  "File a ticket for this conversation.",
  "Generate a concise report and save it.",
])("a user's message that looks like a task keeps its tools: %s", async (task) => {
  const content = `### Task:\n${task}\n<chat_history>\nHi`;
  const body = { model: "test-agent", messages: [{ role: "user", content }] };
  await post(`${app.url}/v1/chat/completions`, app.alice, body, { "x-ab-task": "" });
  expect(app.model.requests.at(-1).tools.map(({ name }) => name)).toContain("remember");
});

const image = (url) => ({
  messages: [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }],
});

test.each([
  ["temperature", { temperature: 3 }],
  ["n", { n: 2 }],
  ["tools", { tools: [{ type: "function", function: { name: "get_weather" } }] }],
  ["tool_choice", { tool_choice: "required" }],
  ["response_format.type", { response_format: { type: "grammar" } }],
  ["response_format.json_schema.schema", { response_format: { type: "json_schema" } }],
  [
    "response_format.json_schema.schema.type",
    { response_format: { type: "json_schema", json_schema: { schema: { type: "text" } } } },
  ],
  ["reasoning_effort", { reasoning_effort: "hard" }],
  ["constructor", { constructor: 1 }],
  ["max_tokens", { max_tokens: "many" }],
  ["messages", { messages: [] }],
  ["messages", { messages: [{ role: "system", content: "Go on" }] }],
  ["messages[0]", { messages: [{ role: "narrator", content: "42" }] }],
  ["messages[0].content[0]", { messages: [{ role: "user", content: [{ type: "input_audio" }] }] }],
  ["messages[0].content[0].image_url", image("https://images.invalid/a.png")],
  ["messages[0].content[0].image_url", image("data:image/png;base64,AAAA")],
])("refuses %s by name", async (param, more) => {
  expect(await failureOf(ask("Hi", more))).toMatchObject({
    status: 400,
    type: "invalid_request_error",
    param,
  });
});

test("gives the model by its id, and says which paths there are", async () => {
  expect(await client().models.retrieve("test-agent")).toMatchObject({ id: "test-agent", object: "model" });
  expect(await failureOf(client().models.retrieve("gpt-5"))).toMatchObject({ code: "model_not_found" });
  const responses = await failureOf(client().responses.create({ model: "test-agent", input: "Hi" }));
  expect(responses.message).toMatch(/^404 .*only \/v1\/chat\/completions/);
  const withoutV1 = await post(`${app.url}/chat/completions`, app.alice, body("Hi"));
  expect(await withoutV1.text()).toContain("are at /v1/");
});

test.each([
  ["stream: Expected boolean", { stream: "true" }],
  ["max_tokens: Expected integer to be greater", { max_tokens: 0 }],
  [
    "content[0].text: Expected string",
    { messages: [{ role: "user", content: [{ type: "text", text: 1 }] }] },
  ],
])("says what a value should be: %s", async (message, more) => {
  expect((await failureOf(ask("Hi", more))).message).toContain(message);
});

test("passes sampling on, but for the default", async () => {
  await ask("Hi", { temperature: 0, top_p: 1 });
  expect(app.model.requests.at(-1).body.temperature).toBe(0);
  expect(app.model.requests.at(-1).body).not.toHaveProperty("top_p");
});

test("asks again without the sampling that the provider refuses", async () => {
  const deprecated = { status: 400, error: "`temperature` is deprecated for this model." };
  await using own = await served(({ body }) => ("temperature" in body ? deprecated : "Fine."));
  const { choices } = await ask("Hi", { temperature: 0.7 }, client(own.server.token, {}, own.server.url));
  expect(choices[0].message.content).toBe("Fine.");
});

test("takes values that change nothing", async () => {
  const usual = { n: 1, temperature: 1, seed: null, tools: [], user: "x", response_format: { type: "text" } };
  expect(textOf(await ask("Hi", usual))).toStartWith("You said: Hi");
});

test("refuses a wrong token, a body that is not JSON and one that is too large", async () => {
  expect(await failureOf(ask("Hi", {}, client("wrong")))).toMatchObject({
    status: 401,
    code: "invalid_api_key",
  });
  const url = `${app.url}/v1/chat/completions`;
  expect((await post(url, app.alice, "{")).status).toBe(400);
  expect((await post(url, app.alice, "null")).status).toBe(400);
  expect((await post(url, app.alice, body("x".repeat(8 * 2 ** 20)))).status).toBe(413);
});

test("each end user has their own memory, and a request that names none has only the seeds", async () => {
  const gateway = await app.createToken("webui", "--gateway");
  const named = [
    client(app.alice),
    client(app.bob, { "x-ab-user": "alice" }),
    client(gateway, { "x-openwebui-user-id": "alice" }),
    client(gateway, { "x-openwebui-user-id": "bob" }),
    client(app.server.token, { "x-ab-user": "alice" }),
    client(app.server.token, { "x-ab-user": "operator" }),
  ];
  const all = [...named, client(gateway), client(app.server.token)];
  for (const [index, openai] of all.entries())
    await ask(call("remember", { content: `secret-${index}` }), {}, openai);
  for (const [index, openai] of all.entries()) {
    await ask("Hi", {}, openai);
    const { system } = app.model.requests.at(-1);
    expect(system).toContain("We ship on Fridays.");
    expect(system.match(/secret-\d/g)).toEqual(index < named.length ? [`secret-${index}`] : null);
  }
});

test("a request's session memories end with it, since nothing else would ever delete them", async () => {
  const openai = client(await app.createToken("mia"));
  for (const scope of ["session", "user"]) {
    const answer = await ask(call("remember", { content: `zq-${scope}`, scope }), {}, openai);
    expect(textOf(answer)).toContain("Remembered");
  }
  const memories = await Bun.file(`${await exportOf("mia", app.env)}/memories-0001.jsonl`).text();
  expect(memories.match(/zq-\w+/g)).toEqual(["zq-user"]);
});

test("a prompt that a hook has refused does not get through as history", async () => {
  const hook =
    'export default ({ prompt }) => prompt.includes("sk-") ? { outcome: "deny", reason: "a key" } : undefined';
  await using other = await served("Fine.", { files: { "hooks/prompt/submit.ts": hook } });
  const messages = [
    { role: "user", content: "sk-123" },
    { role: "assistant", content: "" },
    { role: "user", content: "Why not?" },
  ];
  const error = await failureOf(ask("", { messages }, client(other.server.token, {}, other.server.url)));
  expect(error).toMatchObject({ status: 400, code: "prompt_denied" });
  expect(other.model.requests).toEqual([]);
});

test("revoking a token ends its stream and its turn", async () => {
  const { prompt, request } = hanging(app.model);
  const ended = failureOf(streamed(prompt, {}, client(await app.createToken("carol"))));
  await until(request);
  await app.revoke("carol");
  expect((await ended).message).toContain("revoked");
  await until(() => request().signal.aborted);
});

const formatOf = (schema) => ({
  response_format: { type: "json_schema", json_schema: { name: "a", schema } },
});

test("says when a reply is no answer, whole or streamed", async () => {
  for (const send of [ask, streamed]) {
    expect((await send("refuse")).choices).toMatchObject([
      { finish_reason: "content_filter", message: { refusal: expect.stringContaining("declined") } },
    ]);
    expect(await failureOf(send("be silent"))).toMatchObject({ status: 502, code: "incomplete" });
  }
});

test("with a response_format, the content is the checked JSON and nothing else", async () => {
  await using s = await served([
    { text: "Let me see.", calls: [{ tool: "write", args: { path: "a", content: "b" } }] },
    "No JSON",
    '```json\n{"n": 1}\n```',
  ]);
  const openai = client(s.server.token, {}, s.server.url);
  for (const more of [{ response_format: { type: "json_object" } }, formatOf({ required: ["n"] })]) {
    for (const send of [ask, streamed]) {
      const completion = await send("Count", { ...more, reasoning_effort: "minimal" }, openai);
      expect([textOf(completion), completion.denied]).toEqual(['{"n": 1}', ["write"]]);
    }
  }
  expect(s.model.requests[0].body.output_config.effort).toBe("low");
  const misfit = await failureOf(ask("Count", formatOf({ required: ["m"] }), openai));
  expect(misfit).toMatchObject({ status: 502, code: "output_invalid" });
});

test("a schema that would take for ever to check fails only its own request", async () => {
  await using s = await served("{}");
  const openai = client(s.server.token, {}, s.server.url);
  const twice = (n) => (n === 60 ? {} : { allOf: Array(2).fill({ $ref: `#/$defs/${n + 1}` }) });
  const $defs = Object.fromEntries(Array.from({ length: 61 }, (_, n) => [n, twice(n)]));
  for (const schema of [{ $ref: "#/$defs/0", $defs }, { $ref: "#" }]) {
    expect((await failureOf(ask("Go", formatOf(schema), openai))).message).toContain("could not be checked");
  }
  expect(textOf(await ask("Go", {}, openai))).toBe("{}");
});

test("a request cannot lift the bundle's limits, but sets its own temperature", async () => {
  const files = { "chainless-agent.toml": 'id = "test-agent"\ntemperature = 0\nmaxOutputTokens = 500' };
  await using s = await served("Hello", { files, args: ["--max-tokens", "5"] });
  const sent = ask("Go", { temperature: 1, max_tokens: 9000 }, client(s.server.token, {}, s.server.url));
  expect(await failureOf(sent)).toMatchObject({ status: 422, code: "budget" });
  expect(s.model.requests.map(({ body }) => [body.temperature, body.max_tokens])).toEqual([[1, 500]]);
});
