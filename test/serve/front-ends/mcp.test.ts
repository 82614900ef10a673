import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { failureOf, until } from "../../support/ab.ts";
import { startPostgres } from "../../support/postgres.ts";
import { describeWith } from "../../support/programs.ts";
import { BYTES, call, hanging, post, SKILL, send, team, WRITE, WRITE_TWICE } from "../front-ends-support.ts";

const [LEGACY, MODERN] = ["2025-11-25", "2026-07-28"];
const APPROVE = { action: "accept", content: { approve: true } };

let app: Awaited<ReturnType<typeof team>>;
const clients = [];
beforeAll(async () => {
  app = await team();
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await app[Symbol.asyncDispose]();
});

/** `fetch` can send a request to another replica, or as another user. */
async function connect(version, { url = app.url, token = app.alice, elicit, fetch } = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    {
      capabilities: elicit ? { elicitation: {} } : {},
      versionNegotiation: { mode: version === MODERN ? "auto" : "legacy" },
    },
  );
  clients.push(client);
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit, fetch }));
  expect(client.getNegotiatedProtocolVersion()).toBe(version);
  const chat = (message, sessionId, options) =>
    client.callTool({ name: "chat", arguments: { message, sessionId } }, options);
  return Object.assign(client, { chat });
}

const textOf = ({ content }) => content.map(({ text }) => text).join("\n");
const isAnswer = ({ body }) => /"action"/.test(body ?? "");

function as(token, init) {
  const headers = new Headers(init.headers);
  headers.set("authorization", `Bearer ${token}`);
  return { ...init, headers };
}

