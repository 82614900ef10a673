// Who may use the dev server: its own pages, and scripts that hold this run's token.
import { bearerToken, parseHost } from "../../http/guards.ts";
import type { Guard, RouteGroup } from "../../http/router.ts";
import { isLoopback } from "../../system/host-list.ts";
import { isSecret, newToken } from "../../system/ids.ts";
import { SESSION_HEADER } from "../../wire/dev/addresses.ts";
import type { DevErrorName } from "../../wire/dev/errors.ts";
import { DevError } from "../error.ts";

/** Stops a page whose name was rebound to this machine. */
export const hostGuard: Guard = ({ req, env: { port } }, next) => {
  const host = parseHost(req.raw.headers.get("host"));
  if (host && isLoopback(host.hostname) && Number(host.port || 80) === port) return next();
  throw new DevError("foreignHost", `The Host header must be a loopback name with the port ${port}.`);
};

export class WorkbenchGuard {
  readonly token = newToken();
  #ticket: string | undefined;

  /** Stands in for the token once. A browser's command line is there for the machine's other users to read. */
  issueTicket(): string {
    this.#ticket = newToken();
    return this.#ticket;
  }

  /** Trades `?token=` for a cookie, and takes it out of the address bar. */
  trade(url: URL): Response {
    const given = url.searchParams.get("token");
    if (this.#ticket && isSecret(given, this.#ticket)) this.#ticket = undefined;
    else if (!isSecret(given, this.token)) throw badToken();
    url.searchParams.delete("token");
    const headers = {
      location: url.href,
      "set-cookie": `${cookieName(url)}=${this.token}; Path=/; HttpOnly; SameSite=Strict`,
      "cache-control": "no-store",
      "referrer-policy": "no-referrer",
    };
    return new Response(null, { status: 303, headers });
  }

  readonly check = ({ headers, url: address }: Request): void => {
    const url = new URL(address);
    const origin = headers.get("origin");
    if (origin !== null && origin !== url.origin) throw foreignOrigin();
    if (isSecret(headers.get(SESSION_HEADER), this.token)) return;
    if (!isSecret(new Bun.CookieMap(headers.get("cookie") ?? "").get(cookieName(url)), this.token)) {
      throw badToken();
    }
    // SameSite ignores ports, so the cookie also comes with an <img> on another local server's page.
    const site = headers.get("sec-fetch-site");
    if (origin === null && site !== "same-origin" && site !== "none") throw foreignOrigin();
  };
}

/** Cookies ignore ports too, and two dev servers must not overwrite each other's. */
const cookieName = (url: URL): string => `agent-bundle-session-${url.port}`;

const foreignOrigin = (): DevError =>
  new DevError("foreignOrigin", "Only the Workbench's own pages may make this request from a browser.");

const badToken = (): DevError =>
  new DevError(
    "badToken",
    `Open the address that \`ab dev\` printed, or send its token as ${SESSION_HEADER}.`,
  );

/** For a route that only a local process may call, with a token that is good for nothing else. */
export function processGuard(token: string, error: DevErrorName): RouteGroup["authenticate"] {
  return (request, server) => {
    if (request.headers.has("origin")) throw new DevError(error, "This route is not for browsers.");
    if (!isLoopback(server.requestIP(request)?.address ?? "")) {
      throw new DevError(error, "This route is only for processes on this machine.");
    }
    if (!isSecret(bearerToken(request), token)) {
      throw new DevError(error, "This route needs its own bearer token.");
    }
  };
}
