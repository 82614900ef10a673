// The ways to greet a server, in the order in which they are tried.
import {
  type AuthProvider,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
  type VersionNegotiationMode,
} from "@modelcontextprotocol/client";
import { httpStatus } from "./errors.ts";
import type { RemoteLaunch } from "./launch.ts";
import { serverFetch } from "./logins/refresh.ts";
import { quotingFetch } from "./long-integers.ts";
import type { ServerProcess } from "./stdio.ts";

export interface Greeting {
  transport(): Transport;
  mode: VersionNegotiationMode;
}

/**
 * `initialize` goes first, because some older servers hang or exit on the newer `server/discover`.
 * One that speaks only revision 2026-07-28 refuses it, and is asked again in the same process.
 */
export function stdioGreetings({ transport }: ServerProcess): Greeting[] {
  return [
    { transport, mode: "legacy" },
    { transport, mode: "auto" },
  ];
}

type Transports = Record<RemoteLaunch["transport"], () => Transport>;

export function remoteTransports(
  { url, headers }: RemoteLaunch,
  authProvider: AuthProvider | undefined,
  fetch = serverFetch,
): Transports {
  const options = { authProvider, requestInit: { headers }, fetch };
  return {
    "streamable-http": () => new StreamableHTTPClientTransport(url, options),
    sse: () => new SSEClientTransport(url, options),
  };
}

/** Entries often leave the transport out or get it wrong, so each falls back to the other. */
export function remoteGreetings(
  launch: RemoteLaunch,
  authProvider: AuthProvider | undefined,
  prefersLegacy = false,
): Greeting[] {
  const transports = remoteTransports(launch, authProvider, quotingFetch(serverFetch));
  const sse: Greeting = { transport: transports.sse, mode: "legacy" };
  const http: Greeting[] = [
    { transport: transports["streamable-http"], mode: "auto" },
    // For a server that answers `server/discover` with a 500 or with nonsense.
    { transport: transports["streamable-http"], mode: "legacy" },
  ];
  if (prefersLegacy) http.reverse();
  return launch.transport === "sse" ? [sse, ...http] : [...http, sse];
}

/**
 * Python's `mcp` and FastMCP offer 2026-07-28 for every server, but a tool that calls `ctx.elicit` works only in
 * the 2025 revisions. These are their words for that, which no code sets apart from other errors.
 */
export const needsLegacy = (message: string): boolean =>
  /no back-channel for server-initiated requests|server-initiated requests is unavailable on 2026/.test(
    message,
  );

/** True if a server is there but did not understand, so that another greeting may work. */
export function wasMisunderstood(error: unknown): boolean {
  const status = httpStatus(error);
  if (status) return ![401, 403, 429].includes(status);
  if (error instanceof ProtocolError) return true;
  const cause = error instanceof SdkError ? error.cause : undefined;
  return (
    cause instanceof SyntaxError ||
    (cause instanceof SdkError && cause.code === SdkErrorCode.ClientHttpUnexpectedContent)
  );
}
