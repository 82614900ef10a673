import { afterAll, beforeAll, expect, test } from "bun:test";
import { ListTasksRequest, SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { TaskNotCancelableError, TaskNotFoundError } from "@a2a-js/sdk/errors";
import { failureOf, until } from "../../support/ab.ts";
import { startPostgres } from "../../support/postgres.ts";
import { describeWith } from "../../support/programs.ts";
import { connect as openSocket } from "../../support/socket.ts";
import {
  BYTES,
  call,
  hanging,
  PNG,
  post,
  SKILL,
  send,
  team,
  WRITE,
  WRITE_TWICE,
} from "../front-ends-support.ts";

let app: Awaited<ReturnType<typeof team>>;
beforeAll(async () => {
  app = await team();
});
afterAll(() => app[Symbol.asyncDispose]());

function request(content, fields, configuration) {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts, ...fields };
  return SendMessageRequest.fromJSON({ message, configuration });
}

/** The official client, with its results in the JSON of the wire. */
async function connect(token = app.alice, url = app.url) {
  const fetchImpl = (target, init) =>
    fetch(target, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
  const client = await new ClientFactory({
    transports: [new JsonRpcTransportFactory({ fetchImpl })],
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  }).createFromUrl(url);
  async function* json(events) {
    for await (const event of events) yield StreamResponse.toJSON(event);
  }
  return {
    card: await client.getAgentCard(),
    send: (...args) => client.sendMessage(request(...args)).then(Task.toJSON),
    stream: (...args) => json(client.sendMessageStream(request(...args))),
    subscribe: (id) => json(client.resubscribeTask({ id })),
    get: (id, historyLength) => client.getTask({ id, historyLength }).then(Task.toJSON),
    list: (query = {}) => client.listTasks(ListTasksRequest.fromJSON(query)),
    cancel: (id) => client.cancelTask({ id }).then(Task.toJSON),
  };
}

const answerOf = (task) => task.artifacts[0].parts[0].text;
const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");

function assemble(events) {
  return events.reduce((text, { task, artifactUpdate }) => {
    if (task?.artifacts) return answerOf(task);
    return artifactUpdate
      ? (artifactUpdate.append ? text : "") + artifactUpdate.artifact.parts[0].text
      : text;
  }, "");
}

test("the card comes from the manifest and the skills", async () => {
  const { card } = await connect();
  expect(card).toMatchObject({ name: "Tester", description: "Tests things.", skills: [{ id: "review" }] });
  expect(card.supportedInterfaces[0]).toMatchObject({ url: `${app.url}/a2a`, protocolVersion: "1.0" });
  expect(card.securitySchemes.bearer.scheme.value.scheme).toBe("Bearer");
});

test("a message is a task, and its context goes on", async () => {
  const client = await connect();
  const first = await client.send("One");
  expect([stateOf(first), answerOf(first)]).toEqual(["COMPLETED", "You said: One (1 messages)"]);
  const second = await client.send([{ text: "Two" }, { raw: PNG, mediaType: "image/png" }], {
    contextId: first.contextId,
  });
  expect(answerOf(second)).toBe("You said: Two (3 messages)");
  expect(app.model.requests.at(-1).last.images).toBe(1);
  expect(await client.get(first.id)).toEqual(first);
  expect(await client.get(second.id)).toEqual(second);
  expect((await client.get(first.id, 0)).history).toBeUndefined();
  expect(await failureOf(client.cancel(first.id))).toBeInstanceOf(TaskNotCancelableError);
  expect((await failureOf(client.send("More", { taskId: first.id }))).message).toContain("not waiting");
});

test("a stream gives the task, its tool calls, its answer and its end", async () => {
  const client = await connect();
  const events = await Array.fromAsync(client.stream(SKILL));
  expect(stateOf(events[0].task)).toBe("WORKING");
  expect(JSON.stringify(events)).toContain("Calling skill");
  expect(events.at(-2).artifactUpdate.lastChunk).toBe(true);
  expect(stateOf(events.at(-1).statusUpdate)).toBe("COMPLETED");
  expect(assemble(events)).toBe(answerOf(await client.get(events[0].task.id)));
  expect(assemble(events)).toMatch(/^Result: .*Review/s);
});

test.each([
  ["Yes.", false],
  [[{ data: { answer: true } }], false],
  ["no", true],
])("an approval is input-required: %j", async (answer, isDenied) => {
  const client = await connect();
  const task = await client.send(WRITE);
  expect(stateOf(task)).toBe("INPUT_REQUIRED");
  expect(task.status.message.parts[1].data.approval).toMatchObject({
    tool: "write",
    args: { path: "note.txt" },
  });
  expect((await failureOf(client.send("yes, but not that", { taskId: task.id }))).message).toContain(
    '"yes" or "no"',
  );
  expect(await client.get(task.id)).toEqual(task);
  const done = await client.send(answer, { taskId: task.id });
  expect([done.id, stateOf(done), answerOf(done).includes("Denied")]).toEqual([
    task.id,
    "COMPLETED",
    isDenied,
  ]);
});

test("an answer that names its question cannot approve the next one", async () => {
  const client = await connect();
  const task = await client.send(WRITE_TWICE);
  const answer = [{ data: { answer: true, questionId: task.status.message.parts[1].data.questionId } }];
  const events = await Array.fromAsync(client.stream(answer, { taskId: task.id }));
  expect(stateOf(events.at(-1).statusUpdate)).toBe("INPUT_REQUIRED");
  expect((await failureOf(client.send(answer, { taskId: task.id }))).message).toContain("not the open one");
  expect(stateOf(await client.cancel(task.id))).toBe("CANCELED");
});

test("the agent can ask for text", async () => {
  const client = await connect();
  const task = await client.send(call("ask", { question: "Colour?" }));
  expect(answerOf(await client.send("Blue", { taskId: task.id }))).toBe("Result: Blue");
});

test("a running task can be read, subscribed to and cancelled", async () => {
  const client = await connect();
  const { prompt, request } = hanging(app.model);
  const { id } = await client.send(prompt, {}, { returnImmediately: true });
  await until(async () => (await client.get(id)).artifacts?.[0].parts[0].text === "Working on it");
  const events = client.subscribe(id);
  expect(answerOf((await events.next()).value.task)).toBe("Working on it");
  expect(stateOf(await client.cancel(id))).toBe("CANCELED");
  expect((await Array.fromAsync(events)).map(({ statusUpdate }) => stateOf(statusUpdate))).toEqual([
    "CANCELED",
  ]);
  await until(() => request().signal.aborted);
});

test("a provider's failure fails the task", async () => {
  const task = await (await connect()).send("fail");
  expect(stateOf(task)).toBe("FAILED");
  expect(task.status.message.parts[0].text).toContain("The model did not answer");
});

test("a wrong token is refused, and another user's task and context do not exist", async () => {
  expect((await failureOf(connect("wrong"))).message).toContain("401");
  expect((await post(`${app.url}/a2a`, "wrong", {})).status).toBe(401);
  const [alice, bob] = [await connect(), await connect(app.bob)];
  const { id, contextId } = await alice.send(WRITE);
  const attempts = [bob.get(id), bob.cancel(id), bob.send("yes", { taskId: id }), bob.subscribe(id).next()];
  for (const error of await Promise.all(attempts.map(failureOf)))
    expect(error).toBeInstanceOf(TaskNotFoundError);
  expect((await failureOf(bob.send("Hi", { contextId }))).message).toContain("There is no session");
  expect(stateOf(await alice.get(id))).toBe("INPUT_REQUIRED");
});

test.each([
  ["url", [[{ url: "https://files.invalid/a.png" }]]],
  ["no parts", [[]]],
  ["Push", ["Hi", {}, { taskPushNotificationConfig: { url: "https://hooks.invalid" } }]],
  ["acceptedOutputModes", ["Hi", {}, { acceptedOutputModes: ["image/png"] }]],
])("refuses by name: %s", async (name, args) => {
  expect((await failureOf((await connect()).send(...args))).message).toContain(name);
});

test("speaks 0.3 as well, and no other version", async () => {
  const card = await fetch(`${app.url}/.well-known/agent-card.json`, {
    headers: { authorization: `Bearer ${app.alice}` },
  });
  const { url } = await card.json();
  const message = { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text: "Hi" }] };
  const body = { jsonrpc: "2.0", id: 1, method: "message/send", params: { message } };
  const { result } = await (await post(url, app.alice, body)).json();
  expect([result.kind, result.status.state, answerOf(result)]).toEqual([
    "task",
    "completed",
    "You said: Hi (1 messages)",
  ]);
  expect(await (await post(url, app.alice, { ...body, method: "message/stream" })).text()).toContain(
    '"final":true',
  );
  expect((await (await post(url, app.alice, body, { "a2a-version": "2.0" })).json()).error.code).toBe(-32009);
  expect((await post(url, app.alice, `"${"x".repeat(8 * 2 ** 20)}"`)).status).toBe(413);
});

