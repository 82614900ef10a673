// /api/evals: the bundle's cases, a run of them, and a chat saved as one.
import { type Static, Type } from "@sinclair/typebox";
import type { Usage } from "../content.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { closed, oneOf } from "../schema.ts";
import { Name } from "./schema.ts";

export const EvalRunRequest = closed({
  /** By default all. */
  cases: Type.Optional(Type.Array(Name, { minItems: 1 })),
  /** By default `replay`, which alone calls no model. */
  mode: Type.Optional(oneOf(["replay", "live", "record"])),
});
export type EvalRunRequest = Static<typeof EvalRunRequest>;
export type EvalMode = NonNullable<EvalRunRequest["mode"]>;

export const SaveCaseRequest = closed({ sessionId: Name });

export interface SavedCase {
  name: string;
  files: string[];
  /** What could not be carried over from the chat. */
  notes: string[];
}

/** A tool call or the last answer, beside the recording. */
export interface EvalStep {
  title: string;
  /** `new` is only in the run, and `missing` only in the recording. */
  state: "same" | "changed" | "new" | "missing";
  /** What has changed about a call. */
  change?: string;
  /** The run's result or answer. */
  text?: string;
  /** The recording's answer. Of results it has only digests. */
  recorded?: string;
}

export interface EvalResult {
  ok: boolean;
  mode: EvalMode;
  endedAt: string;
  durationMs: number;
  usage: Usage;
  failures: string[];
  /** Expectations that a script cannot meet. */
  unchecked: string[];
  answer: string;
  /** Only for a run that failed, of a case with a script. */
  steps?: EvalStep[];
}

export interface EvalCase {
  name: string;
  file: string;
  description?: string;
  prompts: string[];
  source: "scripted" | "recorded" | "none";
  /** Its place in the latest run, unless it has ended there. */
  state?: "waiting" | "running" | "cancelled";
  /** Of the last time that it ran to its end. */
  result?: EvalResult;
}

export interface EvalRun {
  mode: EvalMode;
  status: "running" | "ended" | "cancelled" | "failed";
  error?: string;
  total: number;
  passed: number;
  failed: number;
}

export interface EvalsView {
  cases: EvalCase[];
  diagnostics: Diagnostic[];
  run?: EvalRun;
}
