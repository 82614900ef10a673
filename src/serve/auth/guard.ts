// Keeps web pages from reaching the server through a visitor's browser.
import { HttpError } from "../../http/error.ts";
import { isLoopback, parseHost } from "../../http/guards.ts";
import { clip } from "../../wire/text.ts";

export interface GuardOptions {
  /** The address that the server listens on. */
  host: string;
  allowHosts: string[];
  allowOrigins: string[];
}

/** The guard throws for a foreign Host or Origin, and gives the origin if the answer needs CORS headers. */
export function createGuard({
  host,
  allowHosts,
  allowOrigins,
}: GuardOptions): (request: Request) => string | undefined {
  const names = new Set([host, ...allowHosts].map((name) => parseHost(name)?.hostname));
  const origins = new Set(allowOrigins);

  return ({ headers }) => {
    const target = parseHost(headers.get("host"));
    // DNS rebinding needs a name, so a server that is meant to be reached may be reached by its address.
    const isAddress = !isLoopback(host) && /^[\d.]+$|^\[/.test(target?.hostname ?? "");
    if (!target || !(isLoopback(target.hostname) || isAddress || names.has(target.hostname))) {
      const name = clip(headers.get("host") ?? "", 100);
      throw new HttpError(403, "FORBIDDEN_HOST", `The Host "${name}" is not accepted. See --allow-host.`);
    }
    const origin = headers.get("origin");
    if (origin === null || origins.has(origin)) return origin ?? undefined;
    if (URL.parse(origin)?.host === target.host) return undefined;
    throw new HttpError(
      403,
      "FORBIDDEN_ORIGIN",
      `The Origin "${clip(origin, 100)}" is not accepted. See --allow-origin.`,
    );
  };
}

export function withCors(response: Response, origin: string): Response {
  response.headers.set("access-control-allow-origin", origin);
  response.headers.set("access-control-expose-headers", "mcp-session-id, www-authenticate, retry-after");
  response.headers.append("vary", "origin");
  return response;
}

export function preflight(request: Request): Response {
  const headers = {
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": request.headers.get("access-control-request-headers") ?? "",
    "access-control-max-age": "600",
  };
  return new Response(null, { status: 204, headers });
}
