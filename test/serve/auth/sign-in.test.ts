import { afterAll, beforeAll, expect, test } from "bun:test";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { openStore } from "../../../src/store/open.ts";
import { failureOf, makeBundle, runAb, scratch, until } from "../../support/ab.ts";
import { startBalancer } from "../../support/balancer.ts";
import { cookieJar, startProvider } from "../../support/oidc.ts";
import { startPostgres } from "../../support/postgres.ts";
import { describeWith } from "../../support/programs.ts";
import { connect, deployment } from "../../support/socket.ts";
import { button, SERVER_AWAY, say, sees, useBrowser } from "../../workbench/browser.ts";
import { hanging, post, reply } from "../front-ends-support.ts";

const ACCOUNTS = {
  stranger: { email: "stranger@elsewhere.test" },
  unverified: { email_verified: false },
  contractor: { email: "contractor@elsewhere.test", groups: ["sales", "support"] },
};
const ALLOW = ["--oidc-allow", "@example.com", "--oidc-allow", "groups=support"];

describeWith("initdb", "an identity provider, for two replicas below a path", () => {
  let [postgres, balancer, provider, setup, store, root, one, two] = [];
  beforeAll(async () => {
    [postgres, balancer] = await Promise.all([startPostgres(), startBalancer()]);
    root = `${balancer.url}/team/`;
    provider = await startProvider(root, ACCOUNTS);
    const url = await postgres.createDatabase();
    const env = { ...provider.env, AB_STORE: url, AB_WORKSPACES: scratch(), AB_TOKEN: "shared" };
    setup = deployment(reply, { env, args: [...provider.args, ...provider.jwtArgs, "--jwt-scope", "chat"] });
    [one, two] = await Promise.all([setup.start(ALLOW), setup.start(ALLOW)]);
    store = await openStore({ url, home: scratch() });
    balancer.use(one);
  });
  afterAll(async () => {
    await Promise.all([one.stop("SIGKILL"), two.stop("SIGKILL"), store.close(), setup.model.stop()]);
    for (const server of [balancer, provider]) server[Symbol.dispose]();
    await postgres.remove();
  });

  const ab = (...args) => runAb(args, { env: setup.env });
  const auditOf = async (user) => (await Array.fromAsync(store.audit.read({ user }))).flat();
  const loginsOf = async (account) =>
    (await auditOf(provider.userOf(account))).filter(({ kind }) => kind.startsWith("log"));
  /** Who a socket with these headers is, if anybody. */
  async function userOf({ url }, headers) {
    const client = await connect({ url }, { headers });
    const { payload } = await client.request("session-create");
    client.socket.close();
    return payload?.record.user;
  }

  test("a sign-in that one replica began ends at the other, and signing out stops its turn", async () => {
    const { response, headers } = await provider.signIn("operator", one, two);
    expect(response.headers.get("location")).toBe(root);
    expect(await userOf(one, headers)).toBe(`jwt:${provider.issuer}#operator`);
    expect((await ab("token", "list")).stdout).toContain("sign-in of operator@example.com");

    const client = await connect({ url: one.url }, { headers });
    const { prompt, request } = hanging(setup.model);
    client.send("session-message", { sessionId: await client.create(), content: prompt });
    const { signal } = await until(request);
    expect((await fetch(`${two.url}/auth/sign-out`, { method: "POST", headers })).status).toBe(204);
    expect(await client.closed).toBe(4001);
    await until(() => signal.aborted);
    expect(await userOf(two, headers)).toBeUndefined();
    expect(await loginsOf("operator")).toMatchObject([
      {
        kind: "login",
        decision: "allowed",
        name: provider.issuer,
        details: { signedInAs: "operator@example.com" },
      },
      { kind: "logout" },
    ]);
  });

  test("only those whom a rule admits get in, and only where that rule holds", async () => {
    for (const account of ["stranger", "unverified"]) {
      const { response, headers } = await provider.signIn(account, one);
      expect(response.headers.get("location")).toBe(`${root}#sign-in=refused`);
      expect(await userOf(one, headers)).toBeUndefined();
      expect(await loginsOf(account)).toMatchObject([{ kind: "login", decision: "denied" }]);
    }
    // Whoever only claims an address must not be exported or erased in its owner's place.
    const exported = await ab("user", "export", "unverified@example.com");
    expect(exported.stderr).toContain('no user has the name or address "unverified@example.com"');
    const { headers } = await provider.signIn("contractor", one);
    expect(await userOf(two, headers)).toBe(provider.userOf("contractor"));
    const stricter = await setup.start(ALLOW.slice(0, 2));
    expect(await userOf(stricter, headers)).toBeUndefined();
    await stricter.stop("SIGKILL");
  });

  test("a callback counts once, only in the browser that began it, and leads only to this server", async () => {
    async function begin(account, next = "") {
      const browser = cookieJar();
      const started = await browser.fetch(`${root}auth/sign-in?${new URLSearchParams({ next })}`);
      return { browser, back: await provider.authorize(started.headers.get("location"), account) };
    }
    const landing = async ({ browser, back }) => (await browser.fetch(back)).headers.get("location");
    const [ann, bob] = [await begin("ann", "healthz?a=b c"), await begin("bob", "//elsewhere.test/team/")];
    const cookie = ann.browser.cookie();
    expect(await landing({ browser: bob.browser, back: ann.back })).toBe(`${root}#sign-in=stale`);
    expect(await landing(ann)).toBe(`${root}healthz?a=b%20c`);
    expect(await landing(bob)).toBe(root);
    const again = await cookieJar().fetch(ann.back, { headers: { cookie } });
    expect(again.headers.get("location")).toBe(`${root}#sign-in=failed`);
    await until(() => one.stderr().includes("invalid_grant"));
    expect(await landing(await begin(""))).toBe(`${root}#sign-in=cancelled`);
  });

  test("the cookie speaks only for the chat page itself, and is no token", async () => {
    const { response, headers } = await provider.signIn("cat", one);
    const { cookie } = headers;
    expect(response.headers.getSetCookie().at(-1)).toMatch(/HttpOnly; SameSite=Lax/);
    // The guard lets these through, since the Origin is the Host, or is absent.
    for (const other of [
      { cookie },
      { cookie, origin: one.url },
      { ...headers, "sec-fetch-site": "same-site" },
    ]) {
      expect(await userOf(one, other)).toBeUndefined();
      expect((await fetch(`${one.url}/auth/sign-out`, { method: "POST", headers: other })).status).toBe(403);
    }
    const sessionId = await (await connect({ url: one.url }, { headers })).create();
    const list = async (site) =>
      (await fetch(`${root}sessions/${sessionId}/files`, { headers: { cookie, "sec-fetch-site": site } }))
        .status;
    expect(await Promise.all(["same-origin", "none", "same-site", "cross-site"].map(list))).toEqual([
      200, 200, 401, 401,
    ]);
    expect((await fetch(`${root}v1/models`, { headers })).status).toBe(401);
    expect((await post(`${root}mcp`, cookie.split("=")[1], {})).status).toBe(401);
    expect(await userOf(one, headers)).toBe(provider.userOf("cat"));
    await ab("token", "revoke", provider.userOf("cat"));
    expect(await userOf(one, headers)).toBeUndefined();
  });

  test("the official MCP client finds the provider, registers, and is the user of the chat page", async () => {
    const kept = {};
    const keep = (name) => (value) => Reflect.set(kept, name, value);
    const redirectUrl = `${balancer.url}/client`;
    const authProvider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
      clientInformation: () => kept.client,
      saveClientInformation: keep("client"),
      tokens: () => kept.tokens,
      saveTokens: keep("tokens"),
      codeVerifier: () => kept.verifier,
      saveCodeVerifier: keep("verifier"),
      discoveryState: () => kept.discovery,
      saveDiscoveryState: keep("discovery"),
      redirectToAuthorization: keep("url"),
    };
    const endpoint = `${root}agents/test-agent/mcp`;
    const transport = () => new StreamableHTTPClientTransport(new URL(endpoint), { authProvider });
    const client = new Client({ name: "test", version: "1" });
    const first = transport();
    expect(await failureOf(client.connect(first))).toBeInstanceOf(UnauthorizedError);
    expect(Object.fromEntries(kept.url.searchParams)).toMatchObject({ resource: endpoint, scope: "chat" });
    await first.finishAuth((await provider.authorize(kept.url, "dan")).searchParams);
    // The access token has no address in it, so the rules know him only from a sign-in.
    const early = await post(endpoint, kept.tokens.access_token, {});
    expect([early.status, await early.text()]).toEqual([403, expect.stringContaining(`Sign in at ${root}`)]);
    const page = await connect({ url: two.url }, await provider.signIn("dan", two));
    await client.connect(transport());
    const { structuredContent } = await client.callTool({
      name: "chat",
      arguments: { message: "say Hello" },
    });
    await client.close();
    expect(structuredContent.answer).toBe("Hello");

    expect(JSON.stringify(await page.request("session-list"))).toContain(structuredContent.sessionId);
    // It was issued for that endpoint alone.
    const elsewhere = await post(`${root}mcp`, kept.tokens.access_token, {});
    expect(elsewhere.headers.get("www-authenticate")).toBe(
      `Bearer error="invalid_token", resource_metadata="${root}.well-known/oauth-protected-resource/mcp", scope="chat"`,
    );
    // RFC 9728 puts the prefix after the well-known part.
    expect(
      await (await fetch(`${balancer.url}/.well-known/oauth-protected-resource/team/mcp`)).json(),
    ).toEqual({
      resource: `${root}mcp`,
      authorization_servers: [provider.issuer],
      scopes_supported: ["chat"],
      bearer_methods_supported: ["header"],
    });
  });

  describeWith("chromium", "in a browser", () => {
    const open = useBrowser();

    test("a user is refused, signs in as another, chats, stays signed in, and signs out", async () => {
      const page = await open(root, { expected: new RegExp(`^${provider.issuer}/|${SERVER_AWAY.source}`) });
      const signIn = button(page, `Sign in at ${new URL(provider.issuer).host}`);
      async function logIn(account, replica) {
        await signIn.click();
        await page.getByLabel("Account").fill(account);
        balancer.use(replica);
        await button(page, "Continue").click();
      }
      await logIn("stranger", two);
      await sees(page.getByRole("alert"), "not admitted");
      await logIn("eve", one);
      await say(page, "say Welcome");
      await sees(page.getByRole("log"), "tokens in");
      expect(await page.evaluate(() => document.cookie)).toBe("");
      await page.reload();
      await page.getByTitle("Signed in as eve@example.com").waitFor();

      const upload = { method: "PUT", body: "Notes" };
      const fileOf = async (user) =>
        `sessions/${(await until(async () => (await store.sessions.list({ user }, 1))[0])).id}/files/a.txt`;
      const call = (tab, ...request) => tab.evaluate(async (args) => (await fetch(...args)).text(), request);
      const hers = await fileOf(provider.userOf("eve"));
      await call(page, hers, upload);
      expect(await call(page, hers)).toBe("Notes");

      // A tab with a token is that token's user, and leaves the sign-in alone.
      const other = await page.context().newPage();
      await other.goto(`${root}#token=shared`);
      await say(other, "say Mine");
      const its = await fileOf("operator");
      await call(other, its, { ...upload, headers: { authorization: "Bearer shared" } });
      expect(await call(other, its)).toBe("Notes");

      await button(page, "Sign out").click();
      await signIn.click();
      // The provider still knows her, but is told to ask.
      await page.getByLabel("Account").waitFor();
      expect((await loginsOf("eve")).map(({ kind }) => kind)).toEqual(["login", "logout"]);
    });
  });
});

test("flags that would admit the wrong people, or could not work, are refused", async () => {
  const provider = ["--oidc-issuer", "https://id.test", "--oidc-client-id", "ab"];
  const placed = [...provider, "--public-url", "https://ab.test"];
  const cases = {
    "say who may sign in": placed,
    "is not a rule": [...placed, "--oidc-allow", "example.com"],
    "needs --public-url": [...provider, ...ALLOW],
    "--oidc-client-id": provider.slice(0, 2),
    "must be an https:// URL": ["--oidc-issuer", "http://id.test", "--oidc-client-id", "ab"],
    contradict: [...provider, "--no-auth"],
  };
  for (const [message, args] of Object.entries(cases)) {
    expect((await runAb(["serve", "--bundle", makeBundle(), ...args])).stderr).toContain(message);
  }
});
