import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { until } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { connect, served } from "../support/socket.ts";

const WRITE = { calls: [{ tool: "write", args: { path: "a.txt", content: "one" } }] };
const echo = ({ last }) => last.text;
const code = (frame) => frame.payload?.code ?? frame.code;

test("every envelope has the documented shape, and sequence numbers rise", async () => {
  await using s = await served([{ text: "Writing now.", ...WRITE }, "Done."]);
  const turn = s.client.say(s.sessionId, "Write");
  await s.client.answer(await s.client.next("question"), true);
  const { payload, requestId } = await turn;
  expect(payload.usage.inputTokens).toBeGreaterThan(0);
  await s.client.request("session-close", { sessionId: s.sessionId });

  const frames = s.client.frames.filter(({ sessionId }) => sessionId);
  const sequences = frames.map(({ sequence }) => sequence);
  expect(sequences).toEqual([...new Set(sequences)].sort((a, b) => a - b));
  for (const frame of frames.filter(({ type }) => type !== "question")) {
    expect(Object.keys(frame).sort().join(" ")).toBe(
      "eventId id meta payload requestId sequence sessionId source timestamp type version",
    );
    expect(frame).toMatchObject({ version: "1.0", id: frame.eventId, sessionId: s.sessionId });
  }
  expect([
    ...new Set(frames.filter((frame) => frame.requestId === requestId).map(({ type }) => type)),
  ]).toEqual([
    "turn.started",
    "assistant.delta",
    "assistant.message",
    "tool.call.started",
    "question.closed",
    "tool.call.completed",
    "assistant.final",
  ]);
  const listed = (await s.client.request("session-list")).payload.sessions;
  expect(listed).toMatchObject([{ id: s.sessionId, title: "Write" }]);
});

test("malformed messages get named errors, and the connection goes on", async () => {
  await using s = await served("Hi");
  const { client, sessionId } = s;
  client.socket.send("{");
  expect(code(await client.next("error"))).toBe("INVALID_JSON");
  client.socket.send('{"type":"ping"}');
  expect(code(await client.next("error"))).toBe("MISSING_ID");
  for (const [type, fields, expected] of [
    ["constructor", {}, "UNKNOWN_TYPE"],
    ["session-message", { sessionId }, "INVALID_MESSAGE"],
    ["session-message", { sessionId, content: "Hi", model: "other" }, "INVALID_MESSAGE"],
    ["session-create", { sessionType: "chat" }, "INVALID_MESSAGE"],
    ["session-message", { sessionId, content: " \n" }, "EMPTY_MESSAGE"],
    ["session-message", { sessionId: "ses_none\0", content: "Hi" }, "SESSION_NOT_FOUND"],
    ...["apiKey", "baseUrl", "provider", "projectRoot"].map((key) => [
      "session-create",
      { [key]: "x" },
      "FORBIDDEN_FIELD",
    ]),
  ]) {
    expect(code(await client.request(type, fields))).toBe(expected);
  }
  expect((await client.request("session-create", { agnet: "x" })).message).toMatch(
    /no field "agnet".*"agent"/,
  );
  const usual = { sessionType: "agent", model: null, apiKey: null };
  expect((await client.request("session-create", usual)).type).toBe("session.started");
  expect((await client.request("ping")).serverTime).toBeNumber();
});

test("any message with an id gets an answer, and never an internal error", async () => {
  await using s = await served("Hi");
  const types = [
    "ping",
    "session-create",
    "session-answer",
    "session-resume",
    "session-interrupt",
    "bundle:info",
  ];
  const fields = fc.dictionary(
    fc.constantFrom("sessionId", "after", "answer", "requestId", "binding", "__proto__"),
    fc.oneof(fc.jsonValue(), fc.constant(s.sessionId), fc.string({ unit: "binary" })),
  );
  const property = fc.asyncProperty(
    fc.oneof(fc.constantFrom(...types), fc.jsonValue()),
    fields,
    async (type, rest) => {
      const id = crypto.randomUUID();
      s.client.socket.send(JSON.stringify({ ...rest, id, type }));
      return (
        code(await s.client.next((frame) => frame.id === id || frame.requestId === id)) !== "AGENT_ERROR"
      );
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 300 });
});

test("a message over 8 MiB closes the socket, and one just under is answered", async () => {
  await using s = await served("Hi");
  const ping = (bytes) => s.client.socket.send('{"id":1,"type":"ping"}'.padEnd(bytes));
  ping(8 * 2 ** 20 - 200);
  expect((await s.client.next("pong")).id).toBe(1);
  ping(8 * 2 ** 20 + 1);
  expect([1006, 1009]).toContain(await s.client.closed);
});

