// Checks the flags that name an identity provider.

import { isRule, type OidcOptions } from "../../../serve/auth/admission.ts";
import type { JwtOptions } from "../../../serve/auth/jwt.ts";
import { isSecureAddress } from "../../../system/host-list.ts";
import { usageError } from "../../flags.ts";
import { operatorEnvironment } from "../../settings/settings.ts";
import type { ServeValues } from "./flags.ts";

const RULES =
  "A rule is an address, @example.com, a claim such as groups=support, or * for all of the provider's users.";

function requireSecure(flag: string, address: string): void {
  if (isSecureAddress(address)) return;
  throw usageError(`${flag} must be an https:// URL: whoever can change the keys can be any user`);
}

function checkedScopes(flag: string, values: string[]): string[] {
  const scopes = values.flatMap((value) => value.trim().split(/\s+/));
  const bad = scopes.find((scope) => !/^[!#-[\]-~]+$/.test(scope));
  if (bad === undefined) return scopes;
  throw usageError(`${flag} takes a scope in printable ASCII without quotes, not "${bad}"`);
}

export function jwtOptions(flags: ServeValues): JwtOptions | undefined {
  const { "jwt-issuer": issuer, "jwt-audience": audience, "jwt-jwks": jwks } = flags;
  const scopes = checkedScopes("--jwt-scope", flags["jwt-scope"]);
  if (!issuer && !audience && !jwks && scopes.length === 0) return undefined;
  if (!issuer || !audience || !jwks) {
    throw usageError("--jwt-issuer, --jwt-audience and --jwt-jwks go together");
  }
  requireSecure("--jwt-jwks", jwks);
  return { issuer, audience, jwks, scopes };
}

export function oidcOptions(flags: ServeValues, publicUrl?: URL): OidcOptions | undefined {
  const { "oidc-issuer": issuer, "oidc-client-id": clientId, "oidc-allow": allow } = flags;
  const scopes = checkedScopes("--oidc-scope", flags["oidc-scope"]);
  if (!issuer && !clientId && allow.length + scopes.length === 0) return undefined;
  if (!issuer || !clientId) throw usageError("signing in takes both --oidc-issuer and --oidc-client-id");
  requireSecure("--oidc-issuer", issuer);
  if (flags["no-auth"]) throw usageError("--no-auth and --oidc-issuer contradict each other");
  if (!publicUrl) {
    throw usageError(
      "--oidc-issuer needs --public-url, the address that users see",
      "The provider sends them back to auth/callback below it.",
    );
  }
  if (allow.length === 0) throw usageError("say who may sign in with --oidc-allow", RULES);
  const bad = allow.find((rule) => !isRule(rule));
  if (bad !== undefined) throw usageError(`--oidc-allow: "${bad}" is not a rule`, RULES);
  const clientSecret = operatorEnvironment(flags["env-file"]).AB_OIDC_CLIENT_SECRET?.trim();
  return {
    issuer,
    clientId,
    clientSecret,
    allow,
    publicUrl,
    scopes: scopes.length > 0 ? scopes : ["email", "profile"],
  };
}
