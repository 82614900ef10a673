import { afterAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { failureOf, makeBundle, runAb, scratch, spawnAb, tokenFor, until } from "../../support/ab.ts";
import { FOREVER, MODELS, startMockModel } from "../../support/mocks/mock-model.ts";
import { describeWith, PROGRAMS_BIN } from "../../support/programs.ts";
import { connect, deployment } from "../../support/socket.ts";
import { markedSleep } from "../../support/workspace.ts";
import { BYTES, call, FILES, hanging, PNG, reply, send, WRITE } from "../front-ends-support.ts";

const model = startMockModel(reply);
const bundle = makeBundle({
  ...FILES,
  "commands/stamp.md": "Stamped !`echo $0 | tee stamp`",
  "subagents/helper.md": "---\ndescription: Helps.\n---\nHelp.\n",
});
afterAll(() => model.stop());

/** An editor with the official client. `choose` picks the kind of a permission option. */
async function startEditor({ HOME = scratch(), choose = () => "allow_once", elicit, args = [] } = {}) {
  const command = ["agent", "--acp", "--bundle", bundle, "--model", MODELS.anthropic, ...args];
  const child = spawnAb(command, { env: { ...model.env, HOME }, stdin: "pipe" });
  const [protocol, copy] = child.stdout.tee();
  const updates = [];
  const asked = [];
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("elicitation/create", ({ params }) => elicit(params))
    .onRequest("session/request_permission", async ({ params }) => {
      asked.push(params);
      const kind = await choose();
      return {
        outcome: {
          outcome: "selected",
          optionId: params.options.find((option) => option.kind === kind).optionId,
        },
      };
    })
    .connect(ndJsonStream(new WritableStream({ write: (line) => void child.stdin.write(line) }), protocol));
  const clientCapabilities = elicit ? { elicitation: { form: {} } } : {};
  const hello = await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities });
  const all = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    ...{ agent, child, hello, updates, asked, all },
    said: () =>
      all("agent_message_chunk")
        .map(({ content }) => content.text)
        .join(""),
    async open(cwd = scratch(), mcpServers = []) {
      return (await agent.request("session/new", { cwd, mcpServers })).sessionId;
    },
    async prompt(sessionId, text) {
      const prompt = typeof text === "string" ? [{ type: "text", text }] : text;
      return (await agent.request("session/prompt", { sessionId, prompt })).stopReason;
    },
    /** Every test also shows that closing the input ends `ab`, and that it has printed only protocol. */
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      const lines = (await new Response(copy).text()).trimEnd().split("\n");
      for (const line of lines) expect(JSON.parse(line).jsonrpc).toBe("2.0");
      expect(await child.exited).toBe(0);
    },
  };
}

test("answers a prompt with files, links and images", async () => {
  await using editor = await startEditor();
  expect(editor.hello).toMatchObject({
    agentInfo: { title: "Tester" },
    agentCapabilities: { loadSession: true },
  });
  const stop = await editor.prompt(await editor.open(), [
    { type: "text", text: "Look" },
    { type: "resource", resource: { uri: "file:///a.ts", text: "const a = 1" } },
    { type: "resource_link", uri: "file:///b.ts", name: "b.ts" },
    { type: "image", mimeType: "image/png", data: PNG },
  ]);
  expect(stop).toBe("end_turn");
  expect(editor.said()).toMatch(/^You said: Look.*const a = 1.*file:\/\/\/b\.ts/s);
  expect(model.requests.at(-1).last.images).toBe(1);
});

test("commands and skills are slash commands, and an inline command is asked about", async () => {
  await using editor = await startEditor();
  const cwd = scratch();
  const sessionId = await editor.open(cwd);
  expect((await until(() => editor.all("available_commands_update")[0])).availableCommands).toMatchObject([
    { name: "stamp" },
    { name: "review" },
  ]);
  await editor.prompt(sessionId, "/review a.ts");
  expect(editor.said()).toContain("Review a.ts closely.");
  await editor.prompt(sessionId, "/stamp now");
  expect(JSON.stringify(editor.asked)).toContain("echo now | tee stamp");
  expect(editor.said()).toContain("Stamped now");
  expect(readFileSync(join(cwd, "stamp"), "utf8")).toBe("now\n");
});

test("each session works in its own cwd, and an edit shows its diff", async () => {
  await using editor = await startEditor();
  const folders = [scratch({ "a.txt": "one\n" }), scratch({ "a.txt": "one\n" })];
  await editor.open(folders[0]);
  await editor.prompt(await editor.open(folders[1]), call("edit", { path: "a.txt", old: "one", new: "two" }));
  expect(folders.map((folder) => readFileSync(join(folder, "a.txt"), "utf8"))).toEqual(["one\n", "two\n"]);
  const path = join(folders[1], "a.txt");
  expect(editor.all("tool_call")).toMatchObject([{ kind: "edit", status: "pending", locations: [{ path }] }]);
  const [running, done] = editor.all("tool_call_update");
  expect(running).toMatchObject({
    status: "in_progress",
    content: [{ type: "diff", path, oldText: "one\n", newText: "two\n" }],
  });
  expect([done.status, done.content]).toEqual(["completed", undefined]);
});

