import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { callTool } from "../../src/agent/pipeline/pipeline.ts";
import { createPolicy } from "../../src/agent/pipeline/policy.ts";
import { sha256 } from "../../src/system/ids.ts";
import { LearningMask, maskAll } from "../../src/system/masking.ts";
import { closeAfterEach, countingServer, listen, remote, setUp } from "../mcp/support.ts";
import { makeBundle, runAb, tokenFor, until, writeFiles } from "../support/ab.ts";
import { connect, deployment } from "../support/socket.ts";
import { callAt, connectTo, startTracker, tokenOf } from "../support/tracker.ts";
import { contentsOf, obedient, take } from "./support.ts";

closeAfterEach();

const HEADERS = { Authorization: "Bearer ${user:TOKEN}" };
const LOCAL = {
  command: process.execPath,
  args: [join(import.meta.dir, "../support/tracker.ts")],
  env: { TOKEN: "${user:TOKEN}" },
};
const TOOL = `export default {
  description: "Uses a secret", risk: "low", input: { type: "object" },
  async run({ fails }, { secret, progress }) {
    const key = await secret("API_KEY");
    console.log("printed", key);
    progress("using " + key);
    if (fails) throw new Error("refused " + key);
    return { [key]: key.slice(-3) };
  },
};`;
const use = (...inputs) => ({ calls: inputs.map((args) => ({ tool: "use", args })) });

let [tracker, setup, server] = [];
beforeAll(async () => {
  tracker = startTracker();
  const files = {
    "mcp.json": { mcpServers: { remote: { url: tracker.url, headers: HEADERS }, local: LOCAL } },
    "policies/approval.json": { policy: "trusted", deny: ["mcp__remote__admin"] },
    "tools/use.ts": TOOL,
    "subagents/clerk.md": "---\ndescription: Looks things up\ntools: mcp__remote__whoami\n---\nLook it up.",
    "hooks/tool/after.ts": "export default (event) => console.log(JSON.stringify(event));",
  };
  setup = deployment(obedient, { files, env: { AB_DEBUG: "1" } });
  server = await setup.start();
});
afterAll(async () => {
  tracker[Symbol.dispose]();
  await Promise.all([server.stop(), setup.model.stop()]);
});

const signIn = async (user) => connect({ url: server.url, token: await tokenFor(user, setup.env) });

/** Takes the step, and answers its one question. */
async function giving(client, step, answer) {
  const turn = take(client, step);
  await client.answer(await client.next("question"), answer);
  return turn;
}

function expectHidden(secret, client) {
  const seen = JSON.stringify([client.frames, setup.model.requests.map(({ body }) => body)]);
  expect([seen, server.stderr(), contentsOf(setup.env.HOME)].map((text) => text.includes(secret))).toEqual([
    false,
    false,
    false,
  ]);
}

test.if(process.platform === "linux")(
  "a stdio server does not outlive the secret that it was started with",
  async () => {
    const ida = await signIn("ida");
    const children = () =>
      Bun.spawnSync(["ps", "-o", "pid=", "--ppid", `${server.child.pid}`])
        .stdout.toString()
        .match(/\d+/g);
    const holds = (pid) =>
      Bun.file(`/proc/${pid}/environ`)
        .text()
        .then(
          (text) => text.includes(tokenOf("ida")),
          () => false,
        );
    const isHeld = async () => (await Promise.all((children() ?? []).map(holds))).includes(true);
    await giving(ida, connectTo("local"), tokenOf("ida"));
    expect(await isHeld()).toBe(true);
    const [{ id }] = (await ida.request("credential-list")).payload.credentials;
    await ida.request("credential-remove", { credentialId: id });
    await until(async () => !(await isHeld()), 10_000);
  },
);

