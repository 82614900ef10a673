// MCP's SDK has no call that revokes a token.
import { assertSecureTokenEndpoint, selectClientAuthMethod } from "@modelcontextprotocol/client";
import * as oauth from "openid-client";
import type { Grant } from "./stored.ts";

const TIMEOUT_SECONDS = 10;

const AUTH_METHODS = {
  client_secret_basic: oauth.ClientSecretBasic,
  client_secret_post: oauth.ClientSecretPost,
  none: oauth.None,
};

async function providerOf({ client, discovery }: Grant): Promise<oauth.Configuration | undefined> {
  const stored = discovery.authorizationServerMetadata as oauth.ServerMetadata | undefined;
  if (!stored) return undefined;
  const method = selectClientAuthMethod(client, stored.token_endpoint_auth_methods_supported ?? []);
  const asClient = [client.client_id, undefined, AUTH_METHODS[method](client.client_secret)] as const;
  if (stored.revocation_endpoint || !stored.jwks_uri) return new oauth.Configuration(stored, ...asClient);
  // Of an OpenID provider's metadata, the SDK keeps only the fields that it knows.
  const issuer = assertSecureTokenEndpoint(discovery.authorizationServerUrl);
  return oauth.discovery(issuer, ...asClient, {
    timeout: TIMEOUT_SECONDS,
    execute: [oauth.allowInsecureRequests],
  });
}

/** Does nothing if the provider offers no way. */
export async function revoke(grant: Grant): Promise<void> {
  const provider = await providerOf(grant);
  const endpoint = provider?.serverMetadata().revocation_endpoint;
  if (!provider || !endpoint) return;
  // This allows plain HTTP only on loopback.
  assertSecureTokenEndpoint(endpoint);
  oauth.allowInsecureRequests(provider);
  provider.timeout = TIMEOUT_SECONDS;
  for (const kind of ["refresh_token", "access_token"] as const) {
    const token = grant.tokens[kind];
    if (!token) continue;
    await oauth.tokenRevocation(provider, token, { token_type_hint: kind }).catch((error) => {
      // An access token that is a JWT can only expire.
      if (kind !== "access_token" || error.error !== "unsupported_token_type") throw error;
    });
  }
}
