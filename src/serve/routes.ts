// Every path of `ab serve`, and who may call it. A protocol is loaded by its first request.

import { HttpError } from "../http/error.ts";
import type { Pages } from "../http/pages.ts";
import { anyone, type Guard, type Incoming, type RouteGroup } from "../http/router.ts";
import { LOGIN_RETURN_PATH } from "../wire/serving/logins.ts";
import { rootOf } from "./address.ts";
import type { Caller, Callers } from "./auth/callers.ts";
import { linkHolder } from "./auth/links.ts";
import { type AuthParts, authRoutes } from "./auth/routes.ts";
import type { Admitted, Handler } from "./front-ends.ts";
import { jsonRpcError } from "./json-rpc.ts";
import { loginReturnPage } from "./login-return.ts";
import { openAiError } from "./openai/errors.ts";
import { shownError } from "./refusals.ts";
import type { Service } from "./service.ts";
import { isUpgrade, upgrade } from "./socket/upgrade.ts";

export interface RouteParts extends AuthParts {
  guard: Guard;
  callers: Callers;
  pages: Pages;
  publicUrl?: URL;
  connections(): number;
}

type Routes<Who> = RouteGroup<Who>["routes"];

const NOT_IN_V1 = "Of OpenAI's API, this server has only /v1/chat/completions, /v1/models and /v1/files.";
const NOWHERE = "There is nothing at this path. The protocols are at /v1/, /mcp, /a2a and /ag-ui.";

const errorBody = ({ code, message }: HttpError): unknown => ({ error: { code, message } });

export function serveRoutes(
  service: Service,
  { guard, callers, pages, publicUrl, connections, ...auth }: RouteParts,
): RouteGroup[] {
  const { requireCaller, requireUser } = callers;
  /** What a request may reach: the agent that its path names, or else all that its token is good for. */
  function admit(incoming: Incoming<Caller>): Admitted {
    const { agent } = incoming.params;
    const sessions = service.sessions.within(incoming.caller.reach);
    const root = rootOf(incoming.request, publicUrl);
    if (agent === undefined) return { ...incoming, sessions, base: root };
    const base = new URL(`agents/${encodeURIComponent(agent)}/`, root);
    return { ...incoming, sessions: sessions.only(agent), base };
  }
  const openAi = lazy(admit, async () => (await import("./openai/front-end.ts")).openAiFrontEnd(service));
  const mcp = lazy(admit, async () => (await import("./mcp/front-end.ts")).mcpFrontEnd(service));
  const a2a = lazy(admit, async () => (await import("./a2a/front-end.ts")).a2aFrontEnd(service));
  const agUi = lazy(admit, async () => (await import("./ag-ui/front-end.ts")).agUiFrontEnd(service));
  const files = lazy(admit, async () => (await import("./files/front-end.ts")).filesFrontEnd(service));
  async function page({ request, path }: Incoming): Promise<Response> {
    // The page's links are relative, so its address must end with a slash.
    if (`${path}/` === publicUrl?.pathname) return Response.redirect(publicUrl.pathname, 308);
    return (await pages(request, path)) ?? notFound(NOWHERE);
  }

  const forClients: RouteGroup<Caller>[] = [
    {
      guard,
      authenticate: async (request) => (await linkHolder(service.store, request)) ?? requireCaller(request),
      errorBody: openAiError,
      routes: { "/v1/files/:id/content": { GET: openAi("fileContent") } },
    },
    {
      guard,
      authenticate: requireCaller,
      errorBody: openAiError,
      routes: {
        "/v1/chat/completions": { POST: openAi("complete") },
        "/v1/models/:id{.*}?": { GET: openAi("models") },
        "/v1/files": { POST: openAi("createFile") },
        "/v1/files/:id": { GET: openAi("file"), DELETE: openAi("deleteFile") },
        "/v1/*": { ALL: () => notFound(NOT_IN_V1) },
      },
    },
    {
      guard,
      authenticate: auth.resource?.requireUser ?? requireUser,
      errorBody: jsonRpcError,
      routes: forEachAgent({ "/mcp": { POST: mcp("receive") } }),
    },
    {
      guard,
      authenticate: requireUser,
      errorBody: jsonRpcError,
      routes: forEachAgent({
        "/a2a": { POST: a2a("receive") },
        "/.well-known/agent-card.json": { GET: a2a("describe") },
      }),
    },
    {
      guard,
      authenticate: auth.browsers.requireUser,
      errorBody,
      routes: forEachAgent({
        "/ag-ui": { POST: agUi("run") },
        "/sessions/:id/files": { GET: files("list") },
        "/sessions/:id/files/:path{[^]+}": { GET: files("get"), PUT: files("put") },
      }),
    },
    {
      guard,
      authenticate: callers.requireMonitor,
      errorBody,
      routes: { "/metrics": { ALL: () => metrics(service, connections()) } },
    },
  ];
  // A prober may use any Host.
  const forProbers: RouteGroup = {
    authenticate: anyone,
    errorBody,
    routes: {
      "/healthz": { ALL: () => probe(true) },
      "/readyz": { ALL: async () => probe(await service.isReady()) },
    },
  };
  // Each webhook checks its own secret, which no web page has. So its sender may use any Host.
  const forSenders: RouteGroup = {
    authenticate: anyone,
    errorBody,
    routes: forEachAgent({
      "/webhooks/:name": { POST: (incoming) => service.triggers.receive(incoming) },
      "/channels/:name": { POST: (incoming) => service.triggers.receiveInChannel(incoming) },
    }),
  };
  const forBrowsers: RouteGroup = {
    guard,
    authenticate: anyone,
    errorBody,
    routes: {
      ...authRoutes(auth, service.log),
      "/": {
        ALL: (incoming) =>
          isUpgrade(incoming.request) ? upgrade(incoming, callers, auth.browsers) : page(incoming),
      },
      [`/${LOGIN_RETURN_PATH}`]: { GET: loginReturnPage },
      "*": { ALL: page },
    },
  };
  const translate = (error: HttpError, caller?: Caller): HttpError =>
    shownError(caller?.user, error, service.log);
  return [...forClients, forProbers, forSenders, forBrowsers].map((group) => ({ ...group, translate }));
}