test("revoking a token ends its stream", async () => {
  const events = (await connect(await app.createToken("carol"))).stream(hanging(app.model).prompt);
  await events.next();
  await app.revoke("carol");
  expect((await failureOf(Array.fromAsync(events))).message).toContain("revoked");
});

test("after a crash, an approval is still open and a running task has ended", async () => {
  await using own = await team();
  const before = await connect(own.alice, own.url);
  const waiting = await before.send(WRITE);
  const running = await before.send("hang", {}, { returnImmediately: true });
  await own.server.stop("SIGKILL");
  const after = await connect(own.alice, (await own.start()).url);
  expect(await after.get(waiting.id)).toEqual(waiting);
  expect(answerOf(await after.send("yes", { taskId: waiting.id }))).toMatch(/^Result: (?!Denied)/);
  expect(stateOf(await after.get(running.id))).toBe("CANCELED");
});

describeWith("initdb", "A2A across replicas", () => {
  test("any replica reads, answers and cancels a task", async () => {
    const postgres = await startPostgres();
    await using _ = { [Symbol.asyncDispose]: postgres.remove };
    await using own = await team({ args: ["--store", await postgres.createDatabase()] });
    const [one, two] = [await connect(own.alice, own.url), await connect(own.alice, (await own.start()).url)];
    const { id } = await one.send(WRITE_TWICE);
    expect(stateOf(await two.send("yes", { taskId: id }))).toBe("INPUT_REQUIRED");
    expect(assemble(await Array.fromAsync(two.stream("yes", { taskId: id })))).toBe(
      answerOf(await one.get(id)),
    );
    const running = await one.send("hang", {}, { returnImmediately: true });
    expect(stateOf(await two.cancel(running.id))).toBe("CANCELED");
  });
});

