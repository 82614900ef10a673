// The agent as an MCP server, over Streamable HTTP.
import { createMcpHandler } from "@modelcontextprotocol/server";
import { readJson } from "../../http/body.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import type { Caller } from "../auth/callers.ts";
import type { FrontEndServices, Handler } from "../front-ends.ts";
import { LegacyMessages, methodOf, newMcpSession, SESSION_HEADER } from "./legacy.ts";
import { createServer, type Exchange } from "./server.ts";

/** The SDK writes to an open stream every 15 s, so only a reader that has stopped lets this pass. */
const STALLED_READER_SECONDS = 45;

export function mcpFrontEnd({ store, log }: FrontEndServices): { receive: Handler } {
  const legacy = new LegacyMessages(store.bus);
  const handler = createMcpHandler(
    ({ era, authInfo }) => {
      const asker = authInfo?.extra as Pick<Exchange, "caller" | "request" | "sessions">;
      return createServer({ ...asker, legacy: era === "legacy" ? legacy : undefined });
    },
    // As a stream, a long call has its headers at once and is kept alive.
    { responseMode: "sse", onerror: (error) => log("debug", error.message, { source: "/mcp" }) },
  );

  const receive: Handler = async ({ request, caller, server, sessions: reached }) => {
    // Throws if there is no bundle, which the SDK would report as its own fault.
    const sessions = reached.only();
    const parsedBody = await readJson(request, MAX_MESSAGE_BYTES);
    const asker = { caller, request, sessions };
    const authInfo = { token: "", clientId: caller.user, scopes: [], extra: asker };
    const isEndless = methodOf(parsedBody) === "subscriptions/listen";
    const response = await handler.fetch(isEndless ? untilLapse(request, caller) : request, {
      parsedBody,
      authInfo,
    });
    if (!response.ok) return response;

    for (const message of [parsedBody].flat()) await legacy.receive(message, request, caller.user, sessions);
    const session = newMcpSession(parsedBody);
    if (session) response.headers.set(SESSION_HEADER, session);
    server.timeout(request, STALLED_READER_SECONDS);
    return response;
  };
  return { receive };
}

/** The same request, which also counts as disconnected once its token has lapsed. */
function untilLapse({ url, method, headers, signal }: Request, caller: Caller): Request {
  const lapsed = new AbortController();
  caller.onLapse?.(signal, () => lapsed.abort());
  return new Request(url, { method, headers, signal: AbortSignal.any([signal, lapsed.signal]) });
}
