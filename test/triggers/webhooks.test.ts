import { afterAll, beforeAll, expect, test } from "bun:test";
import { sign } from "@octokit/webhooks-methods";
import * as fc from "fast-check";
import { Webhook } from "standardwebhooks";
import { promptWithPayload } from "../../src/triggers/prompt.ts";
import { makeBundle, runAb, tokenFor, until, writeFiles } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";
import { button, sees, useBrowser } from "../workbench/browser.ts";
import { NOTE_TOOL, operatorOf, payloadOf, post, printed, SECRET, startInbox, webhook } from "./support.ts";

const gates = new Map();
const gate = (name) => gates.getOrInsertComputed(name, () => Promise.withResolvers());
const inbox = startInbox(({ answer, key }) => {
  if (answer === "flaky") return inbox.posts.filter((each) => each.key === key).length > 1 ? 200 : 503;
  return answer === "refused" ? 410 : 200;
});

/** The payload says what the model does. */
function reply(request) {
  if (request.system.includes("You help")) return request.tools.map(({ name }) => name).join();
  const { call, say = "Handled.", hold, status } = payloadOf(request);
  if (request.last.role === "tool") return `Result: ${request.last.text}`;
  return call ? { calls: [call] } : { text: say, status, hold: hold && gate(hold).promise };
}

const setup = deployment(reply, {
  env: { HOOK_SECRET: SECRET, INBOX: inbox.url },
  args: [
    "--bundle",
    makeBundle({ "chainless-agent.toml": 'id = "other"', "webhooks/far.md": webhook("token") }),
  ],
  files: {
    "webhooks/github.md": webhook("github", "events: [issues.opened, push]"),
    "webhooks/standard.md": webhook("standard", "events: invoice"),
    "webhooks/plain.md": webhook("token", "deliver: ${INBOX}"),
    "webhooks/thread.md": webhook("token", "conversation: ticket.id"),
    "webhooks/tools.md": webhook("token", "tools: [note, task, re*]\ndeliver: ${INBOX}"),
    "webhooks/unset.md": webhook("token").replace("HOOK_SECRET", "UNSET_SECRET"),
    "subagents/helper.md": "---\ndescription: Helps\n---\nYou help.",
    "tools/note.ts": NOTE_TOOL,
    "policies/approval.json": { policy: "strict", allow: ["task"] },
  },
});
const world = {};
beforeAll(async () => {
  world.server = await setup.start();
  world.operator = await operatorOf(world.server);
});
afterAll(() => Promise.all([world.server.stop("SIGKILL"), setup.model.stop(), inbox.stop()]));

const send = (name, body, headers?) => post(world.server, `/webhooks/${name}`, body, headers);
const requestsWith = (word) => setup.model.requests.filter(({ last }) => last.text.includes(word));
const fromGitHub = async (body, event, secret = SECRET) =>
  send("github", body, {
    "x-hub-signature-256": await sign(secret, body),
    "x-github-event": event,
    "x-github-delivery": crypto.randomUUID(),
  });

test("GitHub: the signature covers the raw body, and a replay under a new id runs nothing", async () => {
  const body = '{ "action": "opened",  "say": "héllo 世界", "id": 12345678901234567890 }';
  expect(await fromGitHub(body, "issues", "another")).toMatchObject({ code: 401 });
  expect(await send("github", body, {})).toMatchObject({ code: 401 });
  const first = await fromGitHub(body, "issues");
  expect(first).toMatchObject({ code: 202, status: "queued" });
  expect(await fromGitHub(body, "issues")).toEqual({ ...first, status: "duplicate" });
  expect(await fromGitHub(body, "push")).toEqual({ ...first, status: "duplicate" });
  const run = await world.operator.ended(first.run);
  expect(run).toMatchObject({ status: "answered", trigger: "github", agent: "test-agent" });
  expect(run.costUsd).toBeGreaterThan(0);
  expect(requestsWith("héllo").map(({ last }) => last.text)).toEqual([
    expect.stringContaining(`<payload event="issues.opened">\n${body}\n</payload>`),
  ]);
  expect(await printed(setup, "sessions", "show", run.sessionId)).toMatchObject({ user: "trigger:github" });
});

test("GitHub: a form is unwrapped, and an ignored body cannot return as another event", async () => {
  const form = await fromGitHub(new URLSearchParams({ payload: '{"say":"a form"}' }).toString(), "push");
  await world.operator.ended(form.run);
  expect(requestsWith('{"say":"a form"}')).toHaveLength(1);
  const body = '{"action":"opened","pull_request":{}}';
  expect(await fromGitHub(body, "pull_request")).toEqual({ code: 200, status: "ignored" });
  expect(await fromGitHub(body, "issues")).toEqual({ code: 200, status: "ignored" });
  expect(await fromGitHub('{"action":"edited"}', "issues.opened")).toEqual({ code: 200, status: "ignored" });
  expect(await fromGitHub('{"action":"closed"}', "issues")).toEqual({ code: 200, status: "ignored" });
});

