// What triggers promise across restarts, kills and replicas.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sign } from "@octokit/webhooks-methods";
import { scratch, until, writeFiles } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { deployment } from "../support/socket.ts";
import { NOTE_TOOL, operatorOf, payloadOf, post, printed, SECRET, schedule, webhook } from "./support.ts";

function deploy(reply, files, args = [], allow = ["note"]) {
  const project = scratch();
  const setup = deployment(reply, {
    env: { HOOK_SECRET: SECRET },
    args: ["--project", project, ...args],
    files: { "tools/note.ts": NOTE_TOOL, "policies/approval.json": { policy: "strict", allow }, ...files },
  });
  const file = join(project, "notes");
  return { ...setup, notes: () => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []) };
}

const noting = (request) =>
  request.last.role === "tool"
    ? `Saw: ${request.last.text}`
    : { calls: [{ tool: "note", args: payloadOf(request) }] };
const HOOK = { "webhooks/hook.md": webhook("token", "tools: [note]\nconversation: thread") };

test("a run goes on after a kill, without repeating a call that may have run", async () => {
  const setup = deploy(noting, HOOK);
  const first = await setup.start();
  const { run } = await post(first, "/webhooks/hook", { line: "once", hang: true });
  await until(() => setup.notes().length > 0);
  await first.stop("SIGKILL");
  const second = await setup.start();
  expect(await (await operatorOf(second)).ended(run)).toMatchObject({ status: "answered" });
  expect(setup.notes()).toEqual(["once"]);
  expect(setup.model.requests.at(-1).last.text).toContain("may have run");
  await second.stop("SIGKILL");
});

test("a shutdown leaves a slow run and a waiting one to the next server, where the wait times out", async () => {
  let isSlow = true;
  const reply = (request) =>
    payloadOf(request).line ? noting(request) : { text: "Done", hold: isSlow && FOREVER };
  const setup = deploy(reply, HOOK, ["--drain-timeout", "0"], []);
  const first = await setup.start();
  const [slow, asking] = [
    await post(first, "/webhooks/hook", {}),
    await post(first, "/webhooks/hook", { line: "no" }),
  ];
  await (await operatorOf(first)).waiting(asking.run);
  await until(() => setup.model.requests.length === 2);
  expect(await first.stop()).toBe(0);
  isSlow = false;
  const second = await setup.start(["--approval-timeout", "1"]);
  const operator = await operatorOf(second);
  for (const { run } of [slow, asking])
    expect(await operator.ended(run)).toMatchObject({ status: "answered" });
  expect(setup.notes()).toEqual([]);
  expect((await printed(setup, "audit")).filter(({ kind }) => kind === "approval").at(-1).decidedBy).toBe(
    "timeout",
  );
  await second.stop("SIGKILL");
});

test("downtime runs one missed tick, a new schedule none, and old runs go with their sessions", async () => {
  const store = join(scratch(), "ab.db");
  // Half a day from now, so that no real tick comes.
  const cron = `0 ${(new Date().getUTCHours() + 12) % 24} * * *`;
  const setup = deploy(
    "Done",
    { "schedules/daily.md": schedule(cron), "schedules/new.md": schedule(cron), ...HOOK },
    ["--store", store],
  );
  const first = await setup.start();
  const before = await operatorOf(first);
  const deliver = async (thread) => before.ended((await post(first, "/webhooks/hook", { thread })).run);
  const [old, shared, recent] = [await deliver("a"), await deliver("b"), await deliver("b")];
  await first.stop();
  {
    using database = new Database(store);
    database.run("UPDATE ab_schedules SET decided = decided - 9 * 86400000");
    database.run("DELETE FROM ab_schedules WHERE name = 'new'");
    database.run("UPDATE ab_runs SET created_at = created_at - 31 * 86400000 WHERE id <> ?", [recent.id]);
  }
  const second = await setup.start();
  const after = await operatorOf(second);
  await until(async () => {
    const runs = await after.runs();
    return (
      runs.some(({ trigger, endedAt }) => trigger === "daily" && endedAt) &&
      !runs.some(({ id }) => id === shared.id)
    );
  });
  expect((await after.runs()).map(({ trigger }) => trigger)).toEqual(["daily", "hook"]);
  const kept = (await printed(setup, "sessions", "list", "--store", store)).map(({ id }) => id);
  expect([kept.includes(old.sessionId), kept.includes(shared.sessionId)]).toEqual([false, true]);
  await second.stop("SIGKILL");
});

test("old runs go even if no trigger is left, and a GitHub delivery is still known after that", async () => {
  const store = join(scratch(), "ab.db");
  const files = { "webhooks/hook.md": webhook("github", "events: issues") };
  const setup = deploy("Done", files, ["--store", store]);
  const deliver = async (server, body, event = "issues") =>
    post(server, "/webhooks/hook", body, {
      "x-hub-signature-256": await sign(SECRET, body),
      "x-github-event": event,
    });
  const first = await setup.start();
  const { run } = await deliver(first, '{"n":1}');
  await deliver(first, '{"n":2}', "push");
  await (await operatorOf(first)).ended(run);
  await first.stop();

  using database = new Database(store);
  database.run("UPDATE ab_runs SET created_at = created_at - 31 * 86400000");
  database.run("UPDATE ab_values SET expires_at = expires_at - 31 * 86400000");
  rmSync(join(setup.bundle, "webhooks"), { recursive: true });
  const second = await setup.start();
  await until(() => !database.query("SELECT id FROM ab_runs UNION SELECT id FROM ab_sessions").get());
  await second.stop();

  writeFiles(setup.bundle, files);
  const third = await setup.start();
  expect(await deliver(third, '{"n":1}')).toEqual({ code: 202, status: "duplicate", run });
  expect(await deliver(third, '{"n":2}')).toEqual({ code: 200, status: "ignored" });
  await third.stop("SIGKILL");
});