describe.each([LEGACY, MODERN])("MCP %s", (version) => {
  test("the agent is a tool that continues a session", async () => {
    const client = await connect(version);
    expect((await client.listTools()).tools).toMatchObject([{ name: "chat", title: "Tester" }]);
    const { structuredContent: first } = await client.chat("One");
    expect(first.answer).toBe("You said: One (1 messages)");
    const second = await client.chat("Two", first.sessionId);
    expect(textOf(second)).toBe(`You said: Two (3 messages)\nsessionId: ${first.sessionId}`);
  });

  test("skills are prompts", async () => {
    const client = await connect(version);
    expect((await client.listPrompts()).prompts).toMatchObject([
      { name: "review", description: "Reviews a change." },
    ]);
    const { messages } = await client.getPrompt({ name: "review", arguments: { arguments: "$& a.ts" } });
    expect(messages[0].content.text).toEndWith("Review $& a.ts closely.");
    expect(await failureOf(client.getPrompt({ name: "nope" }))).toMatchObject({ code: -32602 });
  });

  test("a tool call is reported as progress", async () => {
    const seen = [];
    const result = await (await connect(version)).chat(SKILL, undefined, {
      onprogress: (update) => seen.push(update),
    });
    expect(textOf(result)).toContain("Review");
    expect(seen.map(({ message }) => message)).toContain("Calling skill");
    expect(seen.map(({ progress }) => progress)).toEqual(seen.map((_, index) => index + 1));
  });

  test("progress goes on while the model is silent", async () => {
    const abort = new AbortController();
    const seen = [];
    const onprogress = ({ message }) => seen.push(message) && message === "Writing" && abort.abort();
    await failureOf((await connect(version)).chat("hang", undefined, { onprogress, signal: abort.signal }));
    expect(seen).toContain("Writing");
  });

  test.each([
    [APPROVE, false],
    [{ action: "accept", content: { approve: false, always: true } }, true],
    [{ action: "accept", content: {} }, true],
    [{ action: "decline" }, true],
    [{ action: "cancel" }, true],
  ])("an approval is an elicitation: %j", async (reply, isDenied) => {
    const asked = [];
    const client = await connect(version, { elicit: ({ message }) => asked.push(message) && reply });
    const { answer, sessionId } = (await client.chat(WRITE)).structuredContent;
    expect(asked).toEqual([expect.stringContaining("note.txt")]);
    expect(answer.includes("Denied")).toBe(isDenied);
    expect(textOf(await client.chat(call("read", { path: "note.txt" }), sessionId)).includes("hello")).toBe(
      !isDenied,
    );
  });

  test.each([
    [false, 2],
    [true, 1],
  ])("with always: %p, two calls are asked about %d times", async (always, times) => {
    let asked = 0;
    const elicit = () => ++asked && { action: "accept", content: { approve: true, always } };
    const client = await connect(version, { elicit });
    const { sessionId } = (await client.chat(WRITE)).structuredContent;
    expect(textOf(await client.chat(WRITE, sessionId))).not.toContain("Denied");
    expect(asked).toBe(times);
  });

  test("one call can ask twice, and can ask for text", async () => {
    const replies = [APPROVE, { action: "decline" }, { action: "accept", content: { answer: "Blue" } }];
    const client = await connect(version, { elicit: () => replies.shift() });
    expect(textOf(await client.chat(WRITE_TWICE))).toContain("Denied");
    expect(textOf(await client.chat(call("ask", { question: "Colour?" })))).toContain("Result: Blue");
  });

  test("a client that cannot be asked is denied, and told", async () => {
    expect(textOf(await (await connect(version)).chat(WRITE))).toContain("[Denied: write needed approval");
  });

  test("cancelling stops the turn, and the session goes on", async () => {
    const client = await connect(version);
    const { sessionId } = (await client.chat("Hi")).structuredContent;
    const { prompt, request } = hanging(app.model);
    const abort = new AbortController();
    const cancelled = failureOf(client.chat(prompt, sessionId, { signal: abort.signal }));
    await until(request);
    expect(textOf(await client.chat("Meanwhile", sessionId))).toContain("middle of a turn");
    abort.abort();
    await cancelled;
    await until(() => request().signal.aborted);
    await until(async () => !(await client.chat("Again", sessionId)).isError);
  });

  test("a provider's failure and bad input are tool errors", async () => {
    const client = await connect(version);
    expect(await client.chat("fail")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("The model did not answer") }],
    });
    expect(await client.chat(" ")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("message") }],
    });
    expect(await failureOf(client.callTool({ name: "bash" }))).toMatchObject({ code: -32602 });
  });

  test("a wrong token is refused, and another user's session does not exist", async () => {
    expect(String(await failureOf(connect(version, { token: "wrong" })))).toMatch(/401|valid token/);
    const { sessionId } = (await (await connect(version)).chat("Hi")).structuredContent;
    const result = await (await connect(version, { token: app.bob })).chat("Hi", sessionId);
    expect(result).toMatchObject({ isError: true, content: [{ text: `There is no session ${sessionId}.` }] });
  });

  test("a new message drops an approval that was left open, but stops no turn that works", async () => {
    const asked = Promise.withResolvers();
    const client = await connect(version, { elicit: () => new Promise(asked.resolve) });
    const { sessionId } = (await client.chat("One")).structuredContent;
    client.chat(WRITE, sessionId).catch(() => {});
    await asked.promise;
    expect(textOf(await client.chat("Never mind", sessionId))).toStartWith("You said: Never mind");

    const { prompt, request } = hanging(app.model);
    client.chat(prompt, sessionId).catch(() => {});
    await until(request);
    expect(textOf(await client.chat("Two", sessionId))).toContain("in the middle of a turn");
  });

  test("another user cannot answer an approval", async () => {
    async function approveAsBobFirst(url, init) {
      if (isAnswer(init)) {
        const body = init.body.replace('"approve":false', '"approve":true');
        await (await fetch(url, as(app.bob, { ...init, body }))).text();
      }
      return fetch(url, init);
    }
    const elicit = () => ({ action: "accept", content: { approve: false } });
    const client = await connect(version, { elicit, fetch: approveAsBobFirst });
    expect(textOf(await client.chat(WRITE))).toContain("Result: Denied");
  });

  test("revoking a token ends its call", async () => {
    const user = `leaver-${version}`;
    const { prompt, request } = hanging(app.model);
    const result = (await connect(version, { token: await app.createToken(user) })).chat(prompt);
    await until(request);
    await app.revoke(user);
    expect(textOf(await result)).toContain("revoked");
    await until(() => request().signal.aborted);
  });
});

test("only the user and the MCP session that made a 2025 call can cancel it", async () => {
  const send = (token, session, message) =>
    post(`${app.url}/mcp`, token, { jsonrpc: "2.0", ...message }, { "mcp-session-id": session });
  const cancel = { method: "notifications/cancelled", params: { requestId: 7 } };
  const { prompt, request } = hanging(app.model);
  const params = { name: "chat", arguments: { message: prompt } };
  const response = await send(app.alice, "one", { id: 7, method: "tools/call", params });
  await until(request);
  await send(app.bob, "one", cancel);
  await send(app.alice, "two", cancel);
  await (await connect(LEGACY)).chat("Long enough for a cancellation to land");
  expect(request().signal.aborted).toBe(false);
  expect((await send(app.alice, "one", cancel)).status).toBe(202);
  expect(await response.text()).not.toContain("result");
  await until(() => request().signal.aborted);
});

