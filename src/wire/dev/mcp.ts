// /api/mcp/launches and /api/mcp/sessions: a connection of one's own to a server, with every frame on show.

import { type Static, type TLiteral, Type } from "@sinclair/typebox";
import { closed } from "../schema.ts";
import type { DevLogGap } from "./logs.ts";
import { CorrelationId, JsonObject, Name, type Target } from "./schema.ts";

/** GET /api/mcp/launches?epochId=&serverName= gives `{launches}`. These targets start the server alike. */
export interface McpLaunch {
  launchId: string;
  targets: Target[];
}

export const McpSessionRequest = closed({ epochId: Name, serverName: Name, target: Name });
export type McpSessionRequest = Static<typeof McpSessionRequest>;

/** Replies are `{session}`, and GET /api/mcp/sessions gives `{sessions}`. */
export interface McpSession {
  id: string;
  binding: { epochId: string; serverName: string; target: Target };
  connection: McpConnectionInfo;
  /** The agent's own connection, and a host's through `ab dev proxy`, can be watched but not driven. */
  owner: "workbench" | "agent" | "host";
  /**
   * A dead session has lost its server, and can be restarted. A closed one is still listed and its frames can
   * still be read; its other routes answer 404.
   */
  state: "open" | "dead" | "closed";
  /** Why it is dead. */
  reason?: string;
}

interface McpConnectionInfo {
  protocolVersion?: string;
  server?: { name: string; version: string };
  capabilities?: Record<string, unknown>;
  instructions?: string;
}

const operation = <Name extends string>(name: Name): { operation: TLiteral<Name> } => ({
  operation: Type.Literal(name),
});

/** Each answers `{result}`. A list is a bare array, with all of its pages. */
export const MCP_OPERATIONS = {
  initialize: closed(operation("initialize")),
  "tools/list": closed(operation("tools/list")),
  "tools/call": closed({
    ...operation("tools/call"),
    name: Name,
    arguments: Type.Optional(JsonObject),
    correlationId: Type.Optional(CorrelationId),
    /** A name by which `cancel` can stop this call alone. */
    requestId: Type.Optional(CorrelationId),
  }),
  "resources/list": closed(operation("resources/list")),
  "resources/templates/list": closed(operation("resources/templates/list")),
  "resources/read": closed({ ...operation("resources/read"), uri: Type.String({ minLength: 1 }) }),
  "prompts/list": closed(operation("prompts/list")),
  "prompts/get": closed({
    ...operation("prompts/get"),
    name: Name,
    arguments: Type.Optional(Type.Record(Type.String(), Type.String())),
  }),
};
export type McpOperation = Static<(typeof MCP_OPERATIONS)[keyof typeof MCP_OPERATIONS]>;

/** Without `requestId`, every operation in flight is cancelled. The reply is `{cancelled: boolean}`. */
export const McpCancelRequest = closed({ requestId: Type.Optional(CorrelationId) });

export type McpActivity =
  /** `client` frames go to the server. One too large to keep has only its `id` and `method`, and `omittedBytes`. */
  | { kind: "frame"; direction: "client" | "server"; message: unknown; omittedBytes?: number }
  | { kind: "stdout" | "stderr"; text: string }
  | { kind: "progress" | "logging"; payload: unknown };

export type McpTraceEntry = McpActivity & { sequence: number; occurredAt: string };

/** GET /api/mcp/sessions/<id>/trace?after= gives `{trace}`. */
export interface McpTraceReplay {
  entries: McpTraceEntry[];
  gap?: DevLogGap;
  latestSequence: number;
}

/** A line of GET /api/mcp/sessions/<id>/stream?after=. */
export type McpTraceMessage = McpTraceEntry | DevLogGap;
