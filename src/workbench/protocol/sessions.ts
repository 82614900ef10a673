// The requests that the protocol page and an App's workspace share.
import type { McpLaunch, McpOperation, McpSession } from "../../wire/dev/mcp.ts";
import { post, url } from "../client/api.ts";
import { type Loaded, useResource } from "../client/hooks.ts";
import { useEpochId } from "../client/project.ts";

export const sessionPath = (id: string): string => url`/api/mcp/sessions/${id}`;

/** The ways in which the active build can start a server. */
export function useLaunches(serverName: string): Loaded<{ launches: McpLaunch[] }> {
  const epochId = useEpochId();
  return useResource(epochId && url`/api/mcp/launches?epochId=${epochId}&serverName=${serverName}`);
}

export async function openSession(binding: McpSession["binding"]): Promise<McpSession> {
  return (await post<{ session: McpSession }>("/api/mcp/sessions", binding)).session;
}

export async function operate<T>(sessionId: string, operation: McpOperation): Promise<T> {
  return (await post<{ result: T }>(`${sessionPath(sessionId)}/operations`, operation)).result;
}

/** Cancels one call, or whatever the session has in flight. */
export const cancelOperations = (id: string, requestId?: string): Promise<unknown> =>
  post(`${sessionPath(id)}/cancel`, { requestId });