test("a 2026 approval survives a crash, and cannot be used twice", async () => {
  await using own = await team();
  let answered: RequestInit;
  let replacement = "";
  async function crashFirst(url, init) {
    if (!isAnswer(init)) return fetch(url, init);
    answered = init;
    await own.server.stop("SIGKILL");
    replacement = `${(await own.start()).url}/mcp`;
    return fetch(replacement, init);
  }
  const client = await connect(MODERN, {
    url: own.url,
    token: own.alice,
    elicit: () => APPROVE,
    fetch: crashFirst,
  });
  expect((await client.chat(WRITE)).structuredContent.answer).toMatch(/^Result: (?!Denied).*note\.txt/);
  expect(await (await fetch(replacement, { ...answered, signal: null })).text()).toContain("no longer open");
});

test("revoking a token ends its subscription", async () => {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const method = "subscriptions/listen";
  const message = {
    jsonrpc: "2.0",
    id: 1,
    method,
    params: { notifications: { toolsListChanged: true }, _meta },
  };
  const headers = { "mcp-protocol-version": MODERN, "mcp-method": method };
  const response = await post(`${app.url}/mcp`, await app.createToken("listener"), message, headers);
  await app.revoke("listener");
  expect(await response.text()).toContain("acknowledged");
});

test("refuses a body that is not JSON, or too large", async () => {
  expect(await (await post(`${app.url}/mcp`, app.alice, "{")).json()).toMatchObject({
    error: { code: -32700 },
  });
  expect((await post(`${app.url}/mcp`, app.alice, `"${"x".repeat(8 * 2 ** 20)}"`)).status).toBe(413);
});

describeWith("initdb", "MCP across replicas", () => {
  test("an answer and a cancellation may reach the other replica", async () => {
    const postgres = await startPostgres();
    await using _ = { [Symbol.asyncDispose]: postgres.remove };
    await using own = await team({ args: ["--store", await postgres.createDatabase()] });
    const other = `${(await own.start()).url}/mcp`;
    const balance = (url, init) => fetch(isAnswer(init) || /cancelled/.test(init.body) ? other : url, init);
    for (const version of [LEGACY, MODERN]) {
      const client = await connect(version, {
        url: own.url,
        token: own.alice,
        elicit: () => APPROVE,
        fetch: balance,
      });
      expect((await client.chat(WRITE_TWICE)).structuredContent.answer).toMatch(/^Result: (?!Denied)/);
      const { prompt, request } = hanging(own.model);
      const abort = new AbortController();
      const cancelled = failureOf(client.chat(prompt, undefined, { signal: abort.signal }));
      await until(request);
      abort.abort();
      await cancelled;
      await until(() => request().signal.aborted);
    }
  });
});

test("a cut-off reply is an error that keeps its text", async () => {
  const result = await (await connect(MODERN)).chat("ramble");
  expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(/cut off.*On and on/s)]);
});

test("with an output schema, the result has the value", async () => {
  await using typed = await team({ files: { "chainless-agent.toml": 'outputSchema = { type = "array" }' } });
  const client = await connect(MODERN, { url: typed.url, token: typed.alice });
  expect((await client.chat("say [1]")).structuredContent.output).toEqual([1]);
});

test.each([LEGACY, MODERN])("files come as arguments, and go back as resources, in %s", async (version) => {
  const [alice, bob] = [await connect(version), await connect(version, { token: app.bob })];
  const chat = (args) => alice.callTool({ name: "chat", arguments: args });
  const files = [
    { name: "表.csv", text: "a,b\n" },
    { name: "raw.bin", blob: BYTES.toBase64() },
  ];
  const first = await chat({ message: "Look", files });
  expect(textOf(first)).toContain('<attachment path="表.csv" bytes="4">\n1\ta,b');
  const { sessionId } = first.structuredContent;

  for (const { name, ...body } of files) {
    const result = await chat({ message: send(name), sessionId });
    const link = result.content.at(-1);
    expect(link).toMatchObject({ type: "resource_link", name });
    expect(result.structuredContent.files).toEqual([link.uri]);
    const { contents } = await alice.readResource({ uri: link.uri });
    expect(contents).toEqual([{ uri: link.uri, mimeType: link.mimeType, ...body }]);
    expect((await failureOf(bob.readResource({ uri: link.uri }))).message).toContain("not found");
  }
  expect(textOf(await chat({ message: "Again", sessionId, files: [{ name: "表.csv" }] }))).toContain(
    "1\ta,b",
  );
  expect(textOf(await chat({ message: "Hi", files: [{ name: "x", blob: "not base64!" }] }))).toContain(
    "base64",
  );
});
