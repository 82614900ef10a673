// What an invocation shows: the Agent Document, and the events that build it up.
import type { DevDiagnostic } from "./errors.ts";

export interface ProgressReport {
  completed: number;
  total?: number;
  message?: string;
}

export type DocumentNode =
  /** A group. One with a `title` is a step of an agent's turn, such as a tool call. */
  | { kind: "result"; title?: string; children: DocumentNode[] }
  | { kind: "markdown" | "text" | "context"; text: string }
  | { kind: "json"; value: unknown }
  | ({ kind: "progress" } & ProgressReport)
  | { kind: "image" | "audio"; data: string; mimeType: string }
  | { kind: "resource"; name: string; uri: string }
  | ({ kind: "error" } & DevDiagnostic);

export interface AgentDocument {
  version: 1;
  status: "success" | "represented-error" | "failed";
  root: DocumentNode;
  value?: unknown;
}

/** Every `document` is whole. Between two of them, streamed text comes in pieces as a progress event's `text`. */
export type RenderChange =
  | { type: "shell" | "complete"; document: AgentDocument }
  | ({ type: "progress"; text?: string } & ProgressReport)
  | { type: "replace"; boundaryId: string; document: AgentDocument }
  | { type: "error"; error: DevDiagnostic };

export type RenderEvent = RenderChange & { sequence: number };

export const START_GONE: DocumentNode = {
  kind: "markdown",
  text: "_The start of this output is no longer kept._",
};

/** What to show of a running invocation. */
export interface RenderState {
  document?: AgentDocument;
  /** The text streamed since `document`, which goes after it. */
  draft: string;
  progress?: ProgressReport;
  error?: DevDiagnostic;
}

export function applyRenderEvent(state: RenderState, event: RenderChange): RenderState {
  if (event.type === "error") return { ...state, error: event.error };
  if (event.type !== "progress") return { document: event.document, draft: "", error: state.error };
  if (event.text !== undefined) return { ...state, draft: state.draft + event.text };
  return { ...state, progress: event };
}
