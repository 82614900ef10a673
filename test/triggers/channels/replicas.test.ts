// Slack across replicas, restarts and reloads, and as the place where triggers report.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { join } from "node:path";
import { runAb, spawnAb, until, writeFiles } from "../../support/ab.ts";
import { FOREVER, MODELS } from "../../support/mocks/mock-model.ts";
import { BOT } from "../../support/mocks/mock-slack.ts";
import { startPostgres } from "../../support/postgres.ts";
import { describeWith } from "../../support/programs.ts";
import { detailsOf, hasButtons, order, workplace } from "./support.ts";

const WRITE = ["write", { path: "report.txt", content: "Sales are up." }];

describeWith("initdb", "on PostgreSQL", () => {
  test("an event runs once on two replicas, and a button works on either", async () => {
    const postgres = await startPostgres();
    await using _stopped = { [Symbol.asyncDispose]: () => postgres.remove() };
    await using app = workplace("socket", { args: ["--store", await postgres.createDatabase()] });
    const [one, two] = [await app.start(), await app.start()];

    const threads = Array.from({ length: 10 }, () => app.thread());
    const events = threads.map((thread, at) => thread.write(at % 2 ? "UALICE" : "UBOB", `<@${BOT}> Hello`));
    await Promise.all(events.flatMap((event) => [one, two].map(({ inlet }) => app.slack.send(event, inlet))));
    for (const thread of threads) await thread.shows("You said: Hello");

    for (const isKilled of [false, true]) {
      const thread = app.thread();
      await app.slack.send(thread.write("UALICE", `<@${BOT}> ${order(WRITE)}`), one.inlet);
      const card = await thread.card();
      if (isKilled) await one.stop("SIGKILL");
      await app.slack.press("UALICE", card, "Allow", { to: two.inlet });
      await thread.shows("Result:");
      threads.push(thread);
    }
    await two.stop();
    expect(app.model.requests).toHaveLength(14);
    expect(threads.map((thread) => thread.posted().length)).toEqual([...Array(10).fill(1), 2, 2]);
  });
});

test.each(["SIGTERM", "SIGKILL"])(
  "after %s, a button still works and an event is still known",
  async (signal) => {
    await using app = workplace("webhook");
    const first = await app.start();
    const thread = app.thread();
    const event = await thread.say("UALICE", order(WRITE));
    const card = await thread.card();
    await first.stop(signal);

    const second = await app.start();
    await app.slack.send(event);
    await app.slack.press("UALICE", card, "Allow");
    await thread.shows("Result:");
    await second.stop();
    expect(thread.posted().map(({ text }) => text)).toEqual([
      "Accepted.",
      expect.stringContaining("report.txt"),
    ]);
    expect(app.model.requests).toHaveLength(2);
  },
);

