// What the dev server's protocol adds to the router: an error code for each area, and strict queries.
import type { HttpError } from "../../http/error.ts";
import type { Endpoint, Incoming, RouteGroup } from "../../http/router.ts";
import type { DevErrorName, DevErrorReply } from "../../wire/dev/errors.ts";
import { mapValues } from "../../wire/json.ts";
import { DevError } from "../error.ts";
import { hostGuard } from "./guard.ts";

export interface ApiCall extends Incoming {
  url: URL;
  /** What stood for `:id` in the path. */
  id: string;
  /** The error for a request of the wrong shape, which has a code of its own in each area. */
  malformed(message: string): DevError;
  notJson: DevErrorName;
}

export interface Area {
  malformed: DevErrorName;
  /** For a body that cannot be read, if the area has a code of its own for that too. */
  notJson?: DevErrorName;
  /** Replaces the Workbench's check, for a caller with a token of its own. */
  authenticate?: RouteGroup["authenticate"];
  /** `query` names the parameters that a route takes. Others are refused. */
  routes: Record<string, Endpoint<ApiCall> & { query?: string[] }>;
}

export const withStatus = (status: number, body: object): Response => Response.json(body, { status });

export function devGroup(authenticate: RouteGroup["authenticate"], routes: RouteGroup["routes"]): RouteGroup {
  const errorBody = ({ code, message }: HttpError): DevErrorReply => ({ diagnostic: { code, message } });
  return { guard: hostGuard, authenticate, translate, errorBody, routes };
}

function translate(error: HttpError): DevError {
  if (error instanceof DevError) return error;
  if (error.status === 405) return new DevError("wrongMethod", error.message);
  return new DevError("internal", "The request failed. The raw logs say why.");
}

export function areaGroup(area: Area, authenticate: RouteGroup["authenticate"]): RouteGroup {
  const routes = mapValues(area.routes, ({ query = [], ...methods }) =>
    mapValues(methods, (handler) => (incoming: Incoming) => handler(accept(incoming, area, query))),
  );
  return devGroup(area.authenticate ?? authenticate, routes);
}

function accept(incoming: Incoming, area: Area, query: string[]): ApiCall {
  const { request, server, params } = incoming;
  const url = new URL(request.url);
  const malformed = (message: string): DevError => new DevError(area.malformed, message);
  for (const name of url.searchParams.keys()) {
    if (!query.includes(name)) throw malformed(`Unknown query parameter "${name}".`);
    if (url.searchParams.getAll(name).length > 1) throw malformed(`"${name}" is given more than once.`);
  }
  try {
    decodeURIComponent(url.pathname);
  } catch {
    throw malformed("The path is not valid percent-encoding.");
  }
  // A run, or a server that is slow to start, may keep the caller waiting.
  server.timeout(request, 0);
  return { ...incoming, url, id: params.id ?? "", malformed, notJson: area.notJson ?? "notJson" };
}