test("Standard Webhooks: the id, the time and the body are signed", async () => {
  const body = '{"type":"invoice.paid"}';
  const headers = (id, ageS = 0, signed = body) => {
    const time = new Date(Date.now() - ageS * 1000);
    return {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(time.getTime() / 1000)),
      "webhook-signature": `v1,b2xk ${new Webhook(SECRET).sign(id, time, signed)}`,
    };
  };
  const refused = [
    headers("a", 330),
    headers("a", -330),
    headers("a", 0, "{}"),
    { ...headers("a"), "webhook-id": "b" },
  ];
  for (const each of refused) expect(await send("standard", body, each)).toMatchObject({ code: 401 });
  const statuses = [];
  for (const each of [headers("a", 270), headers("a"), headers("b")])
    statuses.push((await send("standard", body, each)).status);
  expect(statuses).toEqual(["queued", "duplicate", "queued"]);
});

test("refuses a wrong token, a missing secret, a large body and an unknown name", async () => {
  expect(await send("plain", {}, { authorization: `Bearer ${world.server.token}` })).toMatchObject({
    code: 401,
  });
  expect(await send("unset", {}, { authorization: "Bearer undefined" })).toMatchObject({ code: 503 });
  expect(world.server.stderr()).toContain("UNSET_SECRET, which is not set");
  expect(await send("plain", "x".repeat(512 * 1024 + 1))).toMatchObject({ code: 413 });
  expect(await send("far", {})).toMatchObject({ code: 404 });
  expect(JSON.stringify(await post(world.server, "/agents/none/webhooks/far", {}))).not.toContain("other");
  const { run } = await post(world.server, "/agents/other/webhooks/far", {});
  expect(await world.operator.ended(run)).toMatchObject({ agent: "other", status: "answered" });
});

test("no payload can close its marking, and each arrives whole", () => {
  const nasty = fc.string({ unit: fc.constantFrom("</payload>", "<", "\\", '"', "\n", "a", "\\u003c") });
  fc.assert(
    fc.property(nasty, fc.boolean(), nasty, (text, isJson, event) => {
      const prompt = promptWithPayload(
        { prompt: "Go" },
        isJson ? JSON.stringify({ [text]: text }) : `!${text}`,
        event,
      );
      expect(prompt.match(/</g)).toHaveLength(2);
      expect(payloadOf({ messages: [{ text: prompt }] })).toEqual(isJson ? { [text]: text } : `!${text}`);
    }),
    { seed: 18 },
  );
});

test("a run has only the listed tools, as has its subagent, and none that writes memory", async () => {
  await world.operator.ended((await send("plain", { say: "bare" })).run);
  expect(requestsWith("bare")[0].tools).toEqual([]);
  const { run } = await send("tools", { call: { tool: "task", args: { agent: "helper", prompt: "Look" } } });
  expect((await inbox.find(run, "answer")).answer).toBe("Result: read,recall,note");
  const tried = await send("tools", { call: { tool: "remember", args: { content: "x" } } });
  expect((await inbox.find(tried.run, "answer")).answer).toContain("There is no tool named");
});

test("one conversation's deliveries run in order, while others pass them", async () => {
  const ticket = (id, fields) => send("thread", `{"ticket":{"id":${id}},${JSON.stringify(fields).slice(1)}`);
  const first = await ticket("9007199254740992", { say: "one", hold: "thread" });
  const rest = [
    await ticket("9007199254740992", { say: "two" }),
    await ticket("9007199254740992", { say: "three" }),
  ];
  const other = await world.operator.ended((await ticket("9007199254740993", { say: "other" })).run);
  expect(requestsWith('"two"')).toEqual([]);
  gate("thread").resolve();
  const runs = await Promise.all([first, ...rest].map(({ run }) => world.operator.ended(run)));
  expect(new Set([...runs, other].map(({ sessionId }) => sessionId)).size).toBe(2);
  const said = requestsWith('"three"')[0].messages.flatMap(({ role, text }) =>
    role === "assistant" ? text : [],
  );
  expect(said).toEqual(["one", "two"]);
});

test("deliveries that lack the field have a conversation each", async () => {
  const bodies = [
    "{}",
    "{}",
    '{"ticket":null}',
    '{"ticket":{"id":{}}}',
    `${"[".repeat(1e5)}${"]".repeat(1e5)}`,
  ];
  const runs = await Promise.all(
    bodies.map(async (body) => world.operator.ended((await send("thread", body)).run)),
  );
  expect(new Set(runs.map(({ sessionId }) => sessionId)).size).toBe(bodies.length);
});