test("a token is asked for once for each server, and is masked wherever it comes back", async () => {
  const ann = await signIn("ann");
  for (const name of ["remote", "local"]) {
    expect(await giving(ann, connectTo(name), ` ${tokenOf("ann")}\n`)).toContain(`mcp__${name}__whoami`);
    expect(await take(ann, callAt(name, "whoami"))).toBe("You are ann.");
    expect(await take(ann, callAt(name, "leak"))).toBe(
      "Your token is ${user:TOKEN}.\n[Resource a:b]\nIt is ${user:TOKEN}.",
    );
  }
  expect(ann.all("question").map(({ secret, question }) => [secret, question.split(" needs")[0]])).toEqual([
    [true, `The MCP server "remote" at ${new URL(tracker.url).host}`],
    [true, 'The MCP server "local"'],
  ]);
  expect(server.stderr()).toContain("Starting with ${user:TOKEN}");
  expectHidden(tokenOf("ann"), ann);

  expect(await take(ann, connectTo("remote"))).not.toContain("admin");
  expect(await take(ann, callAt("remote", "admin"))).toContain("Denied");
  expect(await giving(ann, connectTo("local", { again: true }), tokenOf("anna"))).toContain("Connected");
  expect(await take(ann, callAt("local", "whoami"))).toContain("You are anna.");
});

test("a subagent can have the user log in, and gets only the tools that it lists", async () => {
  const gus = await signIn("gus");
  const task = (step) => ({
    calls: [{ tool: "task", args: { agent: "clerk", prompt: JSON.stringify(step) } }],
  });
  const listed = await giving(gus, task(connectTo("remote")), tokenOf("gus"));
  expect(listed.match(/mcp__\w+/g)).toEqual(["mcp__remote__whoami"]);
  expect(await take(gus, task(callAt("remote", "whoami")))).toBe("You are gus.");
  expect(await take(gus, task(callAt("remote", "leak")))).toContain("There is no tool");
});

test.each([
  [false, "the user did not give TOKEN"],
  ["abc", "it must have 4 to 16384 characters"],
  ["x".repeat(20_000), "it must have 4 to 16384 characters"],
  ["two\r\nX-Lines: 1", "it must be one line"],
  ["令牌令牌", "a character that HTTP does not allow"],
  ["not-a-token", "it refuses the login (HTTP 401)"],
])("a token that is no good is explained, and asked for again (%#)", async (answer, message) => {
  const client = await connect(server);
  expect(await giving(client, connectTo("remote"), answer)).toContain(message);
});

test("calls that run side by side share one question for ctx.secret, which is each user's own", async () => {
  const [bob, cat] = await Promise.all([signIn("bob"), signIn("cat")]);
  const results = await giving(bob, use({}, { fails: true }), tokenOf("bob"));
  expect(results.split("\n").sort()).toEqual([
    "tools/use.ts failed: refused ${user:API_KEY}",
    '{"${user:API_KEY}":"bob"}',
  ]);
  expect(await giving(cat, use({}), tokenOf("cat"))).toContain('"cat"');
  expect([await take(bob, use({})), bob.all("question").length]).toEqual(['{"${user:API_KEY}":"bob"}', 1]);
  expect(server.stderr()).toContain("printed ${user:API_KEY}");
  expectHidden(tokenOf("bob"), bob);
});

test("/v1, MCP and A2A ask for nothing, and use what was given in the chat", async () => {
  const token = await tokenFor("dan", setup.env);
  const text = JSON.stringify({ calls: [...connectTo("remote").calls, ...use({}).calls] });
  const rpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
  const requests = {
    "/v1/chat/completions": { model: "test-agent", messages: [{ role: "user", content: text }] },
    "/mcp": rpc("tools/call", { name: "chat", arguments: { message: text } }),
    "/a2a": rpc("SendMessage", { message: { messageId: "m", role: "ROLE_USER", parts: [{ text }] } }),
  };
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "a2a-version": "1.0",
  };
  const post = async (path) =>
    (
      await fetch(server.url + path, { method: "POST", headers, body: JSON.stringify(requests[path]) })
    ).text();
  for (const path of Object.keys(requests)) {
    expect(await post(path)).toMatch(
      /needs the user's TOKEN.*ab's own chat.*needs the user's API_KEY.*ab's own chat/s,
    );
  }
  await giving(await connect({ url: server.url, token }), connectTo("remote"), tokenOf("dan"));
  expect(await post("/v1/chat/completions")).toContain("Connected to remote");
});

