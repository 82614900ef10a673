// The Workbench's addresses: the server links to them and the pages read them.

/** Scripts send the token in this header. Pages have it in a cookie. */
export const SESSION_HEADER = "x-agent-bundle-session";

const ROUTES = "/routes/";

function withQuery(path: string, query: Record<string, string>): string {
  const search = new URLSearchParams(query).toString();
  return search ? `${path}?${search}` : path;
}

/** `tool:bundle/greet` is at `/routes/tool/bundle/greet`. */
export function routeHref(routeId: string, query: { invocation?: string; session?: string } = {}): string {
  const segments = routeId.toWellFormed().replace(":", "/").split("/");
  return withQuery(ROUTES + segments.map(encodeURIComponent).join("/"), query);
}

/** The inverse of `routeHref`, for a URL's path. */
export function routeIdAt(pathname: string): string | undefined {
  if (!pathname.startsWith(ROUTES)) return undefined;
  try {
    return decodeURIComponent(pathname.slice(ROUTES.length).replace("/", ":")) || undefined;
  } catch {
    return undefined;
  }
}

export const chatHref = (session: string): string => withQuery("/chat", { session });
export const hostSessionHref = (session: string): string => withQuery("/sessions", { session });
export const protocolHref = (session: string): string => withQuery("/advanced/protocol", { session });

/** Shows the entries that have `correlation` under any of their correlation keys. */
export const traceHref = (correlation: string): string => withQuery("/trace", { correlation });

/** The model calls of a session, opened at one of them or at a turn's first. */
export const callsHref = (query: { session?: string; turn?: string; call?: string }): string =>
  withQuery("/calls", query);

export const evalHref = (name: string): string => withQuery("/evals", { case: name });