test("lists the user's own tasks, newest first, with filters and pages", async () => {
  const client = await connect(await app.createToken("lister"));
  const first = await client.send("One");
  const waiting = await client.send(WRITE);
  const last = await client.send("Two", { contextId: first.contextId });
  const idsOf = async (query) => (await client.list(query)).tasks.map(({ id }) => id);
  expect(await idsOf()).toEqual([last.id, waiting.id, first.id]);
  expect(await idsOf({ contextId: first.contextId })).toEqual([last.id, first.id]);
  expect(await idsOf({ status: "TASK_STATE_INPUT_REQUIRED" })).toEqual([waiting.id]);
  expect(await idsOf({ statusTimestampAfter: last.status.timestamp })).toEqual([last.id]);

  const page = await client.list({ pageSize: 2, includeArtifacts: true });
  expect(page).toMatchObject({ totalSize: 3, tasks: [{ artifacts: [{ name: "answer" }] }, {}] });
  const rest = await client.list({ pageSize: 2, pageToken: page.nextPageToken });
  expect(rest).toMatchObject({ nextPageToken: "", tasks: [{ id: first.id, artifacts: [] }] });

  expect((await (await connect(app.bob)).list({ contextId: first.contextId })).tasks).toEqual([]);
  for (const query of [{ pageSize: 101 }, { pageToken: "x" }, { statusTimestampAfter: "soon" }]) {
    expect((await failureOf(client.list(query))).message).toContain(Object.keys(query)[0]);
  }
});