test("after a crash, each acknowledged message gets its answer or a word, once and unasked", async () => {
  await using app = workplace("webhook");
  const { slack } = app;
  const first = await app.start();
  const stall = async (method, cause) => {
    slack.stalled.set(method, false);
    await cause();
    await until(() => slack.stalled.get(method));
  };
  const [running, unposted, uncarded, unread, deleted] = Array.from({ length: 5 }, () => app.thread());
  const direct = app.thread("DALICE");
  app.steps.push({ text: "Half an answer", hold: FOREVER });
  await running.say("UALICE", "One");
  await running.shows("Half");
  await stall("chat.postMessage", () => unposted.say("UALICE", "Two"));
  await stall("chat.postMessage", () => uncarded.say("UALICE", order(WRITE)));
  // Its first words are posted before the turn has ended.
  await until(async () => (await runAb(["audit", "--json"], { env: app.env })).stdout.includes("turn.end"));
  unread.write("UBOB", "What do you think?");
  await stall("users.info", () => unread.say("UALICE", "Three", [{ name: "a.csv", content: "q1,7" }]));
  const repeated = await direct.say("UALICE", "Four");
  await deleted.say("UALICE", "Never mind");
  slack.messages.pop();
  await first.stop("SIGKILL");

  slack.stalled.clear();
  const second = await app.start();
  await slack.send(repeated);
  await slack.press("UALICE", await uncarded.card(), "Allow");
  await Promise.all([running.shows("stopped"), unposted.shows("Two"), uncarded.shows("Result:")]);
  await Promise.all([unread.shows("You said"), direct.shows("Four")]);
  await second.stop();
  const texts = (thread) => thread.posted().map(({ text }) => text);
  expect([running, unposted, uncarded, unread, direct, deleted].map(texts)).toEqual([
    [expect.stringContaining("Half"), "The server stopped before this was finished. Write again to go on."],
    ["You said: Two"],
    ["Accepted.", expect.stringContaining("report.txt")],
    [expect.stringContaining("You said")],
    ["You said: Four"],
    [],
  ]);
  expect(app.model.requests).toHaveLength(6);
  expect(app.model.requests.filter(({ body }) => /Three.*q1,7/.test(JSON.stringify(body)))).toHaveLength(1);
  expect(second.stderr()).not.toContain("channel:team");
});

test("what Slack took just before a crash or a lost reply is not posted again", async () => {
  const hook = `---\nverify: token\nsecret: \${SLACK_SECRET}\ndeliver: team:CREPORTS\n---\nReport`;
  const files = {
    "webhooks/hook.md": hook,
    "policies/approval.json": { allow: ["send_file", "write(a.txt)"] },
  };
  await using app = workplace("webhook", { files });
  const { slack } = app;
  const first = await app.start();
  const after = async (method, cause, reply = () => new Promise(() => {})) => {
    slack.mishaps.set(method, reply);
    await cause();
    await until(() => slack.mishaps.size === 0);
  };
  const [lost, answered, asked, sent] = Array.from({ length: 4 }, () => app.thread());
  const [direct, reports] = [app.thread("DALICE"), app.thread("CREPORTS")];
  const badGateway = () => new Response("Bad Gateway", { status: 502 });
  const send = order(["write", { path: "a.txt", content: "A" }], ["send_file", { path: "a.txt" }]);
  const delivery = { method: "POST", headers: { authorization: `Bearer ${app.env.SLACK_SECRET}` } };
  await after("chat.postMessage", () => lost.say("UALICE", "Zero"), badGateway);
  await after("chat.postMessage", () => answered.say("UALICE", "One"));
  await after("chat.postMessage", () => direct.say("UALICE", "Two"));
  await after("chat.postMessage", () => asked.say("UALICE", order(WRITE)));
  await after("files.completeUploadExternal", () => sent.say("UALICE", send));
  await after("chat.postMessage", () => fetch(`${first.url}/webhooks/hook`, delivery));
  const audit = async () => (await runAb(["audit", "--json"], { env: app.env })).stdout;
  await until(async () => (await audit()).match(/turn\.end/g).length === 5);
  await lost.shows("You said: Zero");
  await first.stop("SIGKILL");

  const second = await app.start();
  await slack.press("UALICE", await asked.card(), "Allow");
  await Promise.all([asked.shows("Result:"), sent.shows("Result:")]);
  await Promise.all([answered.shows("One"), direct.shows("Two")]);
  await until(() => second.stderr().includes("has ended"));
  await second.stop();
  const texts = (thread) => thread.posted().map(({ file, text }) => file?.name ?? text);
  expect([lost, answered, direct, asked, sent, reports].map(texts)).toEqual([
    ["You said: Zero"],
    ["You said: One"],
    ["You said: Two"],
    ["Accepted.", expect.stringContaining("report.txt")],
    ["a.txt", expect.stringContaining("Result:")],
    ["You said: Report"],
  ]);
});

