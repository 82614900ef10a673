// What the log must hold, seen through the compiled binary.
import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { setUpChat } from "../cli/terminal.ts";
import { scratch, until } from "../support/ab.ts";
import { calling, oneShot } from "../support/agent.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { connect, served } from "../support/socket.ts";

const TRUSTED = { "policies/approval.json": { policy: "trusted" } };
const costing = (step, input) => ({ ...step, usage: { input, output: 10 } });

function calls(home) {
  using database = new Database(join(home, ".ab/store.db"));
  return database.query("SELECT purpose, outcome, input_tokens FROM ab_calls").values();
}

const authorized = ({ token }) => ({ authorization: `Bearer ${token}`, "content-type": "application/json" });

describe.concurrent("every model call is counted", () => {
  test("in a turn that fails", async () => {
    using s = oneShot([costing(calling("glob", { pattern: "*" }), 5000), { status: 400 }], {
      ...TRUSTED,
      "chainless-agent.toml": 'id = "counted"\nversion = "2.1.0"\n',
    });
    const result = JSON.parse((await s.run("Go", ["--output-format", "json"])).stdout);
    expect(result).toMatchObject({ status: "failed", usage: { inputTokens: 5000, outputTokens: 10 } });
    using database = new Database(join(s.env.HOME, ".ab/store.db"));
    const about = { owner: "operator", bundle: "counted", bundle_version: "2.1.0", model: s.env.AB_MODEL };
    expect(database.query("SELECT * FROM ab_calls").all()).toMatchObject([
      { ...about, session: result.sessionId, outcome: "answered", cost_usd: result.usage.costUsd },
      { ...about, outcome: "failed", input_tokens: 0 },
    ]);
  });

  test("in a turn that is stopped while its subagent writes", async () => {
    const reply = ({ system }) =>
      system.startsWith("Help")
        ? costing({ text: "Half an answer", hold: FOREVER }, 700)
        : costing(calling("task", { agent: "helper", prompt: "Go" }), 5000);
    const files = { ...TRUSTED, "subagents/helper.md": "---\ndescription: Helps\n---\nHelp." };
    await using s = await served(reply, { files });
    const { client, sessionId, server } = s;
    // The provider's count comes with the first bytes of its stream, which no event of a subagent shows.
    const stopped = await until(async () => {
      const before = s.model.requests.length;
      const id = client.send("session-message", { sessionId, content: "Go" });
      await until(() => s.model.requests.length === before + 2);
      await client.request("ping");
      await client.request("session-interrupt", { sessionId });
      const { usage } = (await client.end(id)).payload;
      return usage.inputTokens > 5000 && usage;
    });
    expect(stopped.inputTokens).toBe(5700);
    const stored = calls(s.env.HOME);
    expect(stored.slice(-2)).toEqual([
      ["turn", "answered", 5000],
      ["subagent:helper", "stopped", 700],
    ]);
    const metrics = await (await fetch(`${server.url}/metrics`, { headers: authorized(server) })).text();
    expect(metrics).toContain(
      `ab_tokens_total{kind="input"} ${stored.reduce((sum, row) => sum + row[2], 0)}\n`,
    );
  });

  test("on /v1, where each request gets the session/start hook's context and no text is stored", async () => {
    const hook = 'export default () => ({ outcome: "continue", additionalContext: "It is closed today." });';
    await using s = await served(costing({ text: "Fine" }, 300), {
      files: { "hooks/session/start.ts": hook },
    });
    const messages = ["user", "assistant", "user"].map((role, index) => ({
      role,
      content: `Secret ${index}`,
    }));
    const body = JSON.stringify({ model: "test-agent", messages });
    await fetch(`${s.server.url}/v1/chat/completions`, {
      method: "POST",
      headers: authorized(s.server),
      body,
    });
    expect(s.model.requests[0].messages[0].text).toBe("Secret 0\nIt is closed today.");
    expect(calls(s.env.HOME)).toEqual([["turn", "answered", 300]]);
    await s.server.stop();
    expect(await Bun.file(join(s.env.HOME, ".ab/store.db")).text()).not.toContain("Secret");
  });

  test("and /compact has only its own", async () => {
    const place = setUpChat(({ system }) =>
      costing({ text: "Some words. ".repeat(50) }, system.startsWith("Summ") ? 7 : 5000),
    );
    const chat = place.open();
    await chat.send("Hello");
    await chat.sees("Some words.");
    await chat.send("/compact");
    await until(() => calls(place.home).length === 2);
    await chat.idle();
    chat.child.kill();
    place.model.stop();
    using database = new Database(join(place.home, ".ab/store.db"));
    const [[last]] = database.query("SELECT events FROM ab_log ORDER BY sequence DESC").values();
    expect(JSON.parse(last).at(-1)).toMatchObject({ type: "assistant.final", usage: { inputTokens: 7 } });
  });
});

