// A route is anything in the bundle that can be run.

import type { JsonSchema } from "../content.ts";
import type { Risk } from "../events.ts";
import type { Target } from "./schema.ts";

export type RouteKind = "agent" | "trigger" | "tool" | "resource" | "prompt" | "app" | "event" | "script";

/** Whether a route of this kind runs a turn, in a conversation that the chat can take up. */
export const isConversation = (kind: RouteKind): boolean => kind === "agent" || kind === "trigger";

export interface Fixture {
  id: string;
  label: string;
  /** What `fixtureId` stands for with each target: the event for `ab`, and a host's native payload. */
  inputs: Partial<Record<Target, unknown>>;
}

/** What becomes of an ordinary call of a tool when the model makes it. */
export interface RouteApproval {
  risk: Risk | "none";
  decision: "allow" | "ask" | "deny";
  reason?: string;
  /** True if a call's input can change its risk, or bring it under a rule. */
  varies: boolean;
  /** The bundle's allow rules for this tool, and whether the operator's ceiling overrides each. */
  allowRules: { rule: string; isCapped: boolean }[];
}

export interface Route {
  /** `<kind>:<name>`, or `<kind>:<group>/<name>`. */
  id: string;
  kind: RouteKind;
  name: string;
  /** The server of a tool, resource, prompt or App (also `bundle` and `builtin`), or the skill of a script. */
  group?: string;
  description?: string;
  /** Where it is written, relative to the bundle. */
  file?: string;
  /** A script has none: it takes `args`. */
  inputSchema?: JsonSchema;
  fixtures: Fixture[];
  /** `ab`, and the values of `host` that it can be invoked with. An App has none: it is previewed. */
  targets: Target[];
  /** For a tool. */
  approval?: RouteApproval;
  /** For an App: the tool whose call it shows, and its `ui://` resource. */
  app?: { toolName: string; resourceUri: string };
}

/** GET /api/routes/manifest gives `{manifest}`. It waits for the MCP servers. */
export interface RouteManifest {
  epochId: string;
  routes: Route[];
  /** Why routes are missing, such as a server that did not start. */
  problems: { source: string; message: string }[];
}