test("a steer, an answer or a stop that was taken just before a crash is not given to the model again", async () => {
  await using app = workplace("webhook");
  const first = await app.start();
  const [steered, asked, stopped] = [app.thread(), app.thread(), app.thread()];
  app.steps.push({ text: "Thinking", hold: FOREVER });
  await stopped.say("UALICE", "Begin");
  await until(() => app.steps.length === 0);
  const hold = Promise.withResolvers();
  app.steps.push({ text: "First words, last words", hold: hold.promise, holdAfter: 2 });
  await steered.say("UALICE", "Begin");
  await steered.shows("First words");
  await asked.say("UALICE", order(["ask", { question: "Which size?" }]));
  await asked.card();

  // No entry of the inbox can be closed, so the store is left as a crash at that moment would leave it.
  using store = new Database(join(app.env.HOME, ".ab/store.db"));
  store.run(`PRAGMA busy_timeout = 30000; CREATE TRIGGER crash BEFORE INSERT ON ab_values
    WHEN NEW.kind = 'channel:team' BEGIN SELECT RAISE(ABORT, 'crashed'); END`);
  const { event } = await steered.say("UALICE", "Shorter");
  await until(() => app.slack.reactions.includes(event.ts));
  hold.resolve();
  await asked.say("UALICE", "Large");
  await stopped.say("UALICE", "stop");
  await stopped.shows("Stopped.");
  await Promise.all([steered.shows("You said: Shorter"), asked.shows("Result: Large")]);
  await until(
    async () => (await runAb(["audit", "--json"], { env: app.env })).stdout.match(/turn\.end/g)?.length === 3,
  );
  await first.stop("SIGKILL");
  store.run("DROP TRIGGER crash");
  const open = () => store.query("SELECT 1 FROM ab_values WHERE kind = 'inbox:team'").all().length;
  expect([open(), app.model.requests.length]).toEqual([6, 5]);

  await app.start();
  await until(() => open() === 0);
  expect(app.model.requests).toHaveLength(5);
});

test("an answer that Slack has refused is posted later", async () => {
  await using app = workplace("webhook");
  const first = await app.start();
  const thread = app.thread();
  app.slack.scopes.delete("chat:write");
  await thread.say("UALICE", "One");
  await until(() => first.stderr().includes("missing_scope"));
  await first.stop();
  app.slack.scopes.add("chat:write");
  await app.start();
  await thread.shows("You said: One");
  expect(app.model.requests).toHaveLength(1);
});

test("a crash does not bring back what an erased user said", async () => {
  await using app = workplace("webhook");
  app.steps.push({ text: "Half an answer", hold: FOREVER });
  const first = await app.start();
  const [thread, other] = [app.thread(), app.thread()];
  await thread.say("UALICE", "Private matter");
  await thread.shows("Half");
  await first.stop("SIGKILL");
  expect((await runAb(["user", "delete", "slack:TTEAM:UALICE"], { env: app.env })).code).toBe(0);

  const second = await app.start();
  await other.say("UBOB", "Hello");
  await other.shows("You said");
  await second.stop();
  expect([thread.posted().length, app.model.requests.length]).toEqual([1, 2]);
});

test("the socket comes back when Slack renews or drops it, and follows a reload", async () => {
  await using app = workplace("socket");
  const { sockets } = app.slack;
  const server = await app.start();
  const thread = app.thread();
  let socket = server.inlet;
  const changes = [
    () => socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" })),
    () => socket.terminate(),
    () => {
      writeFiles(app.bundle, { "AGENTS.md": "Be brief." });
      server.child.kill("SIGHUP");
    },
  ];
  for (const [at, change] of changes.entries()) {
    const known = new Set(sockets);
    change();
    socket = await until(() => [...sockets].find((each) => !known.has(each)));
    await thread.say("UALICE", `Number ${at}`);
    await thread.shows(`You said: Number ${at}`);
  }
  expect(app.model.requests.at(-1).system).toContain("Be brief.");
  await until(() => sockets.size === 1);
  await app.slack.stop();
  await until(() => server.stderr().includes("channel:team"));
  expect(await server.stop()).toBe(0);
});