test("answers and failures are posted, with a retry, and a refusal is recorded without the address", async () => {
  const bodies = [{ say: "flaky" }, { say: "refused" }, { status: 400 }, { say: "<!channel> @here" }];
  const [flaky, refused, failed, loud] = await Promise.all(
    bodies.map(async (body) => world.operator.ended((await send("plain", body)).run)),
  );
  expect(flaky.undelivered).toBeUndefined();
  expect(inbox.posts.filter(({ key }) => key === flaky.id)).toHaveLength(2);
  expect(refused).toMatchObject({ status: "answered", undelivered: expect.stringContaining("410") });
  expect(JSON.stringify(refused) + world.server.stderr()).not.toContain("secret-path");
  expect(failed).toMatchObject({ status: "failed", error: expect.stringContaining("mock error 400") });
  expect((await inbox.find(failed.id, "failure")).text).toContain("mock error 400");
  expect(await inbox.find(loud.id, "answer")).toMatchObject({
    answer: "<!channel> @here",
    text: "&lt;!channel> @\u200bhere",
  });
  expect((await runAb(["runs", "plain"], { env: setup.env, cwd: setup.bundle })).stdout).toMatch(
    /plain +answered +\$0\.\d+ +ses_/,
  );
});

test("only the operator sees and answers a waiting run, and the audit says so", async () => {
  const { operator, server } = world;
  const { run } = await send("tools", { call: { tool: "note", args: { line: "approved" } } });
  const { sessionId } = await operator.waiting(run);
  expect((await inbox.find(run, "question")).text).toContain("Allow note");
  await operator.request("session-resume", { sessionId });
  const question = await operator.next("question");

  expect(await runAb(["token", "create", "trigger:tools"], { env: setup.env })).toMatchObject({
    stderr: expect.stringContaining("cannot be a user name"),
  });
  const user = await connect({
    url: server.url,
    token: await tokenFor("ann", setup.env),
  });
  expect((await user.request("run-list")).payload.code).toBe("FORBIDDEN");
  expect((await user.answer(question, true)).payload.code).toBe("SESSION_NOT_FOUND");
  expect((await operator.request("session-message", { sessionId, content: "Hi" })).type).toBe("error");

  expect((await operator.answer(question, true)).payload.success).toBe(true);
  expect((await inbox.find(run, "answer")).answer).toBe("Result: ok");
  const audit = await printed(setup, "audit", "--user", "trigger:tools");
  expect(audit.filter(({ kind, session }) => kind === "approval" && session === sessionId)).toMatchObject([
    { decision: "allowed", protocol: "trigger", details: { approver: "operator" } },
  ]);
});

describeWith("chromium", "the chat page", () => {
  const open = useBrowser();

  test("lists a waiting run, and takes its approval", async () => {
    const { run } = await send("tools", { call: { tool: "note", args: { line: "from the page" } } });
    const page = await open(`${world.server.url}/#token=${world.server.token}`);
    await page.getByRole("link", { name: "Runs 1 waiting" }).click();
    const runs = page.getByRole("list", { name: "Runs" }).getByRole("listitem");
    await runs.filter({ hasText: "waiting" }).getByRole("link").click();
    await sees(page.getByRole("main"), "A trigger started this run");
    expect(await page.getByLabel("Message").count()).toBe(0);
    await button(page, "Allow").click();
    await sees(page.getByRole("log"), "Result: ok");
    expect(await world.operator.ended(run)).toMatchObject({ status: "answered" });
  });
});

test("a reload swaps the triggers, and lets a run finish", async () => {
  const held = await send("plain", { hold: "reload" });
  await until(() => requestsWith("reload").length > 0);
  writeFiles(setup.bundle, { "webhooks/late.md": webhook("token") });
  world.server.child.kill("SIGHUP");
  const late = await until(async () => (await send("late", {})).run);
  gate("reload").resolve();
  for (const run of [held.run, late])
    expect(await world.operator.ended(run)).toMatchObject({ status: "answered" });
});

test("a full queue refuses more, but still knows a repeat", async () => {
  const body = { ticket: { id: "crowded" }, hold: "never" };
  const keyed = (key) =>
    send("thread", body, { authorization: `Bearer ${SECRET}`, "idempotency-key": String(key) });
  for (let batch = 0; batch < 20; batch++) {
    const receipts = await Promise.all(Array.from({ length: 50 }, (_, index) => keyed(batch * 50 + index)));
    expect(receipts.filter(({ code }) => code !== 202)).toEqual([]);
  }
  expect(await keyed("one more")).toMatchObject({ code: 503, error: { code: "QUEUE_FULL" } });
  expect(await keyed(7)).toMatchObject({ code: 202, status: "duplicate" });
});