test.each([
  ["allow_once", 2, "completed"],
  ["allow_always", 1, "completed"],
  ["reject_once", 2, "failed"],
])("asks for permission: %s", async (kind, times, status) => {
  await using editor = await startEditor({ choose: () => kind });
  const cwd = scratch();
  const sessionId = await editor.open(cwd);
  await editor.prompt(sessionId, WRITE);
  await editor.prompt(sessionId, WRITE);
  expect(editor.asked).toHaveLength(times);
  expect(editor.asked[0].toolCall).toMatchObject({
    toolCallId: editor.all("tool_call")[0].toolCallId,
    content: [{ type: "diff", oldText: null, newText: "hello" }],
  });
  expect(editor.all("tool_call_update").at(-1).status).toBe(status);
  expect(existsSync(join(cwd, "note.txt"))).toBe(status === "completed");
});

test.each([
  [() => ({ action: "accept", content: { answer: "Blue" } }), "Result: Blue"],
  [undefined, "Result: Nobody answered"],
])("asks for text if the editor shows forms", async (elicit, expected) => {
  await using editor = await startEditor({ elicit });
  await editor.prompt(await editor.open(), call("ask", { question: "Colour?" }));
  expect(editor.said()).toContain(expected);
});

test("a subagent's permission request says who asks, and is settled", async () => {
  await using editor = await startEditor();
  await editor.prompt(
    await editor.open(),
    call("task", { agent: "helper", prompt: call("recall", { query: "ship" }) }),
  );
  const { toolCallId, content } = editor.asked.at(-1).toolCall;
  expect(content[0].content.text).toStartWith("[helper] Allow recall");
  const updates = editor.all("tool_call_update");
  expect(updates).toContainEqual({ sessionUpdate: "tool_call_update", toolCallId, status: "completed" });
});

test("cancels a reply, and a turn that waits for permission", async () => {
  await using editor = await startEditor({ choose: () => FOREVER });
  const sessionId = await editor.open();
  const { prompt, request } = hanging(model);
  for (const [text, hasBegun] of [
    [prompt, request],
    [WRITE, () => editor.asked[0]],
  ]) {
    const stop = editor.prompt(sessionId, text);
    await until(hasBegun);
    expect((await failureOf(editor.prompt(sessionId, "Meanwhile"))).message).toContain("middle of a turn");
    await editor.agent.notify("session/cancel", { sessionId });
    expect(await stop).toBe("cancelled");
  }
  expect(editor.all("tool_call_update").at(-1).status).toBe("failed");
  expect(await editor.prompt(sessionId, "Again")).toBe("end_turn");
});

test("says why a turn has stopped short", async () => {
  await using editor = await startEditor({ args: ["--max-turns", "1"] });
  expect((await failureOf(editor.prompt(await editor.open(), "fail"))).message).toContain(
    "the provider is unwell",
  );
  expect(await editor.prompt(await editor.open(), "ramble")).toBe("max_tokens");
  expect(await editor.prompt(await editor.open(), call("glob", { pattern: "*" }))).toBe("max_turn_requests");
});

test("a refused or empty reply does not end a turn as an answer", async () => {
  await using editor = await startEditor();
  expect(await editor.prompt(await editor.open(), "refuse")).toBe("refusal");
  expect((await failureOf(editor.prompt(await editor.open(), "be silent"))).message).toContain("empty");
});

test("loads a session in another process, with what was said and done", async () => {
  const [HOME, cwd] = [scratch(), scratch({ "a.txt": "apples" })];
  const prompt = call("read", { path: "a.txt" });
  let sessionId: string;
  {
    await using first = await startEditor({ HOME });
    sessionId = await first.open(cwd);
    await first.prompt(sessionId, prompt);
  }
  await using editor = await startEditor({ HOME });
  expect(await failureOf(editor.prompt(sessionId, "Hi"))).toMatchObject({ code: -32002 });
  await editor.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  expect(editor.updates.slice(0, 5)).toMatchObject([
    { sessionUpdate: "user_message_chunk", content: { text: prompt } },
    { sessionUpdate: "agent_message_chunk", content: { text: "Let me see." } },
    { sessionUpdate: "tool_call", title: "read a.txt" },
    { sessionUpdate: "tool_call_update", status: "completed" },
    { sessionUpdate: "agent_message_chunk", content: { text: expect.stringContaining("apples") } },
  ]);
  await editor.prompt(sessionId, "Hi");
  expect(editor.said()).toEndWith("You said: Hi (5 messages)");
});