test("a scheduled run's approval, answer, file and failure reach the channel that it names", async () => {
  const prompt = order(WRITE, ["send_file", { path: "report.txt" }]);
  const schedule = `---\ncron: "* * * * * *"\ntimezone: UTC\ndeliver: team:CREPORTS\napprovers: [UBOB]\n---\n${prompt}`;
  await using app = workplace("socket", { files: { "schedules/nightly.md": schedule } });
  const server = await app.start();
  const reports = app.thread("CREPORTS");
  const card = await reports.card();
  expect(detailsOf(card)).toContain("+ Sales are up.");
  await app.slack.press("UALICE", card, "Allow");
  expect(await app.whisperTo("UALICE")).toContain("approvers");
  expect(reports.posted().filter(hasButtons)).toHaveLength(1);

  app.steps.push({ calls: [{ tool: "send_file", args: { path: "report.txt" } }] }, "Done, <!channel>", {
    status: 400,
    error: "no credit",
  });
  await app.slack.press("UBOB", card, "Allow");
  await reports.shows("no credit");
  await server.stop();
  expect(
    reports
      .posted()
      .slice(0, 4)
      .map(({ file, text }) => file?.content ?? text),
  ).toEqual([
    "Accepted.",
    "Done, <!\u2060channel>",
    "Sales are up.",
    expect.stringMatching(/"nightly" gave no answer/),
  ]);
  expect((await runAb(["audit", "--json"], { env: app.env })).stdout).toContain("slack:TTEAM:UBOB");
});

test("ab trigger delivers to a channel through a passing failure, without listening to it", async () => {
  const schedule = '---\ncron: "0 0 1 1 *"\ntimezone: UTC\ndeliver: team:CREPORTS\n---\nReport';
  await using app = workplace("socket", { files: { "schedules/yearly.md": schedule } });
  app.slack.failing.add("chat.postMessage");
  const args = ["trigger", "yearly", "--bundle", app.bundle, "--model", MODELS.anthropic];
  expect(await runAb(args, { env: app.env })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/cannot post to Slack: .*; trying again/),
  });
  expect(app.slack.messages.map(({ text }) => text)).toEqual(["You said: Report"]);
});

test("Ctrl-C ends ab trigger while Slack does not answer, and the next run is not held up", async () => {
  const schedule = '---\ncron: "0 0 1 1 *"\ntimezone: UTC\ndeliver: team:CREPORTS\n---\nReport';
  await using app = workplace("socket", { files: { "schedules/yearly.md": schedule } });
  const args = ["trigger", "yearly", "--bundle", app.bundle, "--model", MODELS.anthropic];
  app.slack.stalled.set("chat.postMessage", false);
  const child = spawnAb(args, { env: app.env });
  await until(() => app.slack.stalled.get("chat.postMessage"));
  child.kill("SIGINT");
  expect(await child.exited).toBe(1);
  expect(await child.stdout.text()).toBe("You said: Report\n");
  app.slack.stalled.clear();
  expect((await runAb(args, { env: app.env })).code).toBe(0);
});

test("ab trigger does not run without the channel's token, and says what to do about a wrong one", async () => {
  const schedule = '---\ncron: "0 0 1 1 *"\ntimezone: UTC\ndeliver: team:CREPORTS\n---\nReport';
  await using app = workplace("socket", { files: { "schedules/yearly.md": schedule } });
  const args = ["trigger", "yearly", "--bundle", app.bundle, "--model", MODELS.anthropic];
  const withToken = (SLACK_BOT_TOKEN) => runAb(args, { env: { ...app.env, SLACK_BOT_TOKEN } });
  expect(await withToken(undefined)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("was not run"),
  });
  expect(app.model.requests).toEqual([]);
  expect((await withToken("xapp-made-up")).stderr).toContain("invalid_auth. Check the tokens");
});
