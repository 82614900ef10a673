// /api/mcp/apps: an MCP App, bound to one call of its tool.

import { type Static, Type } from "@sinclair/typebox";
import { closed } from "../schema.ts";
import { CorrelationId, JsonObject, Name } from "./schema.ts";

/** POST /api/mcp/sessions/<id>/apps gives `{preview}`. Leave `result` out while the call is still running. */
export const AppRequest = closed({ toolName: Name, input: JsonObject, result: Type.Optional(JsonObject) });
export type AppRequest = Static<typeof AppRequest>;

export interface AppPreview {
  bindingId: string;
  /** `csp` is what the App declared. */
  resource: { uri: string; mimeType: string; csp: Record<string, string[]> };
  /**
   * The attributes of the iframe. `src` is the App's HTML itself, under its CSP and on an origin of its own,
   * so an `AppBridge` talks straight to the frame's window and needs no sandbox proxy.
   */
  frame: { src: string; origin: string; sandbox: string };
}

/** POST /api/mcp/apps/<id>/result takes one of the two, and gives `{accepted}`. */
export const AppResultRequest = closed({
  result: Type.Optional(JsonObject),
  cancelled: Type.Optional(Type.String({ maxLength: 1024 })),
});

/**
 * A line of GET /api/mcp/apps/<id>/stream, for the page to pass to the App once that is initialized:
 * the input, then one of the other two, after which the stream ends.
 */
export type AppNotification = { jsonrpc: "2.0" } & (
  | { method: "ui/notifications/tool-input"; params: { arguments: Record<string, unknown> } }
  | { method: "ui/notifications/tool-result"; params: Record<string, unknown> }
  | { method: "ui/notifications/tool-cancelled"; params: { reason: string } }
);

/** POST /api/mcp/apps/<id>/calls gives `{result}`: a call that the App asks for, once the user has agreed to it. */
export const AppCallRequest = closed({
  name: Name,
  arguments: Type.Optional(JsonObject),
  correlationId: Type.Optional(CorrelationId),
  /** A name by which the session's `cancel` can stop this call alone. */
  requestId: Type.Optional(CorrelationId),
  consent: Type.Literal(true),
});
export type AppCallRequest = Static<typeof AppCallRequest>;
