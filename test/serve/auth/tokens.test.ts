import { afterAll, beforeAll, expect, test } from "bun:test";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { makeBundle, runAb, until } from "../../support/ab.ts";
import { cookieJar } from "../../support/oidc.ts";
import { connect, deployment } from "../../support/socket.ts";
import { FILES, hanging, post, reply, WRITE } from "../front-ends-support.ts";

const ISSUER = "https://id.test";
const { publicKey, privateKey } = await generateKeyPair("ES256");
const keys = [await exportJWK(publicKey)];

let [issuer, setup, server, url] = [];
beforeAll(async () => {
  issuer = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json({ keys }) });
  const second = makeBundle({ "chainless-agent.toml": 'id = "second"\n' });
  const jwt = ["--jwt-issuer", ISSUER, "--jwt-audience", "ab", "--jwt-jwks", issuer.url.href];
  setup = deployment(reply, { files: FILES, args: ["--bundle", second, ...jwt, "--jwt-scope", "chat"] });
  server = await setup.start();
  url = server.url;
});
afterAll(() => Promise.all([server.stop("SIGKILL"), setup.model.stop(), issuer.stop()]));

const ab = (...args) => runAb(args, { env: setup.env });
const create = async (...args) => JSON.parse((await ab("token", "create", ...args, "--json")).stdout);
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const get = (path, token) => fetch(`${url}/${path}`, { headers: bearer(token) });
const rpc = (path, token, method, params) =>
  post(`${url}/${path}`, token, { jsonrpc: "2.0", id: 1, method, params });
const a2aMessage = (text, more) => ({
  message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], ...more },
  configuration: { returnImmediately: true },
});
const sign = (seconds, claims = { scope: "read chat" }) =>
  new SignJWT({ iss: ISSUER, aud: "ab", sub: "jo", exp: Date.now() / 1000 + seconds, ...claims })
    .setProtectedHeader({ alg: "ES256" })
    .sign(privateKey);

/** Starts a turn that never ends, and gives the signal of its model call. */
async function hang(start) {
  const { prompt, request } = hanging(setup.model);
  await start(prompt);
  return (await until(request)).signal;
}
const hangOn = (client) =>
  hang(async (content) => client.request("session-message", { sessionId: await client.create(), content }));

test("to a token with a reach, other agents and the user's own sessions with them do not exist", async () => {
  const [wide, { token }] = [await create("ann"), await create("ann", "--only", "second")];
  const [outside, inside] = [await connect({ url, token: wide.token }), await connect({ url, token })];
  const [sessionId, reached] = [await outside.create(), await inside.create()];
  const upload = (id, as) =>
    fetch(`${url}/sessions/${id}/files/a.txt`, { method: "PUT", body: "a", headers: bearer(as) });
  expect([(await upload(sessionId, wide.token)).ok, (await upload(reached, token)).ok]).toEqual([true, true]);

  expect((await inside.request("session-list")).payload).toMatchObject({
    agents: [{ id: "second" }],
    sessions: [{ id: reached }],
  });
  expect((await inside.request("session-create", { agent: "test-agent" })).payload.code).toBe(
    "AGENT_NOT_FOUND",
  );
  for (const type of [
    "session-resume",
    "session-history",
    "session-interrupt",
    "session-close",
    "session-delete",
  ]) {
    expect((await inside.request(type, { sessionId })).payload.code).toBe("SESSION_NOT_FOUND");
  }
  expect((await inside.say(sessionId, "Hi")).payload.code).toBe("SESSION_NOT_FOUND");
  expect((await (await get("v1/models", token)).json()).data).toMatchObject([{ id: "second" }]);
  const body = new FormData();
  body.set("file", new File(["a"], "a.txt"));
  const file = await (
    await fetch(`${url}/v1/files`, { method: "POST", body, headers: bearer(wide.token) })
  ).json();
  expect(await (await get(`v1/files/${file.id}/content`, wide.token)).text()).toBe("a");
  const refused = await Promise.all([
    get(`v1/files/${file.id}/content`, token),
    get("v1/models/test-agent", token),
    post(`${url}/v1/chat/completions`, token, {
      model: "test-agent",
      messages: [{ role: "user", content: "Hi" }],
    }),
    rpc("agents/test-agent/mcp", token, "tools/list"),
    rpc("agents/test-agent/a2a", token, "SendMessage", a2aMessage("Hi")),
    get("agents/test-agent/.well-known/agent-card.json", token),
    get(`sessions/${sessionId}/files`, token),
    get(`sessions/${sessionId}/files/a.txt`, token),
    upload(sessionId, token),
  ]);
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 404));
  const continued = await Promise.all([
    rpc("mcp", token, "tools/call", { name: "chat", arguments: { message: "Hi", sessionId } }),
    rpc("a2a", token, "SendMessage", a2aMessage("Hi", { contextId: sessionId })),
  ]);
  for (const response of continued) expect(await response.text()).toContain("There is no session");
  // Its connection follows sessions that the narrower token must not see.
  expect((await outside.request("auth", { token })).success).toBe(false);
});

