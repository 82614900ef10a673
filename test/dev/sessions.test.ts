// The terminal's side of host sessions, with a shell script for a host. real-hosts.test.ts runs the real ones.

import { afterAll, afterEach, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/ab.ts";
import { pathWithClaude, postReceipt, receipt, refusal, screenOf, startDev } from "../support/dev.ts";
import { isRunning } from "../support/processes.ts";

const PATH = "/api/sessions";
const SIZE = { cols: 80, rows: 24 };
const SHELL = 'echo "ready: ${*: -1}"; while IFS= read -r line; do eval "$line"; done';

const dev = await startDev({}, { env: { PATH: pathWithClaude(SHELL), AB_TOKEN: "the-operators-token" } });
afterEach(async () => {
  const { sessions } = (await dev.get(PATH)).body;
  await Promise.all(sessions.map(({ id }) => dev.post(`${PATH}/${id}/terminate`)));
});
afterAll(() => dev.stop());

const launch = (more) => dev.post(PATH, { host: "claude", ...SIZE, ...more });

async function open(more) {
  const { session } = (await launch(more)).body;
  const path = `${PATH}/${session.id}`;
  const stream = await dev.stream(`${path}/stream`);
  const shows = (text) => until(() => screenOf(stream).match(text));
  await shows("ready");
  const type = (line) => dev.post(`${path}/input`, { data: `${line}\r` });
  return { ...session, path, stream, shows, type, view: async () => (await dev.get(path)).body.session };
}

describe("routes", () => {
  test("GET /api/sessions gives the sessions, and which hosts can be launched", async () => {
    const { id } = await open();
    const { sessions, hosts } = (await dev.get(PATH)).body;
    expect(sessions[0].id).toBe(id);
    expect(hosts).toEqual([
      { host: "claude", launchable: true, executable: expect.stringMatching(/^\/.*\/claude$/) },
      { host: "codex", launchable: false, reason: expect.stringContaining("not on PATH") },
    ]);
  });

  test("POST /api/sessions answers 201 with the session and its authority, and GET /<id> reads it", async () => {
    const { status, body } = await launch({ prompt: "--help me" });
    const epochId = await dev.epochId();
    expect(status).toBe(201);
    expect(body.session).toEqual({
      ...{ id: expect.stringMatching(/^hs_[0-9a-z]{16}$/), host: "claude", state: "running", ...SIZE },
      ...{ startedAt: expect.any(Number), pid: expect.any(Number), prompt: "--help me" },
      authority: { projectRoot: dev.bundle, epochId, install: expect.any(String) },
    });
    expect(await Bun.file(join(body.session.authority.install, ".agent-bundle-dev.json")).json()).toEqual({
      ...{ schemaVersion: 1, projectRoot: dev.bundle, host: "claude", epochId },
    });
    expect((await dev.get(`${PATH}/${body.session.id}`)).body).toEqual(body);
  });

  test("the host gets its prompt and its session's id, and none of the tokens", async () => {
    const session = await open({ prompt: "say $(hi) 你好" });
    await session.type("env; echo the''end");
    await session.shows("theend");
    const screen = screenOf(session.stream);
    expect(screen).toContain("ready: say $(hi) 你好");
    expect(screen).toContain(`AGENT_BUNDLE_DEV_SESSION=${session.id}`);
    const tokens = ["hook-receipts.json", "host-mcp.json"].map((name) => dev.endpoint(name).token);
    for (const token of [dev.token, "the-operators-token", ...tokens]) expect(screen).not.toContain(token);
  });

  test.if(process.platform === "linux")(
    "the terminal comes from node-pty's addon, inside the binary",
    async () => {
      await open();
      expect(await Bun.file(`/proc/${dev.child.pid}/maps`).text()).toMatch(/\.node\b/);
    },
  );

  test("POST /<id>/input answers 204", async () => {
    const session = await open();
    expect(await session.type("echo $((6 * 7))")).toMatchObject({ status: 204, body: "" });
    await session.shows("42");
  });

  test("POST /<id>/resize answers 204, from 1 to 500, and a state frame follows", async () => {
    const session = await open();
    expect((await dev.post(`${session.path}/resize`, { cols: 500, rows: 1 })).status).toBe(204);
    await session.stream.next(({ event, data }) => event === "state" && data.session.cols === 500);
    await session.type("stty size");
    await session.shows("1 500");
  });

  test("POST /<id>/terminate answers 200, ends the process group, and is harmless when repeated", async () => {
    const session = await open();
    await session.type("nohup sleep 300 >/dev/null 2>&1 & echo child=$!.");
    const [, child] = await session.shows(/child=(\d+)\./);
    const { status, body } = await dev.post(`${session.path}/terminate`);
    expect(status).toBe(200);
    expect(body.session).toMatchObject({
      state: "terminated",
      signal: "SIGTERM",
      endedAt: expect.any(Number),
    });
    expect((await dev.post(`${session.path}/terminate`)).body).toEqual(body);
    await until(() => !isRunning(child));
  });

  test("terminate kills a host that ignores TERM", async () => {
    const session = await open();
    await session.type("trap '' TERM; echo dea''f");
    await session.shows("deaf");
    expect((await dev.post(`${session.path}/terminate`)).body.session.signal).toBe("SIGKILL");
  });

  test("POST /<id>/restart answers 201 with a replacement that has the host and prompt", async () => {
    const old = await open({ prompt: "again" });
    const { status, body } = await dev.post(`${old.path}/restart`, { cols: 100, rows: 30 });
    expect(status).toBe(201);
    expect(body.session).toMatchObject({
      restartOf: old.id,
      host: "claude",
      prompt: "again",
      cols: 100,
      state: "running",
    });
    expect((await old.view()).state).toBe("terminated");
  });

  test("a session keeps its epoch until it is restarted", async () => {
    const old = await open();
    const epochId = await dev.save({ "AGENTS.md": "Changed." });
    expect((await old.view()).authority).toEqual(old.authority);
    expect(existsSync(old.authority.install)).toBe(true);
    expect((await dev.post(`${old.path}/restart`, SIZE)).body.session.authority.epochId).toBe(epochId);
    await until(() => !existsSync(old.authority.install));
  });

  test("DELETE /<id> answers 204, but cannot forget a running session: 409 AB8261", async () => {
    const { path } = await open();
    expect(await refusal(dev.delete(path))).toEqual([409, "AB8261"]);
    await dev.post(`${path}/terminate`);
    expect((await dev.delete(path)).status).toBe(204);
    expect(await refusal(dev.get(path))).toEqual([404, "AB8262"]);
  });
});

describe("GET /api/sessions/<id>/stream", () => {
  test("starts with state, goes on with output, and closes after end", async () => {
    const session = await open();
    await session.type("echo by''e; exit 3");
    const messages = await session.stream.ended;
    expect(messages.slice(0, 2).map(({ event }) => event)).toEqual(["state", "output"]);
    expect(screenOf(session.stream)).toContain("bye");
    expect(messages.at(-1)).toMatchObject({
      event: "end",
      data: { session: { state: "exited", exitCode: 3 } },
    });
    expect((await dev.trace({ sessionId: session.id })).map(({ kind, status }) => [kind, status])).toEqual([
      ["session.started", "running"],
      ["session.exited", "error"],
    ]);
  });

  test("replays the screen and 5,000 lines before it, in one frame", async () => {
    const session = await open();
    await session.type("seq 1 100000; exit");
    await session.stream.ended;
    const late = await dev.stream(`${session.path}/stream`);
    expect((await late.ended).map(({ event }) => event)).toEqual(["state", "output", "end"]);
    expect(screenOf(late).match(/\d+/g).slice(0, 2)).toEqual(["94978", "94979"]);
    expect(screenOf(late)).toEndWith("99999\r\n100000\r\n");
  });

  test("a replay gives up scrollback to stay within 256 KiB", async () => {
    const session = await open();
    await session.type("seq -f '%079g' 1 6000; exit");
    await session.stream.ended;
    const late = await dev.stream(`${session.path}/stream`);
    await late.ended;
    expect(screenOf(late).length).toBeWithin(64 * 1024, 256 * 1024);
    expect(screenOf(late)).toContain("06000");
  });

  test("the server answers the host's questions about its terminal", async () => {
    const session = await open();
    await session.type("printf '\\e[5;9H\\e[6n'; read -rsd R at; echo \"at=${at:2}.\"");
    await session.shows("at=5;9.");
  });

  test("a reader that keeps up loses nothing of a burst", async () => {
    const session = await open();
    await session.type("seq 1 100000; exit");
    await session.stream.ended;
    expect(screenOf(session.stream).match(/^\d+\r$/gm)).toHaveLength(100_000);
  });
});

describe("refusals", () => {
  test.each([
    { host: "cursor" },
    { host: undefined },
    { cols: 0 },
    { cols: 501 },
    { rows: 1.5 },
    { rows: "24" },
    { rows: undefined },
    { prompt: 1 },
    { prompt: "a\0b" },
    { command: "sh" },
  ])("AB8261: a launch with %j", async (change) => {
    expect(await refusal(launch(change))).toEqual([400, "AB8261"]);
  });

  test("AB8261: a body that is not JSON, and input that is not UTF-8", async () => {
    const { path } = await open();
    const headers = { ...dev.auth, "content-type": "application/json" };
    for (const body of ["{", Buffer.from('{"data":"\xff"}', "latin1"), '{"data":"\\ud800"}']) {
      const response = await fetch(`${dev.url}${path}/input`, { method: "POST", headers, body });
      expect([response.status, (await response.json()).diagnostic.code]).toEqual([400, "AB8261"]);
    }
  });

  test("AB8261: the bodies of input, resize, terminate and restart are strict", async () => {
    const { path } = await open();
    const bodies = {
      input: { data: 1 },
      resize: { cols: 501, rows: 1 },
      terminate: { force: true },
      restart: {},
    };
    for (const [action, body] of Object.entries(bodies)) {
      expect(await refusal(dev.post(`${path}/${action}`, body))).toEqual([400, "AB8261"]);
    }
  });

  test("AB8261: input is at most 16 KiB of UTF-8, however JSON spells it", async () => {
    const session = await open();
    await session.type("stty raw -echo; echo ra''w; head -c 16384 | wc -c");
    await session.shows("raw\n");
    const send = (data) => refusal(dev.post(`${session.path}/input`, { data }));
    expect(await send(`${"好".repeat(5461)}ab`)).toEqual([413, "AB8261"]);
    expect(await send("\u0001".repeat(16_384))).toEqual([204, undefined]);
    await session.shows("\n16384");
  });

  test.each(["/hs_short", "/hs_ABCDEFGHIJKLMNOP", "/%ff", "/hs_0000000000000000/nothing", "?all=1"])(
    "AB8261: the path or query %s",
    async (rest) => expect(await refusal(dev.get(PATH + rest))).toEqual([400, "AB8261"]),
  );

  test("AB8261: input to, or a new size for, a session that has ended", async () => {
    const { path, type } = await open();
    await dev.post(`${path}/terminate`);
    expect(await refusal(type("x"))).toEqual([409, "AB8261"]);
    expect(await refusal(dev.post(`${path}/resize`, SIZE))).toEqual([409, "AB8261"]);
  });

  test("AB8262: an id that is well formed but unknown", async () => {
    const path = `${PATH}/hs_0123456789abcdez`;
    const replies = [
      dev.get(path),
      dev.get(`${path}/stream`),
      dev.delete(path),
      dev.post(`${path}/restart`, SIZE),
    ];
    for (const reply of replies) expect(await refusal(reply)).toEqual([404, "AB8262"]);
  });

  test("AB8263: the host is not on PATH", async () => {
    expect(await refusal(launch({ host: "codex" }))).toEqual([409, "AB8263"]);
  });

  test("AB8263: there is no epoch to install", async () => {
    await using broken = await startDev(
      { "chainless-agent.toml": "id = " },
      { env: { PATH: pathWithClaude("") } },
    );
    expect(await refusal(broken.post(PATH, { host: "claude", ...SIZE }))).toEqual([409, "AB8263"]);
    expect((await broken.get(PATH)).body.hosts[0]).toMatchObject({
      launchable: false,
      executable: expect.any(String),
    });
  });

  test("AB8264: a fifth live session, even in a race; a restart takes its own place", async () => {
    const replies = await Promise.all(Array.from({ length: 6 }, () => launch()));
    expect(replies.map(({ status, code }) => code ?? status).sort()).toEqual([
      201,
      201,
      201,
      201,
      "AB8264",
      "AB8264",
    ]);
    expect(replies.find(({ code }) => code).status).toBe(409);
    const path = `${PATH}/${replies.find(({ status }) => status === 201).body.session.id}`;
    expect((await dev.post(`${path}/restart`, SIZE)).status).toBe(201);
    expect(await refusal(dev.post(`${path}/restart`, SIZE))).toEqual([409, "AB8264"]);
  });
});

test("traceSessionId is learnt from the first receipt, and stays", async () => {
  const session = await open();
  for (const sessionId of ["first", "second"]) {
    await postReceipt(dev, receipt({ devSession: session.id, identity: { sessionId } }));
  }
  await session.stream.next(({ data }) => data.session?.traceSessionId === "first");
  expect((await session.view()).traceSessionId).toBe("first");
  const entries = await dev.trace({ sessionId: session.id });
  expect(entries.filter(({ kind }) => kind === "session.attached")).toHaveLength(1);
  expect(new Set(entries.map(({ href }) => href))).toEqual(new Set([`/sessions?session=${session.id}`]));
});
