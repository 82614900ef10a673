// Runs cases side by side: from their scripts, against a model, or against a model to make their scripts.

import { join } from "node:path";
import { writeWhole } from "../system/private-files.ts";
import { NO_USAGE } from "../wire/content.ts";
import type { EvalMode } from "../wire/dev/evals.ts";
import type { Case } from "./cases.ts";
import { NEEDS_MODEL, runTrial, type Stage, type Trial } from "./trial.ts";

export interface SuiteOptions {
  mode: EvalMode;
  repeat: number;
  /** The percentage of a case's runs that must pass. */
  minPass: number;
  concurrency: number;
  onProgress(progress: { done: number; total: number; running: string[] }): void;
  /** Called for each case when its last run ends. */
  onResult?(test: Case, result: CaseResult): void;
}

export interface CaseResult {
  name: string;
  file: string;
  description?: string;
  ok: boolean;
  /** Where the replies came from: a person's script, a model's recording, or a model just now. */
  source: "scripted" | "recorded" | "live" | "none";
  /** Expectations that were passed over, because only a model's replies can meet them. */
  unchecked: string[];
  /** The recording that was written. */
  saved?: string;
  passes: number;
  runs: Trial[];
}

const refused = (reason: string): Trial => ({
  failures: [reason],
  answer: "",
  calls: [],
  usage: NO_USAGE,
  durationMs: 0,
});

const MODES: Record<EvalMode, (stage: Stage, test: Case) => Promise<Trial>> = {
  live: async (stage, test) => (await runTrial(stage, test)).trial,

  async replay(stage, test) {
    if (test.script) return (await runTrial(stage, test, test.script)).trial;
    return refused(`there is no ${test.scriptFile}: make it with \`ab eval --record\`, or write it`);
  },

  /** Only a run that passes, and passes again from its own recording, is saved. */
  async record(stage, test) {
    if (test.script && !test.script.recorded) {
      return refused(`${test.scriptFile} was written by hand: delete it to have it replaced by a recording`);
    }
    const { trial, recording } = await runTrial(stage, test);
    if (trial.failures.length > 0) return trial;
    const { failures } = (await runTrial(stage, test, recording)).trial;
    if (failures.length > 0) {
      return { ...trial, failures: ["it passed, but its replay did not:", ...failures] };
    }
    writeWhole(join(stage.bundle.root, test.scriptFile), `${JSON.stringify(recording, null, 2)}\n`);
    return trial;
  },
};

export function scriptKindOf({ script }: Case): Exclude<CaseResult["source"], "live"> {
  if (!script) return "none";
  return script.recorded ? "recorded" : "scripted";
}

function summarise(test: Case, runs: Trial[], { mode, minPass }: SuiteOptions): CaseResult {
  const { name, file, description } = test;
  const passes = runs.filter(({ failures }) => failures.length === 0).length;
  const ok = passes * 100 >= minPass * runs.length;
  const source = mode === "replay" ? scriptKindOf(test) : "live";
  const unchecked = source === "scripted" ? NEEDS_MODEL.filter((key) => test.expect[key]) : [];
  const saved = mode === "record" && ok ? test.scriptFile : undefined;
  return { name, file, description, ok, source, unchecked, saved, passes, runs };
}

export async function runSuite(stage: Stage, cases: Case[], options: SuiteOptions): Promise<CaseResult[]> {
  const entries = cases.map((test) => ({ test, runs: [] as Trial[] }));
  const queue = entries.flatMap((entry) => Array<typeof entry>(options.repeat).fill(entry));
  const progress = { done: 0, total: queue.length, running: [] as string[] };
  const pending = queue.values();

  async function work(): Promise<void> {
    for (const { test, runs } of pending) {
      if (stage.signal?.aborted) return;
      progress.running.push(test.name);
      options.onProgress(progress);
      const trial = await MODES[options.mode](stage, test);
      if (stage.signal?.aborted) return;
      if (runs.push(trial) === options.repeat) options.onResult?.(test, summarise(test, runs, options));
      progress.running.splice(progress.running.indexOf(test.name), 1);
      progress.done++;
      options.onProgress(progress);
    }
  }
  await Promise.all(Array.from({ length: Math.min(options.concurrency, queue.length) }, work));
  return entries.map(({ test, runs }) => summarise(test, runs, options));
}