test("a token's lifetime and reach are listed, checked and audited", async () => {
  const made = await create("bea", "--expires", "30d", "--only", "second", "--only", "third");
  expect(Math.round((made.expiresAt - made.createdAt) / 60_000)).toBe(30 * 24 * 60);
  expect((await ab("token", "list")).stdout).toMatch(/bea +user +\S+Z +\S+Z +second, third\n/);
  for (const lifetime of ["30", "0d", "1.5h", "soon", ""]) {
    expect((await ab("token", "create", "bea", "--expires", lifetime)).stderr).toContain("such as 90m");
  }
  expect((await ab("token", "create", "bea", "--only", "")).code).toBe(2);
  await ab("token", "revoke", "bea");
  const { stdout } = await ab("audit", "--user", "bea", "--json");
  expect(stdout).toMatch(new RegExp(`${made.id}[^]+created[^]+${made.id}[^]+revoked`));
  expect(stdout).not.toContain(made.token);
});

test("the rules for signing in hold for the JWTs of the same issuer", async () => {
  const oidc = ["--oidc-issuer", `${ISSUER}/`, "--oidc-client-id", "ab", "--oidc-allow", "groups=support"];
  const ruled = await setup.start([...oidc, "--public-url", "http://127.0.0.1/"]);
  const statusOf = async (groups) =>
    (await fetch(`${ruled.url}/v1/models`, { headers: bearer(await sign(60, { scope: "chat", groups })) }))
      .status;
  expect([await statusOf(["support"]), await statusOf(["sales"]), await statusOf()]).toEqual([200, 403, 403]);
  await ruled.stop("SIGKILL");
});

test("metrics are for the operator and a token that is good for nothing else", async () => {
  const [user, monitor] = [await create("cy"), await create("prometheus", "--metrics")];
  const statuses = [user.token, await sign(60), monitor.token, server.token].map(
    async (token) => (await get("metrics", token)).status,
  );
  expect(await Promise.all(statuses)).toEqual([403, 403, 200, 200]);
  expect((await (await get("v1/models", monitor.token)).json()).data).toEqual([]);
});

test("an MCP client is told where to get a token, and which scope its own lacks", async () => {
  const metadata = `resource_metadata="${url}/.well-known/oauth-protected-resource/mcp", scope="chat"`;
  const challengeOf = ({ status, headers }) => [status, headers.get("www-authenticate")];
  expect(challengeOf(await fetch(`${url}/mcp`, { method: "POST" }))).toEqual([401, `Bearer ${metadata}`]);
  expect(challengeOf(await rpc("mcp", await sign(60, { scope: "chatter" }), "ping"))).toEqual([
    403,
    `Bearer error="insufficient_scope", ${metadata}`,
  ]);
  expect((await rpc("mcp", await sign(60, { scp: ["chat"] }), "ping")).status).toBe(200);
  // Without --public-url, this address is only what the caller's Host header says.
  expect((await rpc("mcp", await sign(60, { scope: "chat", aud: `${url}/mcp` }), "ping")).status).toBe(401);
  for (const path of ["", "/mcp"]) {
    const response = await fetch(`${url}/.well-known/oauth-protected-resource${path}`);
    expect(await response.json()).toMatchObject({ resource: `${url}/mcp`, authorization_servers: [ISSUER] });
  }
});