test("cannot load the session of a server's user", async () => {
  const { env, start, model } = deployment("Hi");
  const server = await start();
  const token = await tokenFor("alice", env);
  const sessionId = await (await connect({ url: server.url, token })).create();
  await Promise.all([server.stop(), model.stop()]);
  await using editor = await startEditor({ HOME: env.HOME });
  const loading = editor.agent.request("session/load", { sessionId, cwd: scratch(), mcpServers: [] });
  expect(await failureOf(loading)).toMatchObject({ code: -32002 });
});

test("the editor's MCP servers serve its session alone", async () => {
  await using editor = await startEditor();
  const server = { name: "all", command: join(PROGRAMS_BIN, "mcp-server-everything"), args: [], env: [] };
  const cwd = scratch();
  const echo = call("mcp__all__echo", { message: "ping" });
  await editor.prompt(await editor.open(cwd, [server]), echo);
  expect(editor.said()).toEndWith("Echo: ping");
  await editor.prompt(await editor.open(cwd), echo);
  expect(editor.said()).toContain("There is no tool named");
});

test("refuses by name what it cannot do", async () => {
  await using editor = await startEditor();
  expect(await failureOf(editor.open("relative"))).toMatchObject({
    code: -32602,
    message: expect.stringContaining("cwd"),
  });
  const wide = editor.agent.request("session/new", {
    cwd: scratch(),
    mcpServers: [],
    additionalDirectories: [scratch()],
  });
  expect((await failureOf(wide)).message).toContain("additionalDirectories");
  const audio = [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }];
  expect((await failureOf(editor.prompt(await editor.open(), audio))).message).toContain("audio");
  expect(await runAb(["agent", "--acp", "-p", "Hi"])).toMatchObject({ code: 2, stdout: "" });
});

test("a message past the limit ends the connection, with the reason", async () => {
  const args = ["agent", "--acp", "--bundle", bundle, "--model", MODELS.anthropic];
  const { code, stderr } = await runAb(args, { env: model.env, input: "x".repeat(9 * 2 ** 20) });
  expect([code, stderr]).toEqual([1, expect.stringContaining("more than 8388608 bytes")]);
});

test("closing the input stops a running turn", async () => {
  const { prompt, request } = hanging(model);
  {
    await using editor = await startEditor();
    editor.prompt(await editor.open(), prompt).catch(() => {});
    await until(request);
  }
  expect(await until(() => request().signal.aborted)).toBe(true);
});

test("an embedded file stays out of the project, and a sent one comes back as a link", async () => {
  await using editor = await startEditor();
  const cwd = scratch();
  const sessionId = await editor.open(cwd);
  const resource = { uri: "file:///elsewhere/my%20data.bin", blob: BYTES.toBase64() };
  await editor.prompt(sessionId, [{ type: "resource", resource }]);
  const path = /<attachment path="(.*?my data.bin)"/.exec(editor.said())[1];
  expect(path).not.toStartWith(cwd);
  await editor.prompt(sessionId, send(path));
  const { content } = editor
    .all("agent_message_chunk")
    .find(({ content }) => content.type === "resource_link");
  expect(content).toMatchObject({ name: "my data.bin", size: BYTES.length });
  expect(readFileSync(fileURLToPath(content.uri))).toEqual(BYTES);
});

describeWith("bwrap", "background processes", () => {
  test("go on through a session's first embedded file", async () => {
    await using editor = await startEditor();
    const sessionId = await editor.open();
    const sleep = markedSleep();
    await editor.prompt(sessionId, call("bash", { command: `${sleep.command} >/dev/null 2>&1 &` }));
    await until(sleep.isRunning);
    await editor.prompt(sessionId, [
      { type: "resource", resource: { uri: "file:///a.bin", blob: btoa("zq") } },
    ]);
    const path = /<attachment path="(.*?a.bin)"/.exec(editor.said())[1];
    await editor.prompt(sessionId, call("bash", { command: `rev ${path}` }));
    expect([editor.said(), sleep.isRunning()]).toEqual([expect.stringContaining("Result: qz"), true]);
  });
});

test("an editor's approvals are in the audit log", async () => {
  const HOME = scratch();
  const editor = await startEditor({ HOME });
  await editor.prompt(await editor.open(), WRITE);
  const records = JSON.parse((await runAb(["audit", "--json"], { env: { HOME } })).stdout);
  expect(records.filter(({ kind }) => kind === "approval")).toMatchObject([
    { protocol: "acp", name: "write", decision: "allowed", decidedBy: "user" },
  ]);
});
