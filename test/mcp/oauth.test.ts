import { expect, test } from "bun:test";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../src/system/ids.ts";
import { describeError } from "../../src/wire/failure.ts";
import { makeBundle, runAb, scratch, spawnAb, until, writeFiles } from "../support/ab.ts";
import { startProtectedServer } from "./oauth-server.ts";
import { closeAfterEach, countingServer, listen, remote, setUp, startFailure } from "./support.ts";

closeAfterEach();

/** A bundle with one protected server, and `ab mcp` as its operator runs it. */
function operator(server = startProtectedServer(), entry = {}) {
  const home = join(scratch(), "ab");
  const cwd = makeBundle({
    "mcp.json": { mcpServers: { c: { url: server.url, ...entry }, local: { command: "true" } } },
  });
  const options = { cwd, env: { AB_HOME: home } };

  async function logIn(browse = fetch, ...flags) {
    const child = spawnAb(["mcp", "login", "c", ...flags], options);
    let stderr = "";
    (async () => {
      for await (const chunk of child.stderr) stderr += Buffer.from(chunk);
    })();
    await browse(await until(() => /^(http.*)\n/m.exec(stderr)?.[1]));
    return { code: await child.exited, stdout: await child.stdout.text(), stderr: () => stderr };
  }

  return {
    ...server,
    logIn,
    home,
    ab: (...args) => runAb(["mcp", ...args], options),
    agent: (url = server.url, key = "test-agent") => setUp([remote("c", url)], { home, key }),
  };
}

