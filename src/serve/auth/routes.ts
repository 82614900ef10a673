// The paths by which a browser signs in and out, and by which an MCP client learns where to get a token.
import { HttpError } from "../../http/error.ts";
import type { RouteGroup } from "../../http/router.ts";
import type { Log } from "../../wire/log.ts";
import type { OidcOptions } from "./admission.ts";
import type { Browsers } from "./browsers.ts";
import type { Oidc } from "./oidc.ts";
import { METADATA_PATH, type ProtectedResource } from "./resource.ts";

export interface AuthParts {
  browsers: Browsers;
  oidc?: OidcOptions;
  resource?: ProtectedResource;
}

function missing(flag: string): never {
  throw new HttpError(404, "NOT_FOUND", `This server has no identity provider for that. See ${flag}.`);
}

/** Anybody may call them. */
export function authRoutes({ browsers, oidc, resource }: AuthParts, log: Log): RouteGroup["routes"] {
  let loaded: Promise<Oidc> | undefined;
  function provider(): Promise<Oidc> {
    const options = oidc ?? missing("--oidc-issuer");
    loaded ??= import("./oidc.ts").then(({ Oidc }) => new Oidc(options, browsers, log));
    return loaded;
  }
  return {
    "/auth/session": { POST: ({ request }) => browsers.session(request) },
    "/auth/sign-in": { GET: async ({ request }) => (await provider()).begin(request) },
    "/auth/callback": { GET: async ({ request }) => (await provider()).finish(request) },
    "/auth/sign-out": { POST: ({ request }) => browsers.signOut(request) },
    [`/${METADATA_PATH}/:endpoint{.*}?`]: {
      GET: ({ request }) => resource?.metadata(request) ?? missing("--jwt-issuer"),
    },
  };
}
