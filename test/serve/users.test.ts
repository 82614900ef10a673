import { expect, test } from "bun:test";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { runAb, tokenFor } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { connect, served } from "../support/socket.ts";

const TRUSTED = {
  "policies/approval.json": { policy: "trusted" },
  "USER.md": "## Team\n\nWe ship on Fridays.\n",
};

/** The prompt is the call to make, and its result is the answer. */
const obey = ({ last }) => (last.role === "tool" ? last.text : { calls: [JSON.parse(last.text)] });
const call = async (client, tool, args) =>
  (await client.say(await client.create(), JSON.stringify({ tool, args }))).payload.content;

const connectAs = async (s, user) => connect({ url: s.server.url, token: await tokenFor(user, s.env) });

test("to anyone else, the operator included, a user's session does not exist", async () => {
  await using s = await served([{ calls: [{ tool: "write", args: { path: "a", content: "b" } }] }, "Done."]);
  const [alice, bob] = [await connectAs(s, "alice"), await connectAs(s, "bob")];
  const sessionId = await alice.create();
  const turn = alice.say(sessionId, "Write");
  const question = await alice.next("question");

  for (const other of [bob, s.client]) {
    for (const [type, fields] of [
      ["session-message", { content: "Hello" }],
      ["session-answer", { ...question, answer: true, type: "session-answer" }],
      ["session-interrupt", {}],
      ["session-resume", { after: 0 }],
      ["session-close", {}],
    ]) {
      const { payload } = await other.request(type, { ...fields, sessionId });
      expect(payload).toEqual({ code: "SESSION_NOT_FOUND", message: `There is no session ${sessionId}.` });
    }
    expect(JSON.stringify(await other.request("session-list"))).not.toContain(sessionId);
  }
  for (const type of ["bundle:load", "bundle:info", "bundle:unload"]) {
    expect(await bob.request(type, type === "bundle:load" && { bundlePath: s.bundle })).toMatchObject({
      ok: false,
      error: expect.stringContaining("operator"),
    });
  }
  await alice.answer(question, true);
  expect((await turn).payload.content).toBe("Done.");
  expect(bob.frames.filter((frame) => frame.sessionId === sessionId && frame.type !== "error")).toEqual([]);

  expect((await alice.request("auth", { token: await tokenFor("bob", s.env) })).success).toBe(false);
});

test("memories, seeds and workspaces are each user's own", async () => {
  await using s = await served(obey, {
    files: { ...TRUSTED, "policies/sandbox.json": { scope: "assistant" } },
  });
  const [alice, bob] = [await connectAs(s, "alice"), await connectAs(s, "bob")];
  const [memoryId] = (await call(alice, "remember", { content: "My salary is private" })).match(/mem_\w+/);
  const [seedId] = s.model.requests[0].system.match(/mem_\w+/);
  await call(alice, "forget", { id: seedId });
  await call(alice, "write", { path: "diary.txt", content: "Dear diary" });
  expect(await call(alice, "read", { path: "diary.txt" })).toContain("Dear diary");
  const { system } = s.model.requests.at(-1);
  expect([system.includes("salary"), system.includes("Fridays")]).toEqual([true, false]);
  expect(await call(alice, "remember", { content: "For all", scope: "global" })).toStartWith("Invalid input");

  const [diary] = new Bun.Glob("**/diary.txt").scanSync({ cwd: s.env.HOME, dot: true, absolute: true });
  expect(diary).toContain("workspaces");
  expect(await call(bob, "recall", { query: "salary" })).toBe("No memory matches.");
  expect(await call(bob, "forget", { id: memoryId })).toContain("no memory");
  for (const path of ["diary.txt", diary]) expect(await call(bob, "read", { path })).not.toContain("Dear");
  expect(s.model.requests.at(-1).system).toContain("Fridays");
  expect(s.model.requests.at(-1).system).not.toContain("salary");
});

test("revoking a token closes its live connections and no others", async () => {
  await using s = await served("Hi");
  const token = await tokenFor("alice", s.env);
  const [alice, bob] = [await connect({ url: s.server.url, token }), await connectAs(s, "bob")];
  await runAb(["token", "revoke", "alice"], { env: s.env });
  expect(await alice.closed).toBe(4001);
  expect(await (await connect({ url: s.server.url, token })).closed).toBe(4001);
  expect((await bob.request("ping")).type).toBe("pong");
});