test("a login is stored for its owner alone, reaches a running agent, and ends with logout", async () => {
  const { ab, agent, logIn, home, state, url } = operator(undefined, { headers: { "X-Team": "blue" } });
  const running = agent();
  expect(await startFailure(running)).toContain("ab mcp login c");
  expect(state.registrations).toBe(0);
  expect((await ab("list")).stdout).toMatch(/^c +streamable-http +none +http.*\nlocal +stdio +- +true$/m);

  expect(await logIn()).toMatchObject({ code: 0, stdout: 'Logged in to "c".\n' });
  expect([join(home, "secret-key"), home].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
  expect(state.headers).not.toContain("x-team");
  expect(JSON.parse((await ab("list", "--json")).stdout)[0]).toEqual({
    name: "c",
    transport: "streamable-http",
    optional: false,
    shared: false,
    login: "logged in",
    target: url,
  });
  await until(async () => !(await startFailure(running)));
  expect(await running.call("mcp__c__count")).toBe("1");

  expect((await ab("logout", "c")).stdout).toBe('Logged out of "c".\n');
  await expect(running.call("mcp__c__count")).rejects.toThrow("needs a login");
});

test.each([false, true])(
  "a login is lent to other users only with --shared (entry shared: %j)",
  async (shared) => {
    const { ab, logIn, expire, home, url } = operator();
    await logIn(fetch, "--shared");
    const { call, mcp } = setUp([remote("c", url, { shared })], { home, served: {} });
    await mcp.load();
    await logIn();
    const later = setUp([remote("c", url, { shared })], { home, served: {} });
    expect(await startFailure(later)).toContain("needs a login");
    const count = (user) => call("mcp__c__count", {}, { user }).catch(describeError);
    const refusal = /needs a login.*\n.*in ab's own chat/;
    expect(await count("ann")).toMatch(refusal);
    expect(await count(":anonymous")).toMatch(refusal);
    expect(await count("operator")).toBe("1");

    expect((await logIn(fetch, "--shared")).stdout).toBe('Logged in to "c", for all users.\n');
    expire();
    expect([await count("ann"), await count("bob")]).toEqual(["2", "3"]);
    expect((await ab("list")).stdout).toContain("logged in, shared");

    await logIn();
    expect(await count("ann")).toMatch(refusal);
  },
);

test("an entry can name a registered client and its scopes", async () => {
  const { logIn, state } = operator(undefined, {
    oauth: { clientId: "${ID:-ours}", scope: "a b", other: 1 },
  });
  let query = null;
  const { code } = await logIn((page) => {
    query = new URL(page).searchParams;
    return fetch(page);
  });
  expect([code, query.get("client_id"), query.get("scope"), state.registrations]).toEqual([
    0,
    "ours",
    "a b",
    0,
  ]);
});

test("a login serves only its own bundle and URL", async () => {
  const { agent, logIn, url } = operator();
  await logIn();
  expect(await startFailure(agent())).toBeUndefined();
  expect(await startFailure(agent(url, "another-bundle"))).toContain("needs a login");
  expect(await startFailure(agent(`${url}?tenant=2`))).toContain("needs a login");
});

test("an expired token is renewed once for all who wait, and the new one is stored", async () => {
  const { agent, logIn, expire, state } = operator();
  await logIn();
  const agents = [agent(), agent()];
  await Promise.all(agents.map(startFailure));
  for (const issued of [2, 3]) {
    expire();
    await Promise.all([...agents, ...agents].map(({ call }) => call("mcp__c__count")));
    expect(state.issued).toBe(issued);
  }
  expect(await agent().call("mcp__c__count")).toBe("9");
});

test("an outage of the authorization server costs no login, and a revoked one says how to log in", async () => {
  const { agent, logIn, expire, state } = operator();
  await logIn();
  const { call, mcp } = agent();
  await mcp.load();
  expire();
  state.fault = () => new Response("down", { status: 503 });
  await expect(call("mcp__c__count")).rejects.toThrow("could not be renewed");
  state.fault = undefined;
  expect(await call("mcp__c__count")).toBe("1");
  Object.assign(expire(), { refresh: "revoked" });
  expect(await call("mcp__c__count").catch(describeError)).toMatch(
    /has expired \(invalid_grant\)\nRun `ab mcp login c`/,
  );
});

test("an answer with the wrong state is ignored, and a refusal leaves the stored login alone", async () => {
  const { logIn, agent, state } = operator();
  await logIn();
  const { code, stderr } = await logIn(async (page) => {
    const query = new URL(page).searchParams;
    expect((await fetch(`${query.get("redirect_uri")}?code=made-up&state=wrong`)).status).toBe(400);
    await fetch(`${query.get("redirect_uri")}?error=access_denied&state=${query.get("state")}`);
  });
  expect(code).toBe(1);
  await until(() => stderr().includes('could not log in to "c": access was refused (access_denied)'));
  expect([await agent().call("mcp__c__count"), state.issued]).toEqual(["1", 1]);
});

test("a login in a file of version 0.1 moves into the store and is renewed, and an unknown one is refused", async () => {
  const { agent, home, state, url } = operator();
  const { origin } = new URL(url);
  Object.assign(state, { access: "other", refresh: "kept" });
  const grant = {
    client: { client_id: "client", issuer: origin },
    tokens: { token_type: "Bearer", access_token: "expired", refresh_token: "kept", issuer: origin },
    discovery: { authorizationServerUrl: origin },
  };
  const file = `mcp-logins/${sha256(JSON.stringify(["test-agent", url]))}.json`;
  writeFiles(home, { [file]: { version: 2, grant } });
  expect(await startFailure(agent())).toMatch(/not JSON of version 1\nDelete .*mcp-logins/);
  writeFiles(home, { [file]: { version: 1, grant } });
  expect(await Promise.all([agent(), agent()].map(startFailure))).toEqual([undefined, undefined]);
  expect([existsSync(join(home, file)), state.issued]).toEqual([false, 1]);
});

test.each([
  ["cc", {}, 'did you mean "c"?'],
  ["local", {}, "is a stdio server"],
  ["c", { headers: { authorization: "Bearer ${HOME}" } }, "an Authorization header of its own"],
  ["c", {}, "it does not ask for a login"],
])("login to %s %j explains: %s", async (name, entry, message) => {
  const { handle } = countingServer();
  const { url } = listen((request) =>
    request.url.endsWith("/mcp") ? handle(request) : new Response(null, { status: 404 }),
  );
  expect(await operator({ url: `${url}mcp` }, entry).ab("login", name)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
});
