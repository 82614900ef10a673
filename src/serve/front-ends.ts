// The HTTP protocols. Each is loaded by its first request.

import type { Agent } from "../agent/agent.ts";
import type { HttpError } from "../http/error.ts";
import type { Timeouts } from "../http/stream.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/types.ts";
import type { Log } from "../wire/log.ts";
import type { Caller } from "./auth/callers.ts";
import { jsonRpcError } from "./json-rpc.ts";
import { openAiError } from "./openai/errors.ts";

export interface FrontEndServices {
  sessions: Sessions;
  store: Store;
  log: Log;
  /** The active one. Throws `NO_BUNDLE` if there is none. */
  agent(): Agent;
}

/** Answers a request whose Host, Origin and token have been checked. An `HttpError` becomes a response. */
export type FrontEnd = (request: Request, caller: Caller, server: Timeouts) => Promise<Response>;

export interface FrontEndEntry {
  /** One that ends in a slash stands for all below it. */
  paths: string[];
  load(): Promise<(services: FrontEndServices) => FrontEnd>;
  /** Whether a gateway may call without naming an end user. */
  allowsAnonymous?: boolean;
  /** The body of a refusal, if the protocol has a shape for it. */
  errorBody?(error: HttpError): unknown;
}

export const FRONT_ENDS: FrontEndEntry[] = [
  {
    paths: ["/v1/"],
    load: async () => (await import("./openai/front-end.ts")).openAiFrontEnd,
    allowsAnonymous: true,
    errorBody: openAiError,
  },
  {
    paths: ["/mcp"],
    load: async () => (await import("./mcp/front-end.ts")).mcpFrontEnd,
    errorBody: jsonRpcError,
  },
  {
    paths: ["/a2a", "/.well-known/agent-card.json"],
    load: async () => (await import("./a2a/front-end.ts")).a2aFrontEnd,
    errorBody: jsonRpcError,
  },
];
