// A connection uses and renews the stored login that it was made with.
import {
  type AuthProvider,
  computeScopeUnion,
  type FetchLike,
  InsufficientScopeError,
  OAuthError,
  OAuthErrorCode,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { describeError, Failure } from "../../wire/failure.ts";
import type { RemoteLaunch } from "../launch.ts";
import { type Access, loginNeeded } from "./access.ts";
import type { Grant, Login } from "./stored.ts";

const OAUTH_TIMEOUT_MS = 30_000;
const PASSING_ERRORS: string[] = [
  OAuthErrorCode.ServerError,
  OAuthErrorCode.TemporarilyUnavailable,
  OAuthErrorCode.TooManyRequests,
];

export interface StoredLogin extends AuthProvider {
  /** If the server wants a wider scope, remembers it for the next login. */
  noteRefusal(error: unknown): Promise<void>;
}

/**
 * Node and uvicorn close a connection after five idle seconds, about the time that a model takes between two calls.
 * A request that meets the close fails, and cannot be repeated, since it may have run. So each has its own connection.
 */
const UNPOOLED = { keepalive: false };

/** Carries none of the entry's headers, which are for the MCP server alone. */
export const oauthFetch: FetchLike = (url, init) =>
  fetch(url, { ...init, ...UNPOOLED, signal: AbortSignal.timeout(OAUTH_TIMEOUT_MS) });

/** The `Authorization` that each 401 answers. By the time that one arrives, the token may have been renewed. */
const refused = new WeakMap<Response, string | null>();

export const serverFetch: FetchLike = async (url, init) => {
  // Bun would end a stream after five quiet minutes.
  const response = await fetch(url, { ...init, ...UNPOOLED, timeout: false } as RequestInit);
  if (response.status === 401) refused.set(response, new Headers(init?.headers).get("authorization"));
  return response;
};

type Place = NonNullable<Access["login"]>;

/** Undefined once the login has been removed or replaced. */
async function readGrant({ access, credentialMask }: RemoteLaunch): Promise<Grant | undefined> {
  const login = await access.login?.credentials.read<Login>(access.login.key);
  if (login?.id !== access.id) return undefined;
  credentialMask.learn("user:access_token", login.grant.tokens.access_token);
  credentialMask.learn("user:refresh_token", login.grant.tokens.refresh_token);
  return login.grant;
}

async function renew(launch: RemoteLaunch, { key, credentials }: Place, grant: Grant): Promise<void> {
  const { client, tokens, discovery } = grant;
  const keep = (changes: Partial<Grant["tokens"]>): Promise<void> =>
    credentials.update<Login>(key, (login) =>
      login.id === launch.access.id
        ? { ...login, grant: { ...grant, tokens: { ...tokens, ...changes } } }
        : undefined,
    );
  if (!tokens.refresh_token) throw loginNeeded(launch.name, "the login has expired");
  const renewed = await refreshAuthorization(discovery.authorizationServerUrl, {
    metadata: discovery.authorizationServerMetadata,
    clientInformation: client,
    refreshToken: tokens.refresh_token,
    resource: discovery.resourceMetadata?.resource,
    fetchFn: oauthFetch,
  }).catch(async (error) => {
    const reason = launch.mask(describeError(error));
    await credentials.recordFailure(key, "renewal", reason);
    if (!(error instanceof OAuthError) || PASSING_ERRORS.includes(error.code)) {
      throw new Failure("MCP_FAILED", `the login could not be renewed: ${reason}`);
    }
    if (error.code === OAuthErrorCode.InvalidGrant) await keep({ refresh_token: undefined });
    throw loginNeeded(launch.name, `the login has expired (${error.code})`);
  });
  await keep(renewed);
}

export function storedLogin(launch: RemoteLaunch): StoredLogin | undefined {
  if (launch.takes !== "oauth") return undefined;
  const place = launch.access.login;
  const needed = (): Failure => loginNeeded(launch.name, "it needs a login (HTTP 401)");
  return {
    // Read each time, so that another replica's renewal or a logout holds at once.
    token: async () => (await readGrant(launch))?.tokens.access_token,
    async onUnauthorized({ response }) {
      if (!place) throw needed();
      // A refresh token often works only once, and a provider that sees it twice may revoke the whole login.
      await place.credentials.exclusively(place.key, async () => {
        const grant = await readGrant(launch);
        if (!grant) throw needed();
        if (refused.get(response) === `Bearer ${grant.tokens.access_token}`)
          await renew(launch, place, grant);
      });
    },
    async noteRefusal(error) {
      if (!(error instanceof InsufficientScopeError)) return;
      await place?.credentials.update<Login>(place.key, (login) => ({
        ...login,
        scope: computeScopeUnion(login.scope, login.grant.tokens.scope, error.requiredScope),
      }));
    },
  };
}
