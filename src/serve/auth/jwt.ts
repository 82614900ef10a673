import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { HttpError } from "../../http/error.ts";
import { describeError } from "../../wire/failure.ts";
import type { Claims } from "./admission.ts";

export interface JwtOptions {
  issuer: string;
  audience: string;
  jwks: string;
  /** A token must have them all. */
  scopes: string[];
}

/** `resource` is another audience that the token may name. */
export type JwtVerifier = (
  token: string,
  resource?: string,
) => Promise<{ subject: string; expiresAt: number; claims: Claims } | undefined>;

/** Failures that say nothing about the token. A key set's bad status comes as the generic error. */
const KEY_SET_FAULTS = [errors.JOSEError.code, errors.JWKSTimeout.code, errors.JWKSInvalid.code];

export function jwtVerifier({ issuer, audience, jwks, scopes }: JwtOptions): JwtVerifier {
  // It caches the keys, and fetches them again when a token names one that it does not know.
  const keys = createRemoteJWKSet(new URL(jwks));
  return async (token, resource = audience) => {
    const checks = { issuer, audience: [audience, resource], requiredClaims: ["exp"] };
    const payload = (await jwtVerify(token, keys, checks).catch(ignoreBadToken))?.payload;
    if (typeof payload?.sub !== "string" || !payload.sub) return undefined;
    // Some providers call it `scp`, and make it a list.
    const granted = [payload.scope ?? payload.scp].flat().join(" ").split(" ");
    const missing = scopes.find((scope) => !granted.includes(scope));
    if (missing) throw new HttpError(403, "INSUFFICIENT_SCOPE", `The token lacks the scope "${missing}".`);
    return { subject: payload.sub, expiresAt: Number(payload.exp) * 1000, claims: payload };
  };
}

function ignoreBadToken(error: unknown): undefined {
  if (error instanceof errors.JOSEError && !KEY_SET_FAULTS.includes(error.code)) return undefined;
  throw new HttpError(
    503,
    "JWKS_UNAVAILABLE",
    `The issuer's keys cannot be fetched: ${describeError(error)}`,
  );
}
