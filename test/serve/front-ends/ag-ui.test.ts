// AG-UI, through the official client, which also verifies the order of the events.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { HttpAgent } from "@ag-ui/client";
import { runAb, until } from "../../support/ab.ts";
import { connect } from "../../support/socket.ts";
import { BYTES, call, hanging, PNG, post, send, team, WRITE, WRITE_TWICE } from "../front-ends-support.ts";

let app = null;
beforeAll(async () => {
  app = await team();
});
afterAll(() => app[Symbol.asyncDispose]());

function thread({ token = app.alice, url = app.url, threadId = crypto.randomUUID(), ...more } = {}) {
  const headers = { authorization: `Bearer ${token}` };
  const agent = new HttpAgent({ url: `${url}/ag-ui`, headers, threadId, ...more });
  async function run(parameters) {
    const events = [];
    const { newMessages } = await agent.runAgent(parameters, {
      onEvent: ({ event }) => void events.push(event),
    });
    const end = events.at(-1);
    const notices = events.flatMap(({ name, value }) => (name === "ab.notice" ? value.message : []));
    const text = newMessages.findLast(({ role }) => role === "assistant")?.content;
    return { events, end, notices, text, newMessages, interrupt: end.outcome?.interrupts?.[0] };
  }
  return {
    agent,
    threadId,
    run,
    say(content, parameters) {
      agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
      return run(parameters);
    },
    resume: ({ id }, payload) => run({ resume: [{ interruptId: id, status: "resolved", payload }] }),
  };
}

const raw = (body, token = app.alice) =>
  post(`${app.url}/ag-ui`, token, { runId: "r", messages: [], ...body });

test("a thread is one stored session of its user's", async () => {
  const one = thread();
  const first = await one.say("One", { context: [{ description: "Page", value: "/invoices" }] });
  expect(first.end).toMatchObject({ outcome: { type: "success" }, usage: [{ provider: "anthropic" }] });
  expect(app.model.requests.at(-1).system).toContain("/invoices");
  expect((await one.say("Two")).text).toBe("You said: Two (3 messages)");

  const { sessionId } = first.events[0].metadata.ab;
  const socket = await connect({ url: app.url, token: app.alice });
  expect((await socket.request("session-resume", { sessionId })).payload.history).toHaveLength(4);
  const bobs = await thread({ token: app.bob, threadId: one.threadId }).say("Mine");
  expect(bobs.text).toBe("You said: Mine (1 messages)");
});

test("the session goes back with a client that edits a message or asks for another answer", async () => {
  const { agent, threadId, say, run } = thread();
  const heard = () =>
    app.model.requests.at(-1).messages.flatMap(({ role, text }) => (role === "user" ? text : []));
  for (const text of ["One", "Two", "Three"]) await say(text);
  agent.setMessages(agent.messages.slice(0, 2));
  await say("Deux");
  expect(heard()).toEqual(["One", "Deux"]);
  agent.setMessages(agent.messages.slice(0, -1));
  await run();
  expect(heard()).toEqual(["One", "Deux"]);
  await thread({ threadId }).say("Only what is new");
  expect(heard()).toEqual(["One", "Deux", "Only what is new"]);
});

test("the first answer can be asked for again too, but a message that only reuses an id is new", async () => {
  const { agent, say, run } = thread();
  await say("One");
  const [first] = agent.messages;
  agent.setMessages([first]);
  expect((await run()).text).toBe("You said: One (1 messages)");
  agent.setMessages([{ ...first, content: "Two" }]);
  expect((await run()).text).toBe("You said: Two (3 messages)");
});

test("a turn that came another way is not taken back, nor a failed one that is tried again", async () => {
  const { say, run } = thread();
  const { sessionId } = (await say("One")).events[0].metadata.ab;
  await post(`${app.url}/mcp`, app.alice, {
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "chat", arguments: { message: "Aside", sessionId } },
  }).then((response) => response.text());
  expect((await say("Two")).text).toBe("You said: Two (5 messages)");
  await say("fail");
  await run();
  expect(app.model.requests.at(-1).last.text.match(/fail/g)).toHaveLength(2);
});

test("a thread whose session has been deleted starts anew", async () => {
  const { threadId, say } = thread();
  const { sessionId } = (await say("Secret")).events[0].metadata.ab;
  expect((await runAb(["sessions", "delete", sessionId], { env: app.env })).code).toBe(0);
  const again = thread({ threadId });
  expect((await again.say("One")).text).toBe("You said: One (1 messages)");
  expect((await again.say("Two")).text).toBe("You said: Two (3 messages)");
});

test("a thread that began elsewhere brings its messages, and parts that cannot be used are left out", async () => {
  const initialMessages = [
    { id: "1", role: "user", content: "I am Ada." },
    { id: "2", role: "assistant", content: "Hello." },
  ];
  const data = (mimeType, value) => ({ type: "data", mimeType, value });
  const { notices } = await thread({ initialMessages }).say([
    { type: "image", source: data("image/png", PNG) },
    { type: "image", source: { type: "url", value: "https://images.invalid/a.png" } },
    { type: "document", source: data("text/csv", btoa("fig,3")), metadata: { filename: "a.csv" } },
    { type: "text", text: "Look" },
  ]);
  const seen = JSON.stringify(app.model.requests.at(-1));
  for (const piece of ["I am Ada.", PNG, "fig,3"]) expect(seen).toContain(piece);
  expect(notices).toEqual([expect.stringContaining("fetches nothing")]);
});

