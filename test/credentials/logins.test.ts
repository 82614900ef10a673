import { afterAll, beforeAll, expect, test } from "bun:test";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { SQL } from "bun";
import { openStore } from "../../src/store/open.ts";
import { runAb, scratch, spawnAb, tokenFor } from "../support/ab.ts";
import { startProvider } from "../support/oidc.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";
import { callAt, connectTo, logInAs, startTracker, tokenOf } from "../support/tracker.ts";
import { obedient, TRUSTED, take } from "./support.ts";

const LOGIN = connectTo("tracker");
const WHOAMI = callAt("tracker", "whoami");
const AB_SECRET_KEY = "made-up-secret-key-".repeat(2);

describeWith("initdb", "logins on two replicas", () => {
  let [postgres, provider, tracker, setup, servers, env] = [];
  let renewals = 0;

  beforeAll(async () => {
    [postgres, provider] = await Promise.all([startPostgres(), startProvider("http://127.0.0.1/")]);
    provider.provider.on("grant.success", ({ oidc }) => {
      if (oidc.params.grant_type === "refresh_token") renewals++;
    });
    tracker = startTracker(provider);
    const mcpServers = {
      tracker: { url: tracker.url, shared: true },
      personal: { url: tracker.url, headers: { Authorization: "Bearer ${user:TOKEN}" } },
    };
    env = {
      AB_STORE: await postgres.createDatabase(),
      AB_WORKSPACES: scratch(),
      AB_SECRET_KEY,
      AB_DEBUG: "1",
      AB_PUBLIC_URL: "https://agents.test/team/",
    };
    setup = deployment(obedient, { env, files: { "mcp.json": { mcpServers }, ...TRUSTED } });
    servers = await Promise.all([setup.start(), setup.start()]);
  });
  afterAll(async () => {
    await Promise.all(servers.map((server) => server.stop("SIGKILL")));
    for (const part of [provider, tracker]) part[Symbol.dispose]();
    await Promise.all([setup.model.stop(), postgres.remove()]);
  });

  /** The user's sockets, one on each replica. */
  async function signIn(user, at = servers) {
    const token = await tokenFor(user, env);
    return Promise.all(at.map(({ url }) => connect({ url, token })));
  }

  async function loggedIn(user) {
    const clients = await signIn(user);
    await Promise.all([take(clients[0], LOGIN), logInAs(clients[0], provider, user)]);
    return clients;
  }

  async function auditOf(user) {
    const store = await openStore({ url: env.AB_STORE });
    const records = (await Array.fromAsync(store.audit.read({ user })).finally(() => store.close())).flat();
    return records.flatMap(({ kind, name, decision }) => (/^log/.test(kind) ? [[kind, name, decision]] : []));
  }

  test("each user acts as themselves and has their own tools, behind one prefix", async () => {
    expect((await fetch(`${servers[0].url}/readyz`)).status).toBe(200);
    const [[ann, annElsewhere], [bob]] = await Promise.all([signIn("ann"), signIn("bob")]);
    expect(await take(ann, WHOAMI)).toContain("Call mcp__tracker__login first");
    const [forAnn, forBob] = await Promise.all([
      take(ann, LOGIN),
      take(bob, LOGIN),
      logInAs(ann, provider, "ann"),
      logInAs(bob, provider, "bob"),
    ]);
    expect([forAnn, forBob].map((text) => text.includes("mcp__tracker__admin"))).toEqual([true, false]);
    expect([await take(annElsewhere, WHOAMI), await take(bob, WHOAMI)]).toEqual([
      "You are ann.",
      "You are bob.",
    ]);
    expect(await take(bob, callAt("tracker", "admin"))).toContain("There is no tool");
    expect(await take(annElsewhere, LOGIN)).toBe(forAnn);
    expect(await take(ann, callAt("tracker", "leak"))).toMatch(
      /is \$\{user:access_token\}.*is \$\{user:access_token\}/s,
    );
    const prefixes = setup.model.requests.map(({ body }) => JSON.stringify([body.tools, body.system[0]]));
    expect(new Set(prefixes).size).toBe(1);
  });

  test("a forwarded link or a replayed address logs nobody in", async () => {
    const [[cat], [dan]] = await Promise.all([signIn("cat"), signIn("dan")]);
    const turns = [take(cat, LOGIN), take(dan, LOGIN)];
    const [forCat, forDan] = await Promise.all([cat.next("question"), dan.next("question")]);
    // Dan opens the link that Cat was given, and his browser comes back to the other replica.
    const address = await provider.authorize(forCat.link, "dan");
    expect(address.href).toStartWith("https://agents.test/team/mcp-login?");
    expect((await fetch(`${servers[1].url}${address.pathname}${address.search}`)).status).toBe(200);
    expect((await dan.answer(forCat, address.href)).payload.code).toBe("SESSION_NOT_FOUND");
    await dan.answer(forDan, address.href);
    await cat.answer(forCat, false);
    expect(await Promise.all(turns)).toEqual([
      expect.stringContaining("the user did not log in"),
      expect.stringContaining("not that of this login"),
    ]);

    // A code that was issued for another login does not fit this one's verifier.
    const turn = take(cat, LOGIN);
    const again = await cat.next("question");
    address.searchParams.set("state", new URL(again.link).searchParams.get("state"));
    await cat.answer(again, address.href);
    expect(await turn).toContain("could not log in");
    expect((await cat.answer(again, address.href)).payload.success).toBe(false);
    for (const client of [cat, dan])
      expect((await client.request("credential-list")).payload.credentials).toEqual([]);
    expect(await auditOf("dan")).toEqual([["login", "tracker", "failed"]]);
  });

  test("an answer crosses to the turn's replica sealed, and nothing stored or logged holds it", async () => {
    await using listener = new SQL(env.AB_STORE);
    const overheard = [];
    await listener.listen("ab_bus", (text) =>
      overheard.push(Buffer.from(text.split(" ")[3], "base64").toString()),
    );
    const [here, there] = await signIn("eve");
    const sessionId = await here.create();
    await there.request("session-resume", { sessionId });
    const turn = take(here, { calls: [...LOGIN.calls, ...connectTo("personal").calls] }, sessionId);
    const question = await there.next("question");
    const address = await provider.authorize(question.link, "eve");
    expect((await there.answer(question, address.href)).payload.success).toBe(true);
    await there.answer(await there.next("question"), tokenOf("eve"));
    expect((await turn).match(/Connected/g)).toHaveLength(2);
    await take(there, callAt("personal", "leak"), sessionId);
    await there.request("session-resume", { sessionId, after: 0 });

    const tables = await listener`SELECT tablename FROM pg_tables WHERE schemaname = 'public'`;
    const rows = await Promise.all(
      tables.map(({ tablename }) => listener.unsafe(`SELECT t::text FROM ${tablename} t`)),
    );
    const seen = [overheard, rows, here.frames, there.frames, setup.model.requests.map(({ body }) => body)];
    const all = JSON.stringify(seen) + servers.map((server) => server.stderr());
    expect(overheard.join()).toContain(question.requestId);
    expect(
      [...tracker.tokens, address.searchParams.get("code")].filter((secret) => all.includes(secret)),
    ).toEqual([]);
  });

  test("a rotating refresh token is spent once, however many calls wait on both replicas", async () => {
    const clients = await loggedIn("fay");
    await take(clients[1], WHOAMI);
    for (const round of [1, 2]) {
      renewals = 0;
      tracker.expire();
      const step = callAt("tracker", "whoami", "whoami", "whoami");
      const results = await Promise.all([...clients, ...clients].map((client) => take(client, step)));
      expect([round, new Set(results.join("\n").split("\n")), renewals]).toEqual([
        round,
        new Set(["You are fay."]),
        1,
      ]);
    }
  });

  test("a revoked login is asked for again, and the call then goes on", async () => {
    const granted = new Promise((resolve) => provider.provider.once("grant.saved", resolve));
    const [gus] = await loggedIn("gus");
    await (await granted).destroy();
    tracker.expire();
    const [result] = await Promise.all([take(gus, WHOAMI), logInAs(gus, provider, "gus")]);
    expect(result).toContain("You are gus.");
    expect((await auditOf("gus")).map(([, , decision]) => decision)).toEqual([
      "allowed",
      "unrenewed",
      "allowed",
    ]);
  });

  test("only its owner sees and removes a login, and that holds on every replica", async () => {
    const [[hal, elsewhere], [other]] = await Promise.all([loggedIn("hal"), signIn("ida")]);
    expect(await take(elsewhere, WHOAMI)).toBe("You are hal.");
    const { credentials } = (await hal.request("credential-list")).payload;
    expect(credentials).toEqual([{ id: expect.any(String), bundle: "test-agent", server: "tracker" }]);
    const remove = async (client) =>
      (await client.request("credential-remove", { credentialId: credentials[0].id })).payload.success;
    expect([await remove(other), await remove(hal), await remove(hal)]).toEqual([false, true, false]);
    expect(await take(elsewhere, WHOAMI)).toContain("needs a login");
    expect((await auditOf("hal")).at(-1)).toEqual(["logout", "tracker", undefined]);
  });

  test("a login is revoked at its provider, however it is removed", async () => {
    const revoked = [];
    provider.provider.on("refresh_token.destroyed", ({ accountId }) => revoked.push(accountId));
    const [[nia]] = await Promise.all(["nia", "ole", "pia", "rex", "sue"].map(loggedIn));
    const ab = (words, more) => runAb(words.split(" "), { cwd: setup.bundle, env: { ...env, ...more } });
    const idOf = async (user) =>
      JSON.parse((await ab(`credentials list --json --user ${user}`)).stdout)[0]?.id;
    await nia.request("credential-remove", { credentialId: await idOf("nia") });
    await ab(`credentials remove ${await idOf("ole")}`);
    await ab("mcp logout tracker --user pia");
    await ab("user delete rex");
    const keyless = await ab("mcp logout tracker --user sue", { AB_SECRET_KEY: "" });

    expect(revoked).toEqual(["nia", "ole", "pia", "rex"]);
    expect((await auditOf("nia")).at(-1)).toEqual(["logout", "tracker", undefined]);
    expect(keyless.stderr).toMatch(/not revoked at its provider: .*AB_SECRET_KEY is not set/);
    expect([await idOf("sue"), (await auditOf("sue")).at(-1)]).toEqual([
      undefined,
      ["logout", "tracker", "unrevoked"],
    ]);
  });

  test("a replica with a wrong or no key says so, asks for nothing and loses nothing", async () => {
    const [jon] = await loggedIn("jon");
    const others = await Promise.all(
      ["another-key-".repeat(3), ""].map((key) =>
        deployment(obedient, {
          env: { ...setup.env, AB_SECRET_KEY: key },
          files: { "mcp.json": { mcpServers: { tracker: { url: tracker.url } } } },
        }).start(),
      ),
    );
    servers.push(...others);
    const [wrong, none] = await signIn("jon", others);
    expect(await take(wrong, LOGIN)).toContain("encrypted with another key");
    expect(await take(none, LOGIN)).toContain("AB_SECRET_KEY is not set");
    expect(await take((await signIn("kim", others))[1], LOGIN)).toContain(
      "cannot be stored, because AB_SECRET_KEY",
    );
    expect(await take(jon, WHOAMI)).toBe("You are jon.");
  });

  test("the operator's login serves others on every replica once it is lent, unless they have their own", async () => {
    const [[lea], [, max]] = await Promise.all([loggedIn("lea"), signIn("max")]);
    const options = { cwd: setup.bundle, env };
    const child = spawnAb(["mcp", "login", "tracker", "--shared"], options);
    const lines = createInterface({ input: Readable.fromWeb(child.stderr) });
    for await (const line of lines)
      if (line.startsWith("http")) await fetch(await provider.authorize(line, "team"));
    expect(await child.exited).toBe(0);
    expect([await take(max, WHOAMI), await take(lea, WHOAMI)]).toEqual(["You are team.", "You are lea."]);
    const [{ id }] = JSON.parse((await runAb(["credentials", "list", "--json"], options)).stdout);
    expect((await runAb(["credentials", "remove", id], options)).stdout).toBe(`Removed ${id} of operator.\n`);
    expect(await take(max, WHOAMI)).toContain("needs a login");
  });
});