test("a context's tasks are listed however many sessions are newer", async () => {
  const token = await app.createToken("busy");
  const client = await connect(token);
  const { id, contextId } = await client.send("Hi");
  const socket = await openSocket({ url: app.url, token });
  for (let count = 0; count < 1001; count++) await socket.create();
  expect((await client.list({ contextId })).tasks).toMatchObject([{ id }]);
});

test("a task whose server died is listed as canceled", async () => {
  await using own = await team();
  const { prompt, request: asked } = hanging(own.model);
  await (await connect(own.alice, own.url)).send(prompt, {}, { returnImmediately: true });
  await until(asked);
  await own.server.stop("SIGKILL");
  const { tasks } = await (await connect(own.alice, (await own.start()).url)).list();
  expect(tasks.map(Task.toJSON).map(stateOf)).toEqual(["CANCELED"]);
});

test("a context that the client made up is refused with the remedy", async () => {
  const failure = await failureOf((await connect()).send("Hi", { contextId: "mine" }));
  expect(failure.message).toContain("leave out `contextId`");
});

test.each([
  ["ramble", "FAILED", "cut off"],
  ["refuse", "REJECTED", "declined"],
  ["be silent", "FAILED", "empty"],
])("a task to %s is %s, also when it is read again", async (prompt, state, words) => {
  const client = await connect();
  const sent = await client.send(prompt);
  for (const task of [sent, await client.get(sent.id)]) {
    expect([stateOf(task), task.artifacts]).toEqual([state, undefined]);
    expect(task.status.message.parts[0].text).toContain(words);
  }
});

test("a file comes as a raw part or as the context's own address, and goes back as an artifact", async () => {
  const client = await connect();
  const fetchAs = (token, url, init) =>
    fetch(url, { ...init, headers: { authorization: `Bearer ${token}` } });
  const raw = {
    raw: BYTES.toBase64(),
    filename: "C:\\data\\表 1.bin",
    mediaType: "application/octet-stream",
  };
  const events = await Array.fromAsync(client.stream([raw, raw, { text: send("表 1-2.bin") }]));
  const { id, contextId } = events[0].task;
  const task = await client.get(id);
  expect(task.history[0].parts.map(({ filename }) => filename)).toEqual([
    "表 1.bin",
    "表 1-2.bin",
    undefined,
  ]);
  const artifact = task.artifacts[1];
  const streamed = events.flatMap(
    ({ task, artifactUpdate }) => task?.artifacts ?? artifactUpdate?.artifact ?? [],
  );
  expect(streamed.filter(({ name }) => name !== "answer")).toEqual([artifact]);
  const [{ url, filename }] = artifact.parts;
  expect(filename).toBe("表 1-2.bin");
  expect(Buffer.from(await (await fetchAs(app.alice, url)).bytes())).toEqual(BYTES);
  expect((await fetchAs(app.bob, url)).status).toBe(404);

  const address = `${app.url}/sessions/${contextId}/files/large%20one.txt`;
  await fetchAs(app.alice, address, { method: "PUT", body: "Put first" });
  expect(answerOf(await client.send([{ url: address }], { contextId }))).toContain("1\tPut first");
  expect((await failureOf(client.send([{ url: address }]))).message).toContain("fetches no `url`");
  expect(stateOf(await client.send([{ ...raw, filename: ".env" }]))).toBe("REJECTED");
});

test("no file's bytes are dropped or changed: not in an answer, nor in text that is not UTF-8", async () => {
  const client = await connect();
  const raw = Buffer.from("Größe", "latin1").toBase64();
  const { history } = await client.send([{ raw, mediaType: "text/csv" }]);
  const stored = await fetch(history[0].parts[0].url, { headers: { authorization: `Bearer ${app.alice}` } });
  expect((await stored.bytes()).toBase64()).toBe(raw);

  const { id: taskId } = await client.send(WRITE);
  const refusal = await failureOf(client.send([{ text: "yes" }, { raw, filename: "a.csv" }], { taskId }));
  expect(refusal.message).toContain("cannot hold a file");
  expect(stateOf(await client.send("no", { taskId }))).toBe("COMPLETED");
});
