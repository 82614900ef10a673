import { expect, test } from "bun:test";
import { AB, makeBundle, runAb, startAb, until } from "../support/ab.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { connect, deployment, served } from "../support/socket.ts";

const bearer = (token) => ({ authorization: `Bearer ${token}` });

test("a socket needs the token, in its first message or on the upgrade", async () => {
  await using s = await served("Hi", { args: ["--max-connections", "3"] });
  const { url, token } = s.server;
  const stranger = await connect({ url });
  expect((await stranger.request("session-list")).code).toBe("AUTH_REQUIRED");
  expect((await stranger.request("auth", { token: "wrong" })).success).toBe(false);
  expect(await stranger.closed).toBe(4001);
  await expect(connect({ url }, { headers: bearer("wrong") })).rejects.toBeDefined();

  const byHeader = await connect({ url }, { headers: bearer(token) });
  expect((await byHeader.request("ping")).type).toBe("pong");
  const pipelined = await connect({ url });
  pipelined.send("auth", { token });
  expect((await pipelined.request("ping")).type).toBe("pong");
  expect(await (await connect({ url })).closed).toBe(1013);
});

test.concurrent("a socket that never authenticates is closed", async () => {
  await using s = await served("Hi");
  expect(await (await connect({ url: s.server.url })).closed).toBe(1008);
});

test.concurrent("a foreign Host or Origin is refused unless it is listed", async () => {
  await using s = await served("Hi", {
    args: ["--allow-host", "agents.test", "--allow-origin", "https://chat.test/"],
  });
  const { url, token } = s.server;
  const get = (headers, path = "/metrics", method = "GET") =>
    fetch(url + path, { method, headers: { ...bearer(token), ...headers } });
  const statuses = (...all) => Promise.all(all.map(async (headers) => (await get(headers)).status));

  expect(
    await statuses({}, { host: "agents.test" }, { origin: url }, { origin: "https://chat.test" }),
  ).toEqual([200, 200, 200, 200]);
  expect(
    await statuses(
      { host: "evil.test" },
      { origin: "https://evil.test" },
      { origin: "null" },
      { origin: "http://127.0.0.1:1" },
    ),
  ).toEqual([403, 403, 403, 403]);
  await expect(connect(s.server, { headers: { origin: "https://evil.test" } })).rejects.toBeDefined();

  const preflight = await get({ origin: "https://chat.test", authorization: "" }, "/metrics", "OPTIONS");
  expect([preflight.status, preflight.headers.get("access-control-allow-origin")]).toEqual([
    204,
    "https://chat.test",
  ]);
  expect((await get({ authorization: "" })).status).toBe(401);
  for (const path of ["/healthz", "/readyz"])
    expect((await get({ host: "pod.test", authorization: "" }, path)).status).toBe(200);
});

test.concurrent("metrics count turns, and the log is JSON that holds no secret or prompt", async () => {
  await using s = await served(({ last }) => (last.text === "Private words" ? { status: 400 } : "Hi"));
  await s.client.say(s.sessionId, "Hello");
  await s.client.say(s.sessionId, "Private words");
  const metrics = await (await fetch(`${s.server.url}/metrics`, { headers: bearer(s.server.token) })).text();
  for (const line of [
    'ab_turns_total{outcome="answered"} 1',
    'ab_turns_total{outcome="failed"} 1',
    "ab_connections 1",
  ]) {
    expect(metrics).toContain(`\n${line}\n`);
  }
  await until(() => s.server.stderr().includes("a turn failed"));
  const log = s.server.stderr();
  for (const line of log.trim().split("\n"))
    expect(JSON.parse(line)).toContainKeys(["time", "level", "message"]);
  for (const secret of [s.server.token, s.env.ANTHROPIC_API_KEY, "Private words"])
    expect(log).not.toContain(secret);
});

test.concurrent.each([
  ["no key", { "chainless-agent.toml": 'defaultModel = "claude-sonnet-4-6"' }, {}, "ANTHROPIC_API_KEY"],
  [
    "a required server down",
    { "mcp.json": { broken: { command: "false" } } },
    { AB_MODEL: "ollama/x" },
    "broken",
  ],
])("with %s it starts, says why, and is not ready", async (_, files, env, cause) => {
  const server = await startAb(["serve", "--bundle", makeBundle(files)], { env });
  await until(() => server.stderr().split("not ready")[1]?.includes(cause));
  const [alive, ready] = await Promise.all(["/healthz", "/readyz"].map((path) => fetch(server.url + path)));
  expect([alive.status, ready.status, await ready.text()]).toEqual([200, 503, "not ready\n"]);
  await server.stop();
});

test.concurrent.each([
  [["--host", "0.0.0.0"], "--allow-remote"],
  [["--host", "0.0.0.0", "--allow-remote", "--no-auth"], "--no-auth"],
  [["--token", ""], "--token"],
  [["--allow-origin", "*"], "--allow-origin"],
  [["--jwt-issuer", "https://id.test"], "go together"],
  [["--prot", "1"], 'did you mean "--port"'],
])("%j is a usage error", async (args, text) => {
  const { code, stderr } = await runAb(["serve", "--bundle", makeBundle(), ...args]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(text)]);
});

test.concurrent("a broken approval.json stops it from starting", async () => {
  const bundle = makeBundle({ "policies/approval.json": '{"policy": "strcit"}' });
  const { code, stderr } = await runAb(["serve", "--bundle", bundle, "--port", "0"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("policies/approval.json:1")]);
});

test.concurrent("a port that is taken is named", async () => {
  await using s = await served("Hi");
  const { code, stderr } = await runAb(["serve", "--bundle", s.bundle, "--port", new URL(s.server.url).port]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("Choose another --port")]);
});

test.concurrent("it goes on serving when its log can no longer be written", async () => {
  const { bundle, env, model } = deployment({ status: 400, error: "no credit" });
  const serve = ["serve", "--bundle", bundle, "--model", MODELS.anthropic];
  const server = await startAb(["-c", 'exec "$0" "$@" 2>/dev/full', AB, ...serve], { binary: "sh", env });
  const client = await connect(server);
  expect((await client.say(await client.create(), "Hi")).payload.message).toContain("no credit");
  expect(await server.stop()).toBe(0);
  model.stop();
});
