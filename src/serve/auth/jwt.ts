import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { HttpError } from "../../http/error.ts";
import { describeError } from "../../wire/failure.ts";

export interface JwtOptions {
  issuer: string;
  audience: string;
  jwks: string;
}

/** Failures that say nothing about the token. A key set's bad status comes as the generic error. */
const KEY_SET_FAULTS = [errors.JOSEError.code, errors.JWKSTimeout.code, errors.JWKSInvalid.code];

export function jwtVerifier({
  issuer,
  audience,
  jwks,
}: JwtOptions): (token: string) => Promise<{ user: string; expiresAt: number } | undefined> {
  // It caches the keys, and fetches them again when a token names one that it does not know.
  const keys = createRemoteJWKSet(new URL(jwks));
  return async (token) => {
    try {
      const { payload } = await jwtVerify(token, keys, { issuer, audience, requiredClaims: ["exp"] });
      if (typeof payload.sub !== "string" || !payload.sub) return undefined;
      // A subject is unique only within its issuer.
      return { user: `jwt:${issuer}#${payload.sub}`, expiresAt: Number(payload.exp) * 1000 };
    } catch (error) {
      if (error instanceof errors.JOSEError && !KEY_SET_FAULTS.includes(error.code)) return undefined;
      throw new HttpError(
        503,
        "JWKS_UNAVAILABLE",
        `The issuer's keys cannot be fetched: ${describeError(error)}`,
      );
    }
  };
}
