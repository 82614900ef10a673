// The HTTP side of `ab serve`.
import type { Pages } from "../http/pages.ts";
import { createRouter } from "../http/router.ts";
import { within } from "../system/waiting.ts";
import { MAX_FILE_BYTES } from "../wire/files.ts";
import { type BrowserOptions, Browsers } from "./auth/browsers.ts";
import { type CallerOptions, Callers } from "./auth/callers.ts";
import { createGuard, type GuardOptions } from "./auth/guard.ts";
import { protectedResource } from "./auth/resource.ts";
import { serveRoutes } from "./routes.ts";
import type { Service } from "./service.ts";
import { CLOSE } from "./socket/connection.ts";
import { socketHandler } from "./socket/websocket.ts";

export interface ServerOptions
  extends GuardOptions,
    BrowserOptions,
    Omit<CallerOptions, "tokens" | "values" | "lapses"> {
  port: number;
  maxConnections: number;
  /** The chat page and its assets. */
  pages: Pages;
}

export interface Listening {
  url: string;
  stop(): Promise<void>;
}

export function listen(service: Service, options: ServerOptions): Listening {
  const { sessions, bundles, store, log } = service;
  const websocket = socketHandler({ sessions, bundles }, options.maxConnections);
  const callers = new Callers({
    ...options,
    tokens: store.tokens,
    values: store.values,
    lapses: sessions.lapses,
  });
  const routes = serveRoutes(service, {
    guard: createGuard(options),
    callers,
    browsers: new Browsers(store, callers, options),
    oidc: options.oidc,
    resource: options.jwt && protectedResource(callers, options.jwt, options.publicUrl),
    pages: options.pages,
    publicUrl: options.publicUrl,
    connections: () => websocket.sockets.size,
  });
  const server = Bun.serve({
    hostname: options.host,
    port: options.port,
    // Each route that reads a body has a limit of its own. This is above them all, so that they refuse in their own words.
    maxRequestBodySize: 2 * MAX_FILE_BYTES,
    development: false,
    reusePort: false,
    fetch: createRouter(routes, log, options.publicUrl?.pathname.slice(0, -1)),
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
