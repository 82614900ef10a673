// `/mcp` as an OAuth protected resource (RFC 9728): tells a client that has no token where to get one.
import { HttpError } from "../../http/error.ts";
import { rootOf } from "../address.ts";
import type { Caller, Callers } from "./callers.ts";
import type { JwtOptions } from "./jwt.ts";

export const METADATA_PATH = ".well-known/oauth-protected-resource";

export interface ProtectedResource {
  requireUser(request: Request): Promise<Caller>;
  metadata(request: Request): object;
}

/** The MCP endpoint that a request is for or about, below the server's root. */
function endpointOf({ url }: Request): string {
  return /(?<=\/)agents\/[\w.~%-]+\/mcp$/.exec(new URL(url).pathname)?.[0] ?? "mcp";
}

export function protectedResource(
  callers: Callers,
  { issuer, scopes }: JwtOptions,
  publicUrl?: URL,
): ProtectedResource {
  function challenge(request: Request, { status }: HttpError): string {
    const refusal = request.headers.has("authorization") && "invalid_token";
    const fields = {
      error: status === 403 ? "insufficient_scope" : refusal,
      // Below the root, since a proxy may pass on nothing else.
      resource_metadata: `${rootOf(request, publicUrl)}${METADATA_PATH}/${endpointOf(request)}`,
      scope: scopes.join(" "),
    };
    const given = Object.entries(fields).filter(([, value]) => value);
    return `Bearer ${given.map(([name, value]) => `${name}="${value}"`).join(", ")}`;
  }

  return {
    async requireUser(request) {
      // The Host header is the caller's to choose, so only the operator's address can be an audience.
      const audience = publicUrl && publicUrl.href + endpointOf(request);
      return callers.requireUserAt(request, audience).catch((error) => {
        const isRefusal =
          error instanceof HttpError && (error.status === 401 || error.code === "INSUFFICIENT_SCOPE");
        if (isRefusal) error.headers["www-authenticate"] = challenge(request, error);
        throw error;
      });
    },
    metadata: (request) => ({
      resource: rootOf(request, publicUrl) + endpointOf(request),
      authorization_servers: [issuer],
      scopes_supported: scopes.length > 0 ? scopes : undefined,
      bearer_methods_supported: ["header"],
    }),
  };
}
