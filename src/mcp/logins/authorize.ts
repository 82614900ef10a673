// OAuth's authorization code flow with PKCE. Until it succeeds, all of its state is in this process's memory.

import {
  type AuthProvider,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from "@modelcontextprotocol/client";
import type { RemoteServer } from "../../bundle/types.ts";
import { newId } from "../../system/ids.ts";
import { unlessAborted } from "../../system/waiting.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { connect } from "../connection.ts";
import { toFailure } from "../errors.ts";
import { type RemoteLaunch, resolveLaunch } from "../launch.ts";
import type { McpScope } from "../types.ts";
import { keyOf, type LaunchContext, readAccess } from "./access.ts";
import { listenOnLoopback } from "./loopback.ts";
import { oauthFetch } from "./refresh.ts";
import type { Grant, Login } from "./stored.ts";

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
  /** Where the browser comes back to. Without it, `ab` listens on loopback, at `port`. */
  redirectUrl?: string;
  port?: number;
  /** Sends the user to the login page. It may give the address that the browser came back to, until `done` aborts. */
  visit(url: URL, done: AbortSignal): Promise<string | undefined>;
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

/** Collects the flow's state in `draft`, so that a login that fails leaves the stored one alone. */
function createProvider(
  callback: { url: string; state: string },
  draft: Partial<Grant> & { page?: URL },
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
      draft.page = url;
    },
  };
}

/** The address that the browser came back to, from the user or from the browser itself. */
async function awaitReturn(
  page: URL,
  visit: LoginOptions["visit"],
  direct?: Promise<string>,
): Promise<string> {
  const done = new AbortController();
  const late = new Failure("MCP_FAILED", `the login was not finished within ${BROWSER_MS / 60_000} minutes`);
  const timer = setTimeout(() => done.abort(late), BROWSER_MS);
  try {
    const given = visit(page, done.signal).then((address) => address ?? direct ?? "");
    return await unlessAborted(direct ? Promise.race([given, direct]) : given, done.signal);
  } finally {
    clearTimeout(timer);
    done.abort();
  }
}

async function authorize(launch: RemoteLaunch, options: LoginOptions, earlier?: Login): Promise<Login> {
  const challenge = await challengeOf(launch);
  const scope = options.scope ?? computeScopeUnion(launch.oauth?.scope ?? challenge?.scope, earlier?.scope);
  const { clientId: client_id, clientSecret: client_secret } = options.clientId
    ? options
    : (launch.oauth ?? {});
  const draft: Parameters<typeof createProvider>[1] = {
    client: client_id ? { client_id, client_secret } : undefined,
  };
  const state = newId("state", 32);
  await using loopback = options.redirectUrl ? undefined : listenOnLoopback(options.port ?? 0, state);
  const url = options.redirectUrl ?? (loopback?.url as string);
  const provider = createProvider({ url, state }, draft);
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
    const hint =
      'Register an application with the provider, and name it in the entry\'s "oauth" or with --client-id.';
    throw new Failure("MCP_FAILED", `ab could not register itself: ${describeError(error)}`, { hint });
  });
  const address = await awaitReturn(draft.page as URL, options.visit, loopback?.answer);
  const answer = URL.parse(address.trim())?.searchParams;
  if (answer?.get("state") !== state)
    throw new Failure("MCP_FAILED", "the address is not that of this login");
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new Failure("MCP_FAILED", `access was refused (${answer.get("error")})`);
  launch.credentialMask.learn("user:code", authorizationCode);
  await auth(provider, { ...request, authorizationCode, iss: answer.get("iss") ?? undefined });
  const { page: _, ...grant } = draft;
  return { id: newId("login"), grant: grant as Grant, scope, shared: options.shared };
}

/** Stores the login as the scope's user's. */
export async function logIn(
  entry: RemoteServer,
  context: LaunchContext,
  scope: McpScope,
  options: LoginOptions,
): Promise<void> {
  const launch = resolveLaunch(entry, context, scope) as RemoteLaunch;
  const credentials = await context.credentials();
  await credentials.check();
  const key = keyOf(entry, context, scope);
  const used = (await readAccess(entry, context, scope)).login;
  const earlier = used && (await credentials.read<Login>(used.key));
  const login = await authorize(launch, options, earlier).catch(async (error) => {
    const { code, message, hint } = toFailure(launch, error);
    await credentials.recordFailure(key, "login", message);
    throw new Failure(code, `could not log in to "${launch.name}": ${message}`, { hint, cause: error });
  });
  await credentials.save(key, login, scope.sessionId);
}
