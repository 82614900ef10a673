// The route table, and the one place where an error becomes a response.
import type { Server } from "bun";
import { DevError, type DevErrorName, type DevErrorReply } from "../../wire/dev/errors.ts";
import { describeError } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";

export type Listener = Pick<Server<unknown>, "port" | "timeout" | "requestIP" | "upgrade">;

export interface Call {
  request: Request;
  url: URL;
  server: Listener;
  /** What stood for `:id` in the path. */
  id: string;
  /** The error for a request of the wrong shape, which has a code of its own in each area. */
  malformed(message: string): DevError;
}

/** An object is sent as JSON, and nothing as 204. */
type Reply = Response | object | undefined;

interface Endpoint
  extends Partial<Record<"GET" | "POST" | "DELETE", (call: Call) => Reply | Promise<Reply>>> {
  /** The query parameters that it takes. Others are refused. */
  query?: string[];
}

export interface Area {
  malformed: DevErrorName;
  /** Replaces the Workbench's guard, for a caller with a token of its own. */
  guard?(request: Request, server: Listener): void;
  /** A path under this one that matches no route is malformed, instead of not found. */
  owns?: string;
  routes: Record<string, Endpoint>;
}

export const withStatus = (status: number, body: object): Response => Response.json(body, { status });

export function errorResponse(error: unknown, log: Log): Response {
  if (!(error instanceof DevError)) {
    log("error", describeError(error), { source: "server", kind: "request.failed" });
    return errorResponse(new DevError("internal", "The request failed. The raw logs say why."), log);
  }
  const reply: DevErrorReply = { diagnostic: { code: error.code, message: error.message } };
  return withStatus(error.status, reply);
}

/** The function that answers `/api` requests. It rejects with a `DevError` to refuse one. */
export function createRouter(
  areas: Area[],
  guard: (request: Request) => void,
): (request: Request, url: URL, server: Listener) => Promise<Response> {
  const table = areas.flatMap((area) =>
    Object.entries(area.routes).map(([path, endpoint]) => {
      return { area, endpoint, pattern: new RegExp(`^${path.replace(":id", "([^/]+)")}$`) };
    }),
  );

  function notFound({ pathname }: URL): DevError {
    const owner = areas.find(({ owns }) => owns && pathname.startsWith(owns));
    return new DevError(owner?.malformed ?? "noSuchPath", `There is no route ${pathname}.`);
  }

  return async (request, url, server) => {
    const route = table.find(({ pattern }) => pattern.test(url.pathname));
    (route?.area.guard ?? guard)(request, server);
    if (!route) throw notFound(url);

    const { area, endpoint, pattern } = route;
    const malformed = (message: string): DevError => new DevError(area.malformed, message);
    const handler = endpoint[request.method as "GET"];
    if (!handler) throw new DevError("wrongMethod", `${url.pathname} does not take ${request.method}.`);
    for (const name of url.searchParams.keys()) {
      if (!endpoint.query?.includes(name)) throw malformed(`Unknown query parameter "${name}".`);
      if (url.searchParams.getAll(name).length > 1) throw malformed(`"${name}" is given more than once.`);
    }
    const id = decodeSegment(pattern.exec(url.pathname)?.[1] ?? "", malformed);

    // A run, or a server that is slow to start, may keep the caller waiting.
    server.timeout(request, 0);
    const reply = await handler({ request, url, server, id, malformed });
    if (reply instanceof Response) return reply;
    return reply ? Response.json(reply, { headers: NO_STORE }) : new Response(null, { status: 204 });
  };
}

const NO_STORE = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

function decodeSegment(segment: string, malformed: Call["malformed"]): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw malformed("The path is not valid percent-encoding.");
  }
}
