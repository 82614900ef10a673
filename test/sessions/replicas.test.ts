import { afterAll, beforeAll, expect, test } from "bun:test";
import { runAb, scratch, tokenFor, until } from "../support/ab.ts";
import { oneShot, resultOf } from "../support/agent.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { PASSWORD, startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";

const WRITE = { calls: [{ tool: "write", args: { path: "a.txt", content: "shared words" } }] };
const READ = { calls: [{ tool: "read", args: { path: "a.txt" } }] };

describeWith("initdb", "replicas on PostgreSQL", () => {
  let postgres = null;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.remove());

  /** Two replicas that share only the database and the workspaces, with one session that the second follows. */
  async function pair(replies) {
    const env = { AB_STORE: await postgres.createDatabase(), AB_WORKSPACES: scratch(), AB_TOKEN: "shared" };
    const setups = [deployment(replies, { env }), deployment(replies, { env })];
    const servers = await Promise.all(setups.map((setup) => setup.start()));
    const [one, two] = await Promise.all(servers.map((server) => connect(server)));
    const sessionId = await one.create();
    await two.request("session-resume", { sessionId });
    async function dispose() {
      await Promise.all(servers.map((server) => server.stop("SIGKILL")));
      for (const { model } of setups) model.stop();
    }
    return { servers, one, two, sessionId, env, [Symbol.asyncDispose]: dispose };
  }

  test("a replica without shared workspaces warns at start", async () => {
    const { start, model } = deployment([], { env: { AB_STORE: await postgres.createDatabase() } });
    const servers = [await start(), await start(["--workspaces", scratch()])];
    await until(() => servers.every((server) => server.stderr().includes("maxMemoryMb")));
    await Promise.all([...servers.map((server) => server.stop()), model.stop()]);
    expect(servers.map((server) => server.stderr().includes("--workspaces"))).toEqual([true, false]);
  });

  test("a turn starts on one, is approved on the other, and carries on there when the first dies", async () => {
    await using p = await pair([WRITE, READ, ({ last }) => last.text]);
    const { one, two, sessionId } = p;
    const id = one.send("session-message", { sessionId, content: "Write, then read" });
    expect((await two.answer(await two.next("question"), true)).payload.success).toBe(true);
    expect((await two.say(sessionId, "Me too")).payload.code).toBe("BUSY");
    const second = await two.next("question");
    await p.servers[0].stop("SIGKILL");

    expect((await two.answer(second, true)).payload.success).toBe(true);
    expect((await two.end(id)).payload.content).toContain("shared words");
    expect(two.all("tool.call.completed")).toHaveLength(2);
    expect((await two.say(sessionId, "Next")).payload.content).toBe("Next");
  });

  test("the other replica streams the reply, and can interrupt it", async () => {
    await using p = await pair({ text: "one two three four", hold: FOREVER, paceMs: 5 });
    const turn = p.one.say(p.sessionId, "Count");
    await until(() => p.two.streamed() === "one two three four");
    expect((await p.two.request("session-interrupt", { sessionId: p.sessionId })).payload.wasProcessing).toBe(
      true,
    );
    expect((await turn).type).toBe("session.interrupted");
  });

  test("a follower learns that a dead replica's turn is over", async () => {
    await using p = await pair({ text: "Never ends", hold: FOREVER });
    const id = p.one.send("session-message", { sessionId: p.sessionId, content: "Go" });
    await p.two.next("assistant.delta");
    await p.servers[0].stop("SIGKILL");
    expect((await p.two.end(id)).type).toBe("session.interrupted");
  });

  test("a follower gets a turn that ran while its replica could not listen", async () => {
    await using p = await pair("Hi");
    const { pid } = p.servers[1].child;
    // Frozen, it cannot connect again before the turn is over.
    process.kill(pid, "SIGSTOP");
    const cut = await postgres.query(`
      SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
      WHERE query ILIKE '%LISTEN%' AND pid <> pg_backend_pid()`);
    expect(cut).toHaveLength(2);
    const { requestId } = await p.one.say(p.sessionId, "Two");
    process.kill(pid, "SIGCONT");
    expect((await p.two.end(requestId)).payload.content).toBe("Hi");
  });

  test("a rewind on one replica is heard on the other, and holds for its next turn", async () => {
    await using p = await pair(({ messages }) => `Seen ${messages.length}`);
    const { one, two, sessionId } = p;
    await one.say(sessionId, "Kept");
    await one.say(sessionId, "Dropped");
    const before = one.all("turn.started")[1].sequence;
    await two.request("session-rewind", { sessionId, before });
    expect((await one.next("session.rewound")).payload).toEqual({ before });
    expect((await one.say(sessionId, "Again")).payload.content).toBe("Seen 3");
  });

  test("turns that alternate between replicas see the whole history", async () => {
    await using p = await pair(({ messages }) => `${messages.length}`);
    const answers = [];
    for (const client of [p.one, p.two, p.one, p.two])
      answers.push((await client.say(p.sessionId, "Hi")).payload.content);
    expect(answers).toEqual(["1", "3", "5", "7"]);
  });

  test("a token works, and is revoked, on every replica", async () => {
    await using p = await pair("Hi");
    const token = await tokenFor("alice", p.env);
    const clients = await Promise.all(p.servers.map(({ url }) => connect({ url, token })));
    for (const client of clients) expect((await client.request("ping")).type).toBe("pong");
    await runAb(["token", "revoke", "alice"], { env: p.env });
    expect(await Promise.all(clients.map(({ closed }) => closed))).toEqual([4001, 4001]);
  });

  test("`ab agent -p` prints its result, with what it used, when the store goes down", async () => {
    const stopped = async () => {
      await postgres.stop();
      return { text: "Lost", usage: { input: 500 } };
    };
    using s = oneShot(stopped);
    const result = await resultOf(s, ["--store", await postgres.createDatabase()]).finally(postgres.start);
    expect(result).toMatchObject({
      exit: 1,
      status: "failed",
      code: "STORE_ERROR",
      usage: { inputTokens: 500 },
    });
    expect(result).not.toContainKey("sequence");
  });

  test("a PostgreSQL restart gives clear errors, and then recovery", async () => {
    const release = Promise.withResolvers();
    await using p = await pair(({ last }) => ({
      text: "An answer",
      hold: last.text === "Slow" && release.promise,
    }));
    const isReady = async () => (await fetch(`${p.servers[0].url}/readyz`)).ok;
    const turn = p.one.say(p.sessionId, "Slow");
    await p.one.next("assistant.delta");
    await postgres.stop();
    release.resolve();
    for (const { payload } of [await turn, await p.one.request("session-create")]) {
      expect(payload.code).toBe("STORE_ERROR");
      expect(payload.message).not.toContain(PASSWORD);
    }
    expect(await isReady()).toBe(false);

    await postgres.start();
    await until(isReady);
    expect((await p.one.say(p.sessionId, "Again")).payload.content).toBe("An answer");
    expect((await p.two.next("assistant.final")).payload.content).toBe("An answer");
    const { history } = (await p.two.request("session-resume", { sessionId: p.sessionId })).payload;
    expect(history.map(({ content }) => content)).toEqual(["Slow", "Again", "An answer"]);
  });
});
