// A real OpenID provider on loopback, and the ways to sign in to `ab serve` through it.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";

const CLIENT = { client_id: "ab", client_secret: "made-up-client-secret" };
const LOGIN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><input name="login" aria-label="Account"><button>Continue</button></form>`;

/**
 * Any account can sign in. `ann` has the verified address ann@example.com, unless `accounts.ann` gives other claims.
 * `args` and `env` make `ab serve` at `publicUrl` use it; add `--oidc-allow`. `jwtArgs` make it accept its access tokens,
 * which any client can register for. `userOf(account)` is the user's name in `ab`.
 */
export async function startProvider(publicUrl, accounts = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  // By this name it is another site than a server at 127.0.0.1.
  const issuer = `http://localhost:${server.address().port}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [`${publicUrl}auth/callback`] }],
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["made-up-cookie-key"] },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    scopes: ["openid", "offline_access", "chat"],
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600, RefreshToken: 600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, ...accounts[sub] }),
    }),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: "chat", accessTokenFormat: "jwt" }),
      },
    },
  });

  /** Asks for the account's name, and consents to everything. With no name, the user has declined. */
  async function interact(request, response) {
    if (
      request.method === "GET" &&
      (await provider.interactionDetails(request, response)).prompt.name === "login"
    ) {
      return response.setHeader("content-type", "text/html").end(LOGIN_PAGE);
    }
    const { params, session } = await provider.interactionDetails(request, response);
    const accountId = new URLSearchParams(await text(request)).get("login") ?? session.accountId;
    if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }
  const handle = provider.callback();
  server.on("request", (request, response) =>
    (request.url.startsWith("/interaction/") ? interact : handle)(request, response),
  );

  return {
    issuer,
    /** For its events, such as `grant.success`. */
    provider,
    args: ["--public-url", publicUrl, "--oidc-issuer", issuer, "--oidc-client-id", CLIENT.client_id],
    env: { AB_OIDC_CLIENT_SECRET: CLIENT.client_secret },
    jwtArgs: ["--jwt-issuer", issuer, "--jwt-audience", "ab", "--jwt-jwks", `${issuer}/jwks`],
    userOf: (account) => `jwt:${issuer}#${account}`,

    /** Logs in at an authorization URL, and gives the address that the provider sends the browser back to. */
    async authorize(url, account) {
      const browser = cookieJar();
      let next = new URL(url);
      while (next.origin === issuer) {
        let response = await browser.fetch(next);
        if (response.ok) response = await browser.fetch(next, { method: "POST", body: `login=${account}` });
        if (!response.headers.has("location")) throw new Error(await response.text());
        next = new URL(response.headers.get("location"), next);
      }
      return next;
    },

    /**
     * Signs in without a browser, beginning at the server `begin` and coming back to `finish`.
     * `headers` are what the chat page then sends: `connect({ url }, { headers })` is that user's socket.
     */
    async signIn(account, begin, finish = begin) {
      const browser = cookieJar();
      const started = await browser.fetch(`${begin.url}/auth/sign-in`);
      const { search } = await this.authorize(started.headers.get("location"), account);
      const response = await browser.fetch(`${finish.url}/auth/callback${search}`);
      return { response, browser, headers: { cookie: browser.cookie(), origin: new URL(publicUrl).origin } };
    },

    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** A `fetch` that keeps one site's cookies, and follows no redirect. */
export function cookieJar() {
  const cookies = new Map();
  const cookie = () => [...cookies.values()].join("; ");
  return {
    cookie,
    async fetch(url, { headers, ...init } = {}) {
      const response = await fetch(url, {
        ...init,
        redirect: "manual",
        headers: { cookie: cookie(), ...headers },
      });
      for (const line of response.headers.getSetCookie()) {
        const parsed = Bun.Cookie.parse(line);
        if (parsed.isExpired()) cookies.delete(parsed.name);
        else cookies.set(parsed.name, line.split(";")[0]);
      }
      return response;
    },
  };
}
