// Keeps web pages from reaching the server through a visitor's browser.
import { HttpError } from "../../http/error.ts";
import { parseHost } from "../../http/guards.ts";
import type { Guard } from "../../http/router.ts";
import { isLoopback } from "../../system/host-list.ts";
import { clip } from "../../wire/text.ts";

export interface GuardOptions {
  /** The address that the server listens on. */
  host: string;
  /** The address that users see. It ends with a slash. */
  publicUrl?: URL;
  allowHosts: string[];
  allowOrigins: string[];
}

/** Refuses a foreign Host or Origin, and speaks CORS to an origin that is listed. */
export function createGuard({ host, publicUrl, allowHosts, allowOrigins }: GuardOptions): Guard {
  const names = new Set(
    [host, publicUrl?.host ?? host, ...allowHosts].map((name) => parseHost(name)?.hostname),
  );
  const origins = new Set(allowOrigins);

  function checkHost(headers: Headers): URL {
    const target = parseHost(headers.get("host"));
    // DNS rebinding needs a name, so a server that is meant to be reached may be reached by its address.
    const isAddress = !isLoopback(host) && /^[\d.]+$|^\[/.test(target?.hostname ?? "");
    if (!target || !(isLoopback(target.hostname) || isAddress || names.has(target.hostname))) {
      const name = clip(headers.get("host") ?? "", 100);
      throw new HttpError(403, "FORBIDDEN_HOST", `The Host "${name}" is not accepted. See --allow-host.`);
    }
    return target;
  }

  return async (context, next) => {
    const request = context.req.raw;
    const target = checkHost(request.headers);
    const origin = request.headers.get("origin");
    if (origin !== null && origins.has(origin)) {
      if (request.method === "OPTIONS") return withCors(preflight(request), origin);
      await next();
      return withCors(context.res, origin);
    }
    // A proxy may have replaced the Host.
    if (origin === null || origin === publicUrl?.origin || URL.parse(origin)?.host === target.host)
      return next();
    const name = clip(origin, 100);
    throw new HttpError(403, "FORBIDDEN_ORIGIN", `The Origin "${name}" is not accepted. See --allow-origin.`);
  };
}

function withCors(response: Response, origin: string): Response {
  response.headers.set("access-control-allow-origin", origin);
  response.headers.set(
    "access-control-expose-headers",
    "mcp-session-id, www-authenticate, retry-after, content-disposition",
  );
  response.headers.append("vary", "origin");
  return response;
}

function preflight(request: Request): Response {
  const headers = {
    "access-control-allow-methods": "GET, POST, PUT, DELETE",
    "access-control-allow-headers": request.headers.get("access-control-request-headers") ?? "",
    "access-control-max-age": "600",
  };
  return new Response(null, { status: 204, headers });
}
