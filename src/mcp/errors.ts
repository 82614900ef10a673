// What goes wrong on a connection, in words that say what to do about it.

import { InsufficientScopeError, SdkHttpError, SseError } from "@modelcontextprotocol/client";
import { describeError, Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import type { Launch } from "./launch.ts";
import { loginNeeded } from "./logins/access.ts";

const MAX_REASON = 4000;

export function httpStatus(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.data.status;
  return error instanceof SseError ? error.code : undefined;
}

function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

/** True only if the server cannot have acted on the request: it had forgotten the session, or was not listening. */
export function wasNotDelivered(error: unknown, hadSession: boolean): boolean {
  const { code } = rootCause(error) as { code?: unknown };
  if (code === "ConnectionRefused" || code === "ECONNREFUSED") return true;
  // The specification says 404. Servers that follow the SDK's examples say 400.
  const status = httpStatus(error);
  return hadSession && (status === 404 || (status === 400 && /session/i.test(describeError(error))));
}

function explain(launch: Launch, error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof InsufficientScopeError) {
    const reason = `its token lacks the permission "${error.requiredScope}"`;
    return launch.takes ? loginNeeded(launch.name, reason) : new Failure("MCP_FAILED", reason);
  }
  const status = httpStatus(error);
  if (!status) return new Failure("MCP_FAILED", describeError(rootCause(error)));
  if (status === 401 && launch.takes) return loginNeeded(launch.name, "it refuses the login (HTTP 401)");
  const text = error instanceof SdkHttpError ? error.data.text : undefined;
  const body = typeof text === "string" && !/^\s*</.test(text) ? text.trim() : "";
  const hint = [401, 403].includes(status) ? 'Check its "headers" in mcp.json.' : undefined;
  const detail = status < 400 ? describeError(error) : body;
  return new Failure("MCP_FAILED", `HTTP ${status}${detail && `: ${detail}`}`, { hint });
}

/** The message does not name the server: whoever reports it does. */
export function toFailure(launch: Launch, error: unknown): Failure {
  const { code, message, hint } = explain(launch, error);
  return new Failure(code, clip(launch.mask(message), MAX_REASON), { hint, cause: error });
}
