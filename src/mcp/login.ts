// `ab mcp login`: OAuth's authorization code flow with PKCE, answered on a loopback port.

import {
  type AuthProvider,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from "@modelcontextprotocol/client";
import { newId } from "../system/ids.ts";
import { unlessAborted, within } from "../system/waiting.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { connect } from "./connection.ts";
import { toFailure } from "./errors.ts";
import type { RemoteLaunch } from "./launch.ts";
import type { Grant } from "./logins.ts";
import { oauthFetch } from "./refresh.ts";

const PROBE_MS = 30_000;
const BROWSER_MS = 10 * 60_000;

export interface LoginOptions {
  /** A client that is registered already, or the URL of its metadata. Without one, `ab` registers itself. */
  clientId?: string;
  clientSecret?: string;
  /** Replaces the scopes that the server asks for. */
  scope?: string;
  /** Lends the login to all users. */
  shared?: boolean;
  port?: number;
  /** Sends the user to the authorization page. */
  visit(url: URL): void | Promise<void>;
}

type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

/** What the server says to a client with no token; undefined if it lets that client list its tools. */
async function challengeOf(launch: RemoteLaunch): Promise<Challenge | undefined> {
  let challenge: Challenge | undefined;
  const anonymous: AuthProvider = {
    token: async () => undefined,
    async onUnauthorized({ response }) {
      challenge = extractWWWAuthenticateParams(response);
      throw new Error("a login is needed");
    },
  };
  try {
    const connection = await connect(launch, {
      log() {},
      signal: AbortSignal.timeout(PROBE_MS),
      auth: anonymous,
    });
    await connection.list("tools").finally(() => connection.close());
  } catch (error) {
    if (!challenge) throw error;
  }
  return challenge;
}

interface Callback extends AsyncDisposable {
  url: string;
  state: string;
  answer: Promise<URLSearchParams>;
}

function listenForCallback(port: number): Callback {
  const state = newId("state", 32);
  const { promise: answer, resolve } = Promise.withResolvers<URLSearchParams>();
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port,
    fetch(request) {
      const { searchParams } = new URL(request.url);
      // Any page can send the browser here; only the real answer knows the state.
      if (searchParams.get("state") !== state) {
        return new Response("ab is not waiting for this.", { status: 400 });
      }
      resolve(searchParams);
      return new Response("You can close this page and return to the terminal.", {
        headers: { connection: "close" },
      });
    },
  });
  return {
    url: `http://127.0.0.1:${server.port}/callback`,
    state,
    answer,
    [Symbol.asyncDispose]: () => within(1000, server.stop()),
  };
}

/** Collects the flow's state in `draft`, so that a login that fails leaves the stored one alone. */
function createProvider(
  callback: Callback,
  draft: Partial<Grant>,
  visit: LoginOptions["visit"],
): OAuthClientProvider {
  let verifier = "";
  return {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: "ab",
      redirect_uris: [callback.url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: {},
    state: () => callback.state,
    clientInformation: () => draft.client,
    saveClientInformation: (client) => void Object.assign(draft, { client }),
    tokens: () => draft.tokens,
    saveTokens: (tokens) => void Object.assign(draft, { tokens }),
    discoveryState: () => draft.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(draft, { discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
    redirectToAuthorization(url) {
      // The address comes from the server, and the system would open any scheme.
      if (!["https:", "http:"].includes(url.protocol)) throw new Error("its login page is not a web address");
      return visit(url);
    },
  };
}

async function authorize(launch: RemoteLaunch, options: LoginOptions): Promise<void> {
  const challenge = await challengeOf(launch);
  const scope = options.scope ?? computeScopeUnion(challenge?.scope, launch.login.read().scope);
  const { clientId: client_id, clientSecret: client_secret } = options;
  const draft: Partial<Grant> = { client: client_id ? { client_id, client_secret } : undefined };
  await using callback = listenForCallback(options.port ?? 0);
  const provider = createProvider(callback, draft, options.visit);
  const request = {
    serverUrl: launch.url,
    resourceMetadataUrl: challenge?.resourceMetadataUrl,
    scope,
    fetchFn: oauthFetch,
  };

  await auth(provider, request).catch((error) => {
    if (!draft.discovery || draft.client || !/regist/i.test(describeError(error))) throw error;
    if (!challenge && !draft.discovery.authorizationServerMetadata) {
      throw new Failure("MCP_FAILED", "it does not ask for a login");
    }
    const hint = "Register an application with the provider, then pass --client-id and --port.";
    throw new Failure("MCP_FAILED", `ab could not register itself: ${describeError(error)}`, { hint });
  });
  const answer = await unlessAborted(callback.answer, AbortSignal.timeout(BROWSER_MS));
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new Failure("MCP_FAILED", `access was refused (${answer.get("error")})`);
  await auth(provider, { ...request, authorizationCode, iss: answer.get("iss") ?? undefined });
  launch.login.write({ grant: draft as Grant, scope, shared: options.shared });
}

export async function logIn(launch: RemoteLaunch, options: LoginOptions): Promise<void> {
  try {
    await authorize(launch, options);
  } catch (error) {
    const { code, message, hint } = toFailure(launch, error);
    throw new Failure(code, `could not log in to "${launch.name}": ${message}`, { hint, cause: error });
  }
}
