// What the front end of an HTTP protocol is given. Its paths are in routes.ts.

import type { Agent } from "../agent/agent.ts";
import type { Incoming } from "../http/router.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/types.ts";
import type { Log } from "../wire/log.ts";
import type { Caller } from "./auth/callers.ts";

export interface FrontEndServices {
  sessions: Sessions;
  store: Store;
  log: Log;
  /** The active one. Throws `NO_BUNDLE` if there is none. */
  agent(): Agent;
}

/** Answers a request whose Host, Origin and token have been checked. An `HttpError` becomes a response. */
export type Handler = (incoming: Incoming<Caller>) => Promise<Response>;
