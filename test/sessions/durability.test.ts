import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch, until, writeFiles } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { connect, served } from "../support/socket.ts";

const write = (path) => ({ tool: "write", args: { path, content: "one" } });
const results = ({ messages }) =>
  messages.flatMap(({ role, text }) => (role === "tool" ? text : [])).join("\n");
const lastSeen = (client) => client.frames.at(-1).sequence;

test("a turn outlives its socket, and a resume gives each word once", async () => {
  const release = Promise.withResolvers();
  const text = "one two three four five";
  await using s = await served({ text, hold: release.promise, holdAfter: 2 });
  const { sessionId } = s;
  await s.client.request("session-message", { sessionId, content: "Count" });
  await s.client.next("assistant.delta");
  s.client.socket.close();
  await s.client.closed;

  const client = await connect(s.server);
  const resumed = await client.request("session-resume", { sessionId, after: lastSeen(s.client) });
  expect(resumed.payload).toMatchObject({ running: true, history: [{ role: "user", content: "Count" }] });
  release.resolve();
  expect((await client.next("assistant.final")).payload.content).toBe(text);
  expect(s.client.streamed() + client.streamed()).toBe(text);
});

test("after a gap, the resume carries the text so far and the deltas continue it", async () => {
  const release = Promise.withResolvers();
  const text = Array.from({ length: 40 }, (_, index) => `${index}${"x".repeat(10_000)}`).join(" ");
  await using s = await served({ text, hold: release.promise, holdAfter: 39, paceMs: 2 });
  s.client.send("session-message", { sessionId: s.sessionId, content: "Go" });
  await until(() => s.client.streamed().includes("38x"));

  const client = await connect(s.server);
  const { payload } = await client.request("session-resume", { sessionId: s.sessionId });
  release.resolve();
  await client.next("assistant.final");
  expect(payload.partial).toStartWith("0x");
  expect(payload.partial + client.streamed()).toBe(text);
});

test("an open question is asked again on resume, once, and a closed one never", async () => {
  await using s = await served([{ calls: [write("a"), write("b")] }, "Done."]);
  const { sessionId } = s;
  s.client.send("session-message", { sessionId, content: "Write" });
  await s.client.answer(await s.client.next("question"), true);
  const open = await s.client.next("question");
  for (const after of [0, undefined, open.sequence]) {
    const client = await connect(s.server);
    await client.request("session-resume", { sessionId, after });
    await client.request("ping");
    expect(client.all("question")).toEqual([open]);
    expect(client.all("tool.call.completed")).toHaveLength(after ? 0 : 1);
  }
});

test.each(["SIGTERM", "SIGKILL"])("an open approval survives %s, and the turn goes on", async (signal) => {
  const project = scratch();
  await using s = await served([{ calls: [write("a"), write("b")] }, "Done."], {
    args: ["--project", project],
  });
  const { sessionId } = s;
  const id = s.client.send("session-message", { sessionId, content: "Write" });
  const question = await s.client.next("question");
  await s.server.stop(signal);

  const client = await connect(await s.start());
  await client.request("session-resume", { sessionId, after: question.sequence });
  expect(await client.next("question")).toEqual(question);
  expect(existsSync(join(project, "a"))).toBe(false);
  expect((await client.answer(question, true)).payload.success).toBe(true);
  await client.answer(await client.next("question"), true);
  expect((await client.end(id)).payload.content).toBe("Done.");
  expect(["a", "b"].map((name) => readFileSync(join(project, name), "utf8"))).toEqual(["one", "one"]);
});

test("an open approval is judged again under the bundle that the restart finds", async () => {
  await using s = await served([{ calls: [write("a")] }, results]);
  const id = s.client.send("session-message", { sessionId: s.sessionId, content: "Write" });
  await s.client.next("question");
  await s.server.stop("SIGKILL");
  writeFiles(s.bundle, { "policies/approval.json": { policy: "strict", deny: ["write"] } });

  const client = await connect(await s.start());
  client.send("session-resume", { sessionId: s.sessionId });
  expect((await client.end(id)).payload.content).toStartWith("Denied");
});

test("a no to an approval from before a restart holds under a looser policy", async () => {
  const project = scratch();
  await using s = await served([{ calls: [write("a")] }, results], { args: ["--project", project] });
  const id = s.client.send("session-message", { sessionId: s.sessionId, content: "Write" });
  const question = await s.client.next("question");
  await s.server.stop();

  const client = await connect(await s.start(["--approval", "trusted"]));
  expect((await client.answer(question, false)).payload.success).toBe(true);
  expect((await client.end(id)).payload.content).toStartWith("Denied: the user");
  expect(existsSync(join(project, "a"))).toBe(false);
});

test("after a crash in a tool, each open call gets an interrupted result and none runs again", async () => {
  const project = scratch();
  await using s = await served([{ calls: [{ tool: "stall", args: {} }, write("a")] }, results], {
    args: ["--project", project, "--approval", "trusted"],
    files: {
      "tools/stall.ts": `import { appendFileSync } from "node:fs";
        export default { description: "Stalls", input: { type: "object" },
          async run(_, { workspace }) { appendFileSync(workspace + "/runs", "x"); await Bun.sleep(1e6); } };`,
    },
  });
  s.client.send("session-message", { sessionId: s.sessionId, content: "Go" });
  await until(() => existsSync(join(project, "runs")));
  await s.server.stop("SIGKILL");

  const client = await connect(await s.start());
  const { payload } = await client.say(s.sessionId, "What happened?");
  expect(payload.content).toMatch(/interrupted. It may have run.*\n.*interrupted. It did not run/);
  expect([readFileSync(join(project, "runs"), "utf8"), existsSync(join(project, "a"))]).toEqual(["x", false]);
  expect(s.model.refusals).toEqual([]);
});

test("SIGTERM lets a running turn finish, and refuses new ones", async () => {
  const release = Promise.withResolvers();
  await using s = await served(
    { text: "Finished anyway", hold: release.promise },
    // More than a timer can count.
    { args: ["--drain-timeout", "99999999"] },
  );
  const other = await s.client.create();
  const turn = s.client.say(s.sessionId, "Go");
  await s.client.next("assistant.delta");
  const exited = s.server.stop();
  await until(async () => (await fetch(`${s.server.url}/readyz`)).status === 503);
  expect((await s.client.say(other, "Me too")).payload.code).toBe("SHUTTING_DOWN");
  release.resolve();
  expect([(await turn).payload.content, await s.client.closed, await exited]).toEqual([
    "Finished anyway",
    1001,
    0,
  ]);
});

test("a turn that outlasts the drain is interrupted cleanly", async () => {
  await using s = await served({ text: "Never ends", hold: FOREVER }, { args: ["--drain-timeout", "0"] });
  const turn = s.client.say(s.sessionId, "Go");
  await s.client.next("assistant.delta");
  expect([await s.server.stop(), (await turn).type]).toEqual([0, "session.interrupted"]);
});
