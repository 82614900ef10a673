// What the front end of an HTTP protocol is given. Its paths are in routes.ts.

import type { Incoming } from "../http/router.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/types.ts";
import type { Log } from "../wire/log.ts";
import type { Caller } from "./auth/callers.ts";

export interface FrontEndServices {
  /** Those of every agent. A handler uses its request's own. */
  sessions: Sessions;
  store: Store;
  log: Log;
}

export interface Admitted extends Incoming<Caller> {
  /** Only those of the agents that this caller reaches by this path. */
  sessions: Sessions;
  /** As users see it: the server's root, or the `/agents/<id>/` that the request came by. It ends with a slash. */
  base: URL;
}

/** Answers a request whose Host, Origin and token have been checked. An `HttpError` becomes a response. */
export type Handler = (incoming: Admitted) => Promise<Response>;
