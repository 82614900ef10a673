// The HTTP side of `ab serve`: guards first, then the probes, the socket, the page and the front ends.

import type { Server } from "bun";
import { HttpError } from "../http/error.ts";
import { bearerToken } from "../http/guards.ts";
import { ANONYMOUS } from "../store/types.ts";
import { within } from "../system/waiting.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { MAX_MESSAGE_BYTES } from "../wire/socket.ts";
import { type Caller, type CallerOptions, Callers, END_USER_HEADERS } from "./auth/callers.ts";
import { createGuard, type GuardOptions, preflight, withCors } from "./auth/guard.ts";
import { FRONT_ENDS, type FrontEnd, type FrontEndEntry } from "./front-ends.ts";
import type { Service } from "./service.ts";
import { CLOSE } from "./socket/connection.ts";
import { type SocketData, socketHandler } from "./socket/websocket.ts";

export interface ServerOptions extends GuardOptions, Omit<CallerOptions, "tokens"> {
  port: number;
  maxConnections: number;
  /** The chat page and its assets. */
  pages?(request: Request): Promise<Response | undefined>;
}

export interface Listening {
  url: string;
  stop(): Promise<void>;
}

/** For a `Failure` that a front end lets through. */
const STATUSES: Record<string, number> = {
  EMPTY_MESSAGE: 400,
  SESSION_NOT_FOUND: 404,
  BUSY: 409,
  TOO_MANY_TURNS: 429,
  NO_BUNDLE: 503,
  SHUTTING_DOWN: 503,
  STORE_ERROR: 503,
};

export function listen(service: Service, options: ServerOptions): Listening {
  const { sessions, bundles, store, log } = service;
  const guard = createGuard(options);
  const callers = new Callers({ ...options, tokens: store.tokens });
  const websocket = socketHandler({ sessions, bundles }, options.maxConnections);
  const frontEnds = new Map<FrontEndEntry, Promise<FrontEnd>>();

  async function requireCaller(request: Request, allowsAnonymous = false): Promise<Caller> {
    const caller = await callers.identify(bearerToken(request), request.headers);
    if (!caller) {
      throw new HttpError(401, "AUTH_REQUIRED", "Send a valid token as `Authorization: Bearer <token>`.");
    }
    if (caller.user !== ANONYMOUS || allowsAnonymous) return caller;
    throw new HttpError(400, "USER_REQUIRED", `A gateway must name the end user in ${END_USER_HEADERS[0]}.`);
  }

  async function upgrade(request: Request, server: Server<SocketData>): Promise<Response | undefined> {
    const { headers } = request;
    const isKnown = headers.has("authorization") || options.operatorToken === undefined;
    const data: SocketData = {
      caller: isKnown ? await requireCaller(request) : undefined,
      async authenticate(token) {
        const caller = await callers.identify(token, headers);
        return caller?.user === ANONYMOUS ? undefined : caller;
      },
    };
    if (server.upgrade(request, { data })) return undefined;
    throw new HttpError(400, "BAD_UPGRADE", "The WebSocket handshake is malformed.");
  }

  async function metrics(request: Request): Promise<Response> {
    await requireCaller(request, true);
    const text = service.metrics.render({
      ab_connections: ["Open WebSockets.", websocket.sockets.size],
      ab_turns_running: ["Turns that this process is running.", sessions.runningTurns],
      process_resident_memory_bytes: ["Resident memory.", process.memoryUsage.rss()],
    });
    return new Response(text, { headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" } });
  }

  async function route(
    request: Request,
    path: string,
    server: Server<SocketData>,
  ): Promise<Response | undefined> {
    const entry = frontEndFor(path);
    if (entry) {
      const caller = await requireCaller(request, entry.allowsAnonymous);
      const frontEnd = frontEnds.get(entry) ?? entry.load().then((create) => create(service));
      frontEnds.set(entry, frontEnd);
      // A turn takes as long as it takes.
      server.timeout(request, 0);
      return (await frontEnd)(request, caller, server);
    }
    if (path === "/" && request.headers.get("upgrade")?.toLowerCase() === "websocket") {
      return upgrade(request, server);
    }
    if (path === "/metrics") return metrics(request);
    const page = await options.pages?.(request);
    if (page) return page;
    const paths = FRONT_ENDS.flatMap((frontEnd) => frontEnd.paths).join(", ");
    throw new HttpError(404, "NOT_FOUND", `There is nothing at this path. The protocols are at ${paths}.`);
  }

  function refuse(thrown: unknown, path: string): Response {
    const error = asHttpError(thrown);
    if (error.status === 500) log("error", describeError(thrown), { path });
    const body = frontEndFor(path)?.errorBody?.(error) ?? {
      error: { code: error.code, message: error.message },
    };
    const headers = error.status === 401 ? { "www-authenticate": "Bearer" } : undefined;
    return Response.json(body, { status: error.status, headers });
  }

  async function handle(request: Request, server: Server<SocketData>): Promise<Response | undefined> {
    const path = URL.parse(request.url, "http://localhost")?.pathname ?? "";
    if (path === "/healthz") return probe(true);
    if (path === "/readyz") return probe(await service.isReady());
    let origin: string | undefined;
    let response: Response | undefined;
    try {
      origin = guard(request);
      response =
        origin && request.method === "OPTIONS" ? preflight(request) : await route(request, path, server);
    } catch (error) {
      response = refuse(error, path);
    }
    return origin && response ? withCors(response, origin) : response;
  }

  const server = Bun.serve({
    hostname: options.host,
    port: options.port,
    // Above the limit, so that a front end can refuse in its own words.
    maxRequestBodySize: 2 * MAX_MESSAGE_BYTES,
    development: false,
    reusePort: false,
    fetch: handle,
    websocket,
  });
  return {
    url: server.url.origin,
    async stop() {
      for (const socket of websocket.sockets) socket.close(CLOSE.goingAway, "The server is shutting down");
      await within(1000, server.stop());
    },
  };
}

const frontEndFor = (path: string): FrontEndEntry | undefined =>
  FRONT_ENDS.find(({ paths }) =>
    paths.some((own) => (own.endsWith("/") ? path.startsWith(own) : path === own)),
  );

const probe = (isUp: boolean): Response =>
  new Response(isUp ? "ok\n" : "not ready\n", { status: isUp ? 200 : 503 });

function asHttpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof Failure) {
    return new HttpError(STATUSES[error.code] ?? 500, error.code, describeError(error));
  }
  return new HttpError(500, "INTERNAL_ERROR", "The server failed. Its log says why.");
}