describeWith("initdb", "on PostgreSQL", () => {
  test("a run outlasts a crash of the database", async () => {
    const postgres = await startPostgres();
    await using cleanUp = new AsyncDisposableStack();
    cleanUp.defer(() => postgres.remove());
    const held = Promise.withResolvers();
    const reply = (request) =>
      request.last.role === "tool" ? { text: "Done", hold: held.promise } : noting(request);
    const setup = deploy(reply, HOOK, ["--store", await postgres.createDatabase()]);
    const server = await setup.start();
    cleanUp.defer(() => server.stop("SIGKILL"));
    const { run } = await post(server, "/webhooks/hook", { line: "once" });
    await until(() => setup.model.requests.length === 2);
    await postgres.stop("SIGQUIT");
    held.resolve();
    expect(await post(server, "/webhooks/hook", { line: "refused" })).toMatchObject({ code: 503 });
    await until(() => server.stderr().includes("held up"));
    await postgres.start();
    await until(() => server.stderr().includes("has ended"));
    expect(await (await operatorOf(server)).ended(run)).toMatchObject({ status: "answered" });
    expect(setup.notes()).toEqual(["once"]);
  });

  test("with two replicas under kill -9, each of 200 ticks starts at most one run, and each of 200 deliveries exactly one", async () => {
    const postgres = await startPostgres();
    await using cleanUp = new AsyncDisposableStack();
    cleanUp.defer(() => postgres.remove());
    const url = await postgres.createDatabase();
    const query = (text) => postgres.query(text, url);
    const schedules = Array.from({ length: 40 }, (_, index) => [
      `schedules/s${index}.md`,
      schedule("* * * * * *", "tools: []"),
    ]);
    const reply = (request) => (request.tools.length > 0 ? noting(request) : "Reported");
    const setup = deploy(reply, { ...Object.fromEntries(schedules), ...HOOK }, ["--store", url]);
    const servers = await Promise.all([setup.start(), setup.start()]);
    cleanUp.defer(() => Promise.all(servers.map((server) => server.stop("SIGKILL"))));

    // As a sender does, this tries again until it is acknowledged.
    const deliver = (line) =>
      until(async () => {
        const headers = { authorization: `Bearer ${SECRET}`, "idempotency-key": String(line) };
        const tries = servers.map((server) =>
          post(server, "/webhooks/hook", { line, thread: line % 20 }, headers),
        );
        return (await Promise.allSettled(tries)).find(({ value }) => value?.code === 202)?.value.run;
      });
    const killAt = new Set([23, 71, 118, 199]);
    const acknowledged = [];
    let kills = 0;
    for (let line = 0; line < 200; line++) {
      acknowledged.push(await deliver(line));
      if (!killAt.has(line)) continue;
      const victim = kills++ % 2;
      await servers[victim].stop("SIGKILL");
      servers[victim] = await setup.start();
    }
    const count = async (where) =>
      Number((await query(`SELECT count(*) FROM ab_runs WHERE ${where}`))[0].count);
    const isDone = async () =>
      (await count("owner = 'trigger:hook' AND ended_at IS NULL")) === 0 &&
      (await count("lane = 'schedule' AND ended_at > 0")) >= 200;
    await until(() => Bun.sleep(200).then(isDone), 100_000);
    await Promise.all(servers.map((server) => server.stop("SIGKILL")));

    const runs = await query("SELECT * FROM ab_runs WHERE ended_at IS NOT NULL ORDER BY serial");
    const log = (await query("SELECT events FROM ab_log ORDER BY sequence")).flatMap(({ events }) =>
      JSON.parse(events),
    );
    const byRun = Map.groupBy(log, ({ requestId }) => requestId);
    expect(runs.filter(({ status }) => status !== "answered")).toEqual([]);
    expect(
      runs.filter(({ id }) => byRun.get(id).filter(({ type }) => type === "turn.started").length !== 1),
    ).toEqual([]);
    expect(runs.filter(({ owner }) => owner === "trigger:hook").map(({ id }) => id)).toEqual(acknowledged);
    expect(runs.some(({ deaths }) => deaths > 0)).toBe(true);

    const notes = setup.notes();
    expect(new Set(notes).size).toBe(notes.length);
    const isUnsure = (id) => JSON.stringify(byRun.get(id)).includes("may have run");
    expect(acknowledged.filter((id, line) => !notes.includes(String(line)) && !isUnsure(id))).toEqual([]);

    for (const lane of Map.groupBy(runs, ({ owner, lane }) => owner + lane).values()) {
      for (const [index, run] of lane.slice(1).entries()) {
        const earlier = lane[index];
        expect(byRun.get(run.id)[0].timestamp).toBeGreaterThanOrEqual(byRun.get(earlier.id).at(-1).timestamp);
        // A run's key is its tick, which must have come after the earlier run was queued for its own.
        if (run.lane === "schedule")
          expect(Date.parse(run.key)).toBeGreaterThanOrEqual(Date.parse(earlier.key) + 1000);
      }
    }
  }, 150_000);
});