test("a turn's options, and what it has used, hold after a restart during an approval", async () => {
  const glob = calling("glob", { pattern: "*" });
  const steps = [calling("write", { path: "a", content: "one" }), glob, glob, "Done"];
  const place = setUpChat(steps, { "policies/approval.json": { allow: ["glob"] } });
  const first = place.open(["--trust", "--max-turns", "2"]);
  await first.send("Go");
  await first.sees("then Enter:");
  first.child.kill("SIGKILL");
  await first.child.exited;

  const second = place.open(["--trust", "--continue"]);
  await second.answer("y");
  await second.sees("Stopped after 2 model calls");
  second.child.kill();
  place.model.stop();
  expect(place.model.requests).toHaveLength(2);
});

test("--continue goes on with this folder's latest session, never another's", async () => {
  using s = oneShot("Fine");
  const [other, empty] = [scratch(), scratch()];
  await s.run("Here");
  const { sessionId } = JSON.parse(
    (await s.run("There", ["--output-format", "json"], { cwd: other })).stdout,
  );
  await s.run("More", ["-c"]);
  expect(s.model.requests.at(-1).messages.map(({ text }) => text)).toEqual(["Here", "Fine", "More"]);

  await s.run("More there", ["-c"], { cwd: other });
  const { code, stderr } = await s.run("More", ["-c"], { cwd: empty });
  expect([code, s.model.requests.length]).toEqual([1, 4]);
  expect(stderr).toContain(`no session to continue in ${empty}`);
  expect(stderr).toContain(`--resume ${sessionId}`);
});

describe.concurrent("on the socket", () => {
  const rises = (frames) => {
    const numbers = frames.flatMap(({ sequence }) => sequence ?? []);
    expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
  };

  test("a numeric id stays a number, live and replayed", async () => {
    await using s = await served("Fine");
    const { client, sessionId } = s;
    client.socket.send(JSON.stringify({ id: 7, type: "session-message", sessionId, content: "Hi" }));
    await client.next("assistant.final");
    await client.request("session-resume", { sessionId, after: 0 });
    await client.next("assistant.final");
    expect(client.all("assistant.final").map(({ requestId }) => requestId)).toEqual([7, 7]);
  });

  test("the sequence rises through any number of replies, on every socket, and each can be resumed from", async () => {
    const release = Promise.withResolvers();
    await using s = await served(["One", { text: "Two", hold: release.promise }]);
    const { client, sessionId } = s;
    const second = await connect(s.server);
    const ask = async (times) => {
      for (let count = 0; count < times; count++) {
        for (const one of [client, second]) await one.request("session-history", { sessionId, limit: 1 });
      }
    };
    const { sequence } = await client.say(sessionId, "Hi");
    await ask(250);
    expect(second.all("session.history")[0].sequence).toBeGreaterThan(sequence);
    const idle = second.frames.at(-1).sequence;
    const id = client.send("session-message", { sessionId, content: "More" });
    await until(() => client.streamed().includes("Two"));
    await ask(250);
    release.resolve();
    await client.end(id);
    rises(client.frames);
    rises(second.frames);
    expect(second.all("assistant.final")).toEqual([]);

    const third = await connect(s.server);
    await third.request("session-resume", { sessionId, after: idle });
    expect((await third.next("turn.started")).payload.content).toBe("More");
    await third.next("assistant.final");
    for (let count = 0; count < 120; count++) {
      await third.request("session-resume", { sessionId, after: third.frames.at(-1).sequence });
    }
    rises(third.frames);
  });

  test("a huge session opens at its latest page, and paging or a replay gives all of it", async () => {
    await using s = await served(({ system }) => (system.startsWith("Summarise") ? "In short." : "Fine"), {
      args: ["--context-window", "1000000"],
    });
    const { client, sessionId } = s;
    const prompts = Array.from({ length: 6 }, (_, index) => `${index} ${"word ".repeat(500_000)}`);
    for (const prompt of prompts) await client.say(sessionId, prompt);

    const reader = await connect(s.server);
    let { history, before } = (await reader.request("session-resume", { sessionId })).payload;
    expect(history).toHaveLength(4);
    while (before) {
      const page = (await reader.request("session-history", { sessionId, before, limit: 3 })).payload;
      history = [...page.history, ...history];
      before = page.before;
    }
    expect(history.map(({ content }) => content)).toEqual(prompts.flatMap((prompt) => [prompt, "Fine"]));

    await reader.request("session-resume", { sessionId, after: 0 });
    await until(() => reader.all("assistant.final").length === prompts.length);
    expect(reader.all("turn.started").map(({ payload }) => payload.content)).toEqual(prompts);
  });
});
