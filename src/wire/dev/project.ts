// The folder, its builds, and the bundle that is being served.
import type { Diagnostic } from "../diagnostic.ts";

export interface FramedDiagnostic extends Diagnostic {
  /** The lines around `line`, as the build read them. `firstLine` counts from 1. */
  frame?: { firstLine: number; lines: string[] };
}

export interface EpochRef {
  id: string;
  /** ISO 8601, as is every time in this protocol that is a string. */
  createdAt: string;
}

export interface ProjectStatus {
  source: { state: "ready" | "invalid"; diagnostics: FramedDiagnostic[] };
  build: { state: "idle" | "building" | "failed" };
  /** `stale`: the folder has errors, and its last good build still serves. */
  artifact: { state: "missing" | "active" | "stale"; activeEpoch?: EpochRef };
}

/** GET /api/project/status, and POST /api/project/rebuild with `{}`. */
export interface StatusReply {
  status: ProjectStatus;
}

/**
 * The data of GET /api/project/events. The SSE `event` is `type` and its `id` is `sequence`. The stream begins
 * at the present, or after `Last-Event-ID`.
 */
export type ProjectEvent = { sequence: number; occurredAt: string } & ProjectChange;

export type ProjectChange =
  | { type: "source.changed"; paths: string[] }
  | { type: "build.started" }
  | { type: "build.failed"; errors: number }
  /** The build stands, and its diagnostics have gained these. */
  | { type: "servers.failed"; servers: number }
  | { type: "artifact.available"; epoch: EpochRef };

export interface SkillView {
  /** True for a file of commands/, which is shown as a skill that only the user starts. */
  isCommand?: boolean;
  name: string;
  description: string;
  file: string;
  modelInvocable: boolean;
}

/** One thing that the model is sent before the user has said a word. */
export interface ContextPart {
  kind: "instructions" | "skills" | "memory" | "tools";
  /** Such as `AGENTS.md`, or for tools `builtin`, `bundle` or an MCP server's name. */
  label: string;
  /** An estimate. */
  tokens: number;
}

export interface PolicyView {
  /** What applies, after the operator's flags and ceiling. */
  policy: "strict" | "trusted" | "autopilot";
  /** Calls that only read need no approval, even so. */
  readsFreely?: boolean;
  /** What the bundle asks for. */
  declared: "strict" | "trusted" | "autopilot";
  allow: string[];
  ask: string[];
  deny: string[];
  sandbox: { scope: string; network: boolean | string[] };
}

/** GET /api/project/bundle gives `{bundle}`. It starts no MCP server, so it is quick. */
export interface BundleView {
  epochId: string;
  projectRoot: string;
  manifest: { id: string | null; name: string | null; version: string; description?: string };
  mode: string;
  /** `problem` says why the agent cannot answer, such as a missing key, and what to do about it. */
  model: { id?: string; problem?: string };
  /** AGENTS.md. */
  instructions: string;
  memorySeed: { heading: string; content: string }[];
  skills: SkillView[];
  servers: { name: string; transport: string; optional: boolean }[];
  policy: PolicyView;
}

/** GET /api/project/context. It waits for the MCP servers, whose tools count. */
export interface ContextReply {
  context: { parts: ContextPart[]; window?: number };
}

/** GET /api/project/skill?name=. `markdown` is the body, without its frontmatter, and `files` are the others in its folder. */
export interface SkillReply {
  skill: SkillView & { markdown: string; files: string[] };
}

/** GET /api/project/skill/file?name=&file=, for one of a skill's `files`. */
export interface SkillFileReply {
  /** `text` is absent if the file is binary or too large to show. */
  file: { size: number; text?: string };
}