function notFound(message: string): never {
  throw new HttpError(404, "NOT_FOUND", message);
}

/** Each path is the default agent's, and below `/agents/<id>` that agent's. */
function forEachAgent<Who>(routes: Routes<Who>): Routes<Who> {
  const below = Object.entries(routes).map(([path, endpoint]) => [`/agents/:agent${path}`, endpoint]);
  return { ...routes, ...Object.fromEntries(below) };
}

/** Gives a front end's handlers by name, before it is loaded. */
function lazy<Name extends string>(
  admit: (incoming: Incoming<Caller>) => Admitted,
  load: () => Promise<Record<Name, Handler>>,
): (name: Name) => (incoming: Incoming<Caller>) => Promise<Response> {
  let frontEnd: Promise<Record<Name, Handler>> | undefined;
  return (name) => async (incoming) => {
    // A turn takes as long as it takes.
    incoming.server.timeout(incoming.request, 0);
    frontEnd ??= load();
    return (await frontEnd)[name](admit(incoming));
  };
}

const probe = (isUp: boolean): Response =>
  new Response(isUp ? "ok\n" : "not ready\n", { status: isUp ? 200 : 503 });

function metrics({ metrics, sessions, bundles }: Service, connections: number): Response {
  const text = metrics.render({
    ab_bundles_stale: ["Bundles whose last reload failed.", bundles.staleCount],
    ab_connections: ["Open WebSockets.", connections],
    ab_turns_running: ["Turns that this process is running.", sessions.runningTurns],
    process_resident_memory_bytes: ["Resident memory.", process.memoryUsage.rss()],
  });
  return new Response(text, { headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" } });
}