test("`ab mcp login` stores a token, which is not sent once the entry names another address", async () => {
  const entryAt = (url) => ({ "mcp.json": { mcpServers: { remote: { url, headers: HEADERS } } } });
  const options = {
    cwd: makeBundle(entryAt(tracker.url)),
    env: { HOME: setup.env.HOME, AB_STORE: join(makeBundle(), "ab.db") },
  };
  const probe = async () => Object.values(await runAb(["validate", "--probe"], options)).join();
  expect(await probe()).toMatch(/needs the user's TOKEN.*ab mcp login remote/s);
  expect(await runAb(["mcp", "login", "remote"], { ...options, input: `${tokenOf("eve")}\n` })).toMatchObject(
    { code: 0 },
  );
  expect(await probe()).toEndWith(",0");
  using other = startTracker();
  writeFiles(options.cwd, entryAt(other.url));
  expect([await probe(), other.tokens.size]).toEqual([expect.stringContaining("needs the user's TOKEN"), 0]);
  expect((await runAb(["mcp", "logout", "remote"], options)).stdout).toContain("Logged out");
  expect((await runAb(["credentials", "list", "--json"], options)).stdout.trim()).toBe("[]");
});

test.each([{ url: "https://example.com/${user:A}" }, { command: "a", args: ["${B:-${user:A}}"] }])(
  "a user's secret may not stand in %j",
  async (entry) => {
    const { code, stdout, stderr } = await runAb([
      "validate",
      makeBundle({ "mcp.json": { mcpServers: { entry } } }),
    ]);
    expect([code, stdout + stderr]).toEqual([
      1,
      expect.stringContaining('may stand only in "headers" or "env"'),
    ]);
  },
);

test("in a public turn, a call with the user's own token needs approval whatever the policy", async () => {
  const entries = [
    remote("own", tracker.url, { headers: HEADERS }),
    remote("team", tracker.url, { headers: { Authorization: `Bearer ${tokenOf("team")}` } }),
  ];
  const { pool, bundle, scope, mcp } = setUp(entries);
  const context = { ...scope, sessionId: "s", signal: new AbortController().signal };
  const lease = pool.lease(bundle, entries[0]);
  await lease.withLogin({ ...context, askSecret: async () => tokenOf("fay") }, () => lease.lists(scope));
  const policy = createPolicy(
    { policy: "autopilot", allow: [], ask: [], deny: [] },
    { maxApproval: "autopilot", allow: [] },
  );
  const tools = (await mcp.load()).tools.filter(({ origin }) => origin.name === "whoami");
  const denials = (isPublic) =>
    Promise.all(
      tools.map(
        async (tool) =>
          (await callTool(tool, {}, context, { policy, isPublic, approve: async () => "user" })).denial,
      ),
    );
  expect([await denials(true), await denials(false)]).toEqual([
    ["user", undefined],
    [undefined, undefined],
  ]);
});

test("an instance that users have in common never reconnects with the login of the user who started it", async () => {
  const asked = [];
  const { handle, restart } = countingServer();
  const { url } = listen((request) => {
    asked.push(request.headers.get("authorization"));
    return handle(request);
  });
  const entry = remote("c", url, { shared: true, headers: { "X-Folder": "${WORKSPACE}" } });
  const { pool, call } = setUp([entry], { served: {} });
  await call("mcp__c__count", {}, { user: "ann" });
  const key = { user: "ann", bundle: "test-agent", server: "c", address: sha256(entry.url) };
  await (await pool.credentials()).save(key, { id: "1", grant: { tokens: { access_token: "of-ann" } } });
  restart();
  await call("mcp__c__count", {}, { user: "bob" });
  expect(new Set(asked)).toEqual(new Set([null]));
  await call("mcp__c__count", {}, { user: "ann" });
  expect(asked.at(-1)).toBe("Bearer of-ann");
});

test("a secret is masked in any of its usual spellings, anywhere in a value", () => {
  const spellings = [
    String,
    encodeURIComponent,
    (text) => JSON.stringify(text),
    (text) => Buffer.from(text).toString("base64"),
  ];
  const secrets = fc.string({ unit: "grapheme", minLength: 3 }).map((text) => `made-up${text}!`);
  const property = fc.property(secrets, fc.constantFrom(...spellings), (secret, spell) => {
    const mask = new LearningMask();
    mask.learn("S", secret);
    const masked = JSON.stringify(maskAll({ list: [`a ${spell(secret)}`], [spell(secret)]: 1 }, mask.text));
    expect([masked.match(/\$\{S\}/g).length, /made-up|bWFkZS11/.test(masked)]).toEqual([2, false]);
  });
  fc.assert(property, { seed: 1 });
});