test("a page's pass reads what its token reaches, does nothing else, and ends with the token", async () => {
  const [wide, narrow] = [await create("di"), await create("di", "--only", "second")];
  const sessionId = await (await connect({ url, token: wide.token })).create();
  const files = `${url}/sessions/${sessionId}/files`;
  const browser = cookieJar();
  const show = ({ token }) =>
    browser.fetch(`${url}/auth/session`, { method: "POST", headers: bearer(token) });
  const statusOf = async (...request) => (await browser.fetch(...request)).status;
  await show(narrow);
  expect(await statusOf(files)).toBe(404);
  await show(wide);
  expect(browser.cookie()).not.toContain(wide.token);
  expect(await statusOf(files)).toBe(200);
  expect(await statusOf(files, { headers: { "sec-fetch-site": "same-site" } })).toBe(401);
  expect(await statusOf(`${files}/a.txt`, { method: "PUT", body: "a", headers: { origin: url } })).toBe(401);
  const socket = await connect({ url }, { headers: { cookie: browser.cookie(), origin: url } });
  expect((await socket.request("ping")).code).toBe("AUTH_REQUIRED");
  await ab("token", "revoke", wide.id);
  expect(await statusOf(files)).toBe(401);

  await show(server);
  const cookie = browser.cookie();
  expect(await statusOf(files)).toBe(404);
  await browser.fetch(`${url}/auth/sign-out`, { method: "POST", headers: { origin: url } });
  expect(await statusOf(files, { headers: { cookie } })).toBe(401);
});

test.concurrent("revoking a token stops its turns that nobody is reading, and not the user's others", async () => {
  const [revoked, kept] = [await create("ed"), await create("ed")];
  const client = await connect({ url, token: revoked.token });
  const stopped = [
    await hangOn(client),
    await hang((text) => rpc("a2a", revoked.token, "SendMessage", a2aMessage(text))),
  ];
  const other = await hangOn(await connect({ url, token: kept.token }));
  client.socket.close();
  await ab("token", "revoke", revoked.id);
  await until(() => stopped.every(({ aborted }) => aborted));
  expect(other.aborted).toBe(false);
});

test.concurrent("a token that expires stops its turn, unless its connection has renewed it", async () => {
  const renewing = await connect({ url, token: await sign(3) });
  const { token } = await create("flo", "--expires", "3s");
  const [renewed, expiring] = await Promise.all([hangOn(renewing), connect({ url, token }).then(hangOn)]);
  await renewing.request("auth", { token: await sign(600) });
  await until(() => expiring.aborted);
  expect(renewed.aborted).toBe(false);
  expect((await get("v1/models", token)).status).toBe(401);
  expect((await ab("token", "list")).stdout).toMatch(/flo .* expired/);
});

test.concurrent("a process that takes a turn over stops it when its token is revoked", async () => {
  const [revoked, kept] = [await create("gil"), await create("gil")];
  const first = await setup.start();
  const client = await connect({ url: first.url, token: revoked.token });
  const sessionId = await client.create();
  const turn = client.send("session-message", { sessionId, content: WRITE });
  await client.next("question");
  await first.stop();
  const watcher = await connect({ url, token: kept.token });
  await watcher.request("session-resume", { sessionId });
  await watcher.next("question");
  await ab("token", "revoke", revoked.id);
  expect((await watcher.end(turn)).type).toBe("session.interrupted");
});