test("each approval is an interrupt, and its call's result comes in the next run", async () => {
  const { say, resume } = thread();
  const first = await say(WRITE_TWICE);
  const [{ toolCalls }] = first.newMessages;
  expect(first.interrupt).toMatchObject({ reason: "tool_call", toolCallId: toolCalls[0].id });
  const second = await resume(first.interrupt, { approved: true });
  expect(second.newMessages[0]).toMatchObject({ role: "tool", toolCallId: toolCalls[0].id });
  expect(second.newMessages[0].content).not.toMatch(/denied|declined|refused/i);
  const last = await resume(second.interrupt, { approved: false });
  expect([last.end.outcome.type, last.text]).toEqual([
    "success",
    expect.stringMatching(/denied|declined|refused/i),
  ]);
});

test("a question takes text, and `always` holds for the thread", async () => {
  const { say, resume } = thread();
  const { interrupt } = await say(call("ask", { question: "Which colour?" }));
  expect(interrupt).toMatchObject({ reason: "input_required", message: "Which colour?" });
  expect((await resume(interrupt, { answer: "Green" })).text).toBe("Result: Green");
  await resume((await say(WRITE)).interrupt, { approved: true, always: true });
  expect((await say(WRITE)).end.outcome.type).toBe("success");
});

test("no answer, an unclear one or a stranger's leaves the interrupt open, and a repeated one runs nothing", async () => {
  const { say, resume, threadId } = thread();
  const { interrupt } = await say(WRITE);
  const entry = (payload) => [{ interruptId: interrupt.id, status: "resolved", payload }];
  for (const payload of [{ approved: "yes" }, { approved: true, editedArgs: {} }]) {
    expect((await raw({ threadId, resume: entry(payload) })).status).toBe(400);
  }
  expect((await raw({ threadId, resume: entry({ approved: true }) }, app.bob)).status).toBe(400);
  const reloaded = await thread({ threadId }).say("Hello?");
  expect(reloaded).toMatchObject({ interrupt, notices: [expect.stringContaining("not taken")] });

  const { text } = await resume(interrupt, { approved: true });
  const calls = app.model.requests.length;
  const repeated = await thread({ threadId }).resume(interrupt, { approved: true });
  expect([repeated.text, app.model.requests.length]).toEqual([text, calls]);
});

test("a cancelled interrupt denies, and a message that comes with it is heard", async () => {
  const { say } = thread();
  const { interrupt } = await say(WRITE);
  await say("Leave it", { resume: [{ interruptId: interrupt.id, status: "cancelled" }] });
  expect(JSON.stringify(app.model.requests.at(-1).messages)).toMatch(/(denied|declined|refused).*Leave it/i);
});

test("an approval survives its server", async () => {
  const doomed = await app.start();
  const { say, threadId } = thread({ url: doomed.url });
  const { interrupt } = await say(WRITE);
  await doomed.stop("SIGKILL");
  const { end, text } = await thread({ threadId }).resume(interrupt, { approved: true });
  expect([end.outcome.type, text]).toEqual(["success", expect.stringContaining("note.txt")]);
});

test("a failed or incomplete turn is an error, and its message is not sent twice", async () => {
  const { say } = thread();
  expect((await say("fail")).end).toMatchObject({ type: "RUN_ERROR", code: "MODEL_ERROR" });
  await say("Again");
  expect(JSON.stringify(app.model.requests.at(-1).messages).match(/fail/g)).toHaveLength(1);
  expect((await say("ramble")).end).toMatchObject({ type: "RUN_ERROR", code: "INCOMPLETE" });
});

test("a second run is refused during a turn, and aborting the first stops that", async () => {
  const { agent, say, threadId } = thread();
  const { prompt, request } = hanging(app.model);
  const running = say(prompt).catch(() => {});
  await until(request);
  expect((await raw({ threadId, messages: [{ id: "x", role: "user", content: "Hi" }] })).status).toBe(409);
  agent.abortRun();
  await running;
  expect(await until(() => request().signal.aborted)).toBe(true);
});

test("reasoning is a message of its own, before the answer", async () => {
  const { newMessages } = await thread().say("ponder");
  expect(newMessages).toMatchObject([
    { role: "reasoning", content: "Two and two." },
    { role: "assistant", content: "Four." },
  ]);
});

test("a file that the agent hands over has an address that only its user can read", async () => {
  const source = { type: "data", mimeType: "application/octet-stream", value: BYTES.toString("base64") };
  const file = { type: "document", source, metadata: { filename: "a b.bin" } };
  const { say } = thread();
  await say([file]);
  const { events } = await say(send("a b.bin"));
  const { value } = events.find(({ name }) => name === "ab.file");
  expect(value).toMatchObject({ path: "a b.bin", size: BYTES.length });
  const get = (token) => fetch(value.url, { headers: { authorization: `Bearer ${token}` } });
  expect(Buffer.from(await (await get(app.alice)).bytes())).toEqual(BYTES);
  expect((await get(app.bob)).status).toBe(404);
});

test("bad input is refused before a run starts", async () => {
  expect((await (await raw({})).json()).error.message).toStartWith("threadId:");
  expect((await raw({ threadId: "t" })).status).toBe(400);
  expect((await raw({ threadId: "t" }, "wrong")).status).toBe(401);
});