test("a user's running turns are limited, and an ended one frees its place", async () => {
  await using s = await served(({ last }) => ({ text: "Hi", hold: last.text === "Wait" && FOREVER }), {
    args: ["--max-user-turns", "1"],
  });
  const [alice, bob] = [await connectAs(s, "alice"), await connectAs(s, "bob")];
  const [first, second] = [await alice.create(), await alice.create()];
  await alice.request("session-message", { sessionId: first, content: "Wait" });
  expect((await alice.say(second, "Hello")).payload.code).toBe("TOO_MANY_TURNS");
  expect((await bob.say(await bob.create(), "Hello")).type).toBe("assistant.final");
  await alice.request("session-interrupt", { sessionId: first });
  expect((await alice.say(second, "Hello")).type).toBe("assistant.final");
});

test("questions that were left open do not lock their user out, but are limited too", async () => {
  await using s = await served(
    { calls: [{ tool: "ask", args: { question: "Well?" } }] },
    { args: ["--max-user-turns", "1"] },
  );
  const alice = await connectAs(s, "alice");
  for (let turn = 0; turn < 16; turn++) {
    const started = await alice.request("session-message", {
      sessionId: await alice.create(),
      content: "Go",
    });
    expect(started.type).toBe("turn.started");
    await alice.next("question");
  }
  expect((await alice.say(await alice.create(), "Go")).payload.code).toBe("TOO_MANY_TURNS");
});

test("a gateway must name its end user, who is apart from everybody else", async () => {
  await using s = await served("Hi");
  const server = { url: s.server.url, token: await tokenFor("webui", s.env, ["--gateway"]) };
  const userOf = async (client) => (await client.request("session-create")).payload.record.user;
  expect(await userOf(await connect(server, { headers: { "x-ab-user": "operator" } }))).toBe(
    "gateway:webui:operator",
  );
  expect(await userOf(await connect(server, { headers: { "x-openwebui-user-id": "7" } }))).toBe(
    "gateway:webui:7",
  );
  expect(await (await connect(server)).closed).toBe(4001);
  const plain = { url: s.server.url, token: await tokenFor("alice", s.env) };
  expect(await userOf(await connect(plain, { headers: { "x-ab-user": "bob" } }))).toBe("alice");
});

test("a JWT counts only from the issuer, for the audience, with its key, and until it expires", async () => {
  const [real, forged] = [await generateKeyPair("ES256"), await generateKeyPair("ES256")];
  const keys = [await exportJWK(real.publicKey)];
  using issuer = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json({ keys }) });
  await using s = await served("Hi", {
    args: ["--jwt-issuer", "https://id.test", "--jwt-audience", "ab", "--jwt-jwks", issuer.url.href],
  });
  const now = () => Math.floor(Date.now() / 1000);
  const claimsOf = (claims) => ({
    iss: "https://id.test",
    aud: "ab",
    sub: "operator",
    exp: now() + 600,
    ...claims,
  });
  const sign = (claims, key = real.privateKey) =>
    new SignJWT(claimsOf(claims)).setProtectedHeader({ alg: "ES256" }).sign(key);
  const statusOf = async (token) =>
    (await fetch(`${s.server.url}/v1/models`, { headers: { authorization: `Bearer ${await token}` } }))
      .status;

  const unsigned = `${[{ alg: "none" }, claimsOf()].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".")}.`;
  const bad = [
    { iss: "https://other.test" },
    { aud: "other" },
    { exp: now() - 5 },
    { exp: undefined },
    { sub: undefined },
  ];
  for (const token of [...bad.map((claims) => sign(claims)), sign({}, forged.privateKey), unsigned]) {
    expect(await statusOf(token)).toBe(401);
  }
  expect(await statusOf(sign())).toBe(200);
  const client = await connect({ url: s.server.url, token: await sign() });
  expect((await client.request("session-create")).payload.record.user).toBe("jwt:https://id.test#operator");
  expect(await (await connect({ url: s.server.url, token: await sign({ exp: now() + 2 }) })).closed).toBe(
    4001,
  );
});