test("a second prompt during a turn is BUSY, and the history stays whole", async () => {
  const release = Promise.withResolvers();
  await using s = await served([{ text: "First answer", hold: release.promise }, "Second answer"]);
  const first = s.client.say(s.sessionId, "One");
  expect(code(await s.client.say(s.sessionId, "Two"))).toBe("BUSY");
  release.resolve();
  await first;
  await s.client.say(s.sessionId, "Three");
  expect(s.model.requests.at(-1).messages.map(({ text }) => text)).toEqual(["One", "First answer", "Three"]);
});

test("an interrupt keeps the text so far, and one before the first token sends no empty block later", async () => {
  await using s = await served(({ last }) =>
    last.text.endsWith("Three")
      ? "Fine"
      : { text: "Half an answer", hold: FOREVER, holdAfter: last.text === "One" ? 0 : 1 },
  );
  const { client, sessionId } = s;
  for (const [prompt, isUnderWay] of [
    ["One", () => s.model.requests.length === 1],
    ["Two", () => client.streamed()],
  ]) {
    const turn = client.say(sessionId, prompt);
    await until(isUnderWay);
    expect((await client.request("session-interrupt", { sessionId })).payload.wasProcessing).toBe(true);
    expect((await turn).type).toBe("session.interrupted");
  }
  await until(() => s.model.requests.every(({ signal }) => signal.aborted));
  expect((await client.request("session-interrupt", { sessionId })).payload.wasProcessing).toBe(false);
  expect((await client.say(sessionId, "Three")).payload.content).toBe("Fine");
  expect(
    s.model.requests
      .at(-1)
      .messages.find(({ role }) => role === "assistant")
      .text.trim(),
  ).toBe("Half");
  expect(s.model.refusals).toEqual([]);

  const late = await connect(s.server);
  late.send("session-resume", { sessionId, after: 0 });
  expect((await late.next("assistant.message")).payload.content.trim()).toBe("Half");
});

test("a provider's failure ends the turn with one error, and the session goes on", async () => {
  await using s = await served(({ last }) =>
    last.text === "One" ? { status: 400, error: "no credit" } : "Fine",
  );
  expect((await s.client.say(s.sessionId, "One")).payload).toEqual({
    code: "AGENT_ERROR",
    message: expect.stringContaining("no credit"),
    summary: expect.stringContaining("The model did not answer"),
  });
  expect((await s.client.say(s.sessionId, "Two")).payload.content).toBe("Fine");
});

test.each([
  ["a no", (question) => ({ ...question, answer: false }), true],
  ["text", (question) => ({ ...question, answer: "true" }), true],
  ["a wrong binding", (question) => ({ ...question, answer: true, binding: "other" }), false],
])("%s denies the call", async (_, reply, success) => {
  await using s = await served([WRITE, echo]);
  const turn = s.client.say(s.sessionId, "Write");
  const answer = reply(await s.client.next("question"));
  expect((await s.client.answer(answer, answer.answer)).payload).toEqual({ success });
  expect((await turn).payload.content).toStartWith("Denied");
});

test("an unanswered question denies, and a late answer is refused", async () => {
  await using s = await served([WRITE, echo], { args: ["--approval-timeout", "1"] });
  expect((await s.client.say(s.sessionId, "Write")).payload.content).toStartWith("Denied");
  expect((await s.client.answer(await s.client.next("question"), true)).payload).toEqual({ success: false });
});

test('"always" holds for the session, and for no other', async () => {
  await using s = await served([WRITE, WRITE, "Done."]);
  const turn = s.client.say(s.sessionId, "Write twice");
  await s.client.answer(await s.client.next("question"), "always");
  await turn;
  expect(s.client.all("question")).toHaveLength(1);
  const other = await s.client.create();
  s.client.send("session-message", { sessionId: other, content: "Write" });
  expect((await s.client.next("question")).sessionId).toBe(other);
});

test("the ask tool gets the user's text, and every client that follows the session sees it", async () => {
  await using s = await served([{ calls: [{ tool: "ask", args: { question: "Which branch?" } }] }, echo]);
  const watcher = await connect(s.server);
  await watcher.request("session-resume", { sessionId: s.sessionId });
  const turn = s.client.say(s.sessionId, "Go");
  const question = await watcher.next("question");
  expect(question).toMatchObject({ questionType: "input", question: "Which branch?" });
  await watcher.answer(question, "main");
  expect((await turn).payload.content).toBe("main");
  expect((await watcher.next("assistant.final")).payload.content).toBe("main");
});

test("more than 256 model streams run at once", async () => {
  const release = Promise.withResolvers();
  await using s = await served({ text: "Held", hold: release.promise });
  const sessions = await Promise.all(Array.from({ length: 300 }, s.client.create));
  const turns = sessions.map((sessionId) => s.client.say(sessionId, "Wait"));
  await until(() => s.model.requests.length === 300);
  release.resolve();
  expect(new Set((await Promise.all(turns)).map(({ type }) => type))).toEqual(new Set(["assistant.final"]));
});
