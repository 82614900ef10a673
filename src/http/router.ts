// The router of both servers: a table of routes, who may call each, and the one place where an error is answered.
import type { Server } from "bun";
import type { Context, MiddlewareHandler } from "hono";
import { Hono } from "hono/tiny";
import { getPath } from "hono/utils/url";
import { describeError } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { asHttpError, HttpError } from "./error.ts";

export type Listener = Pick<Server<unknown>, "port" | "timeout" | "requestIP" | "upgrade">;

type Env = { Bindings: Listener; Variables: { group: RouteGroup; caller: unknown } };

/** Wraps all that is done for a request, a refusal included. */
export type Guard = MiddlewareHandler<Env>;

export interface Incoming<Caller = unknown> {
  /** Its body is unread. */
  request: Request;
  server: Listener;
  /** Without the server's prefix. */
  path: string;
  params: Record<string, string>;
  caller: Caller;
}

/** An object is sent as JSON, and nothing as 204. */
type Reply = Response | object | undefined;

export interface Endpoint<Input> {
  GET?(input: Input): Reply | Promise<Reply>;
  POST?(input: Input): Reply | Promise<Reply>;
  PUT?(input: Input): Reply | Promise<Reply>;
  DELETE?(input: Input): Reply | Promise<Reply>;
  /** For any other method. */
  ALL?(input: Input): Reply | Promise<Reply>;
}

export interface RouteGroup<Caller = unknown> {
  guard?: Guard;
  /** Throws to refuse. There is no default, so that no route is left open by mistake. */
  authenticate(request: Request, server: Listener): Caller | Promise<Caller>;
  /** Rewords a refusal. There is no `caller` if authentication has failed. */
  translate?(error: HttpError, caller?: Caller): HttpError;
  errorBody(error: HttpError): unknown;
  /** By path, in Hono's syntax. */
  routes: Record<string, Endpoint<Incoming<Caller>>>;
}

export const anyone = (): undefined => undefined;

const NO_STORE = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

/**
 * Gives a `fetch` for `Bun.serve`. The first path that matches has the request, whatever its method.
 * A proxy may strip `prefix`, such as `/team`, or pass it on.
 */
export function createRouter(
  groups: RouteGroup[],
  log: Log,
  prefix = "",
): (request: Request, server: Listener) => Response | Promise<Response> {
  function pathWithin(request: Request): string {
    const path = getPath(request);
    if (!path.startsWith(`${prefix}/`)) return path;
    // With the prefix `/agents`, a path that has been stripped can still begin with it.
    const [matches] = router.router.match("ALL", path);
    return matches.some(([[, route]]) => !route.path.endsWith("*")) ? path : path.slice(prefix.length);
  }
  const router: Hono<Env> = new Hono<Env>(prefix ? { getPath: pathWithin } : {}).onError(
    (thrown, context) => {
      const response = refuse(context, asHttpError(thrown));
      if (response.status === 500) log("error", describeError(thrown), { path: context.req.path });
      return response;
    },
  );
  for (const group of groups) {
    const enter: Guard = (context, next) => {
      context.set("group", group);
      return group.guard ? group.guard(context, next) : next();
    };
    for (const [path, endpoint] of Object.entries(group.routes)) {
      router.all(path, enter, (context) => answer(group, endpoint, context));
    }
  }
  return router.fetch;
}

async function answer(
  group: RouteGroup,
  endpoint: Endpoint<Incoming>,
  context: Context<Env>,
): Promise<Response> {
  const { req, env: server } = context;
  const caller = await group.authenticate(req.raw, server);
  context.set("caller", caller);
  const handler = endpoint[req.method as "GET"] ?? endpoint.ALL;
  if (!handler) {
    const allow = Object.keys(endpoint).join(", ");
    const refusal = new HttpError(405, "METHOD_NOT_ALLOWED", `This path takes only ${allow}.`);
    refusal.headers.allow = allow;
    throw refusal;
  }
  const reply = await handler({ request: req.raw, server, path: req.path, params: req.param(), caller });
  if (reply instanceof Response) return reply;
  return reply ? Response.json(reply, { headers: NO_STORE }) : new Response(null, { status: 204 });
}

function refuse(context: Context<Env>, refusal: HttpError): Response {
  const group = context.get("group");
  const error = group.translate?.(refusal, context.get("caller")) ?? refusal;
  const challenge = error.status === 401 && { "www-authenticate": "Bearer" };
  return Response.json(group.errorBody(error), {
    status: error.status,
    headers: { ...challenge, ...refusal.headers },
  });
}
