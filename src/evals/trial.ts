// One run of one case, with a workspace, a store and servers of its own.
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Runtime } from "../agent/agent.ts";
import { Budget } from "../agent/model/budget.ts";
import { callModel } from "../agent/model/model-call.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Model } from "../models/model.ts";
import { scriptedModel } from "../models/script.ts";
import type { Script } from "../models/script-file.ts";
import { Reach } from "../sessions/reach.ts";
import { Registry } from "../sessions/registry.ts";
import { OPERATOR } from "../store/types.ts";
import type { Usage } from "../wire/content.ts";
import { describeError } from "../wire/failure.ts";
import type { Case } from "./cases.ts";
import { converse } from "./converse.ts";
import { findFailures } from "./expectations.ts";
import { judgeRequest, objections } from "./judge.ts";
import { digestsOf, findChanges, RECORDING_VERSION } from "./recording.ts";
import { scrubber } from "./scrub.ts";
import { type RecordedCall, Transcript } from "./transcript.ts";

export interface Stage {
  bundle: ResolvedBundle;
  /** A real path, under which each run gets its folder. */
  scratch: string;
  withRuntime<T>(project: string, work: (runtime: Runtime) => Promise<T>): Promise<T>;
  /** Grades rubrics in place of the agent's own model. */
  judge?: Model;
  timeoutMs: number;
  /** Stops the runs, whose results then mean nothing. */
  signal?: AbortSignal;
}

export interface Trial {
  /** Empty if the run passed. */
  failures: string[];
  /** How it differs from its recording, if it does. */
  changes?: string[];
  answer: string;
  calls: RecordedCall[];
  usage: Usage;
  durationMs: number;
}

/** What a hand-written script cannot show: its token counts and its verdict would be the author's own. */
export const NEEDS_MODEL = ["maxTokens", "rubric"] as const;

const MAX_CHANGES_SHOWN = 10;

/** Plays `script` if there is one, and else calls the model. `recording` is the run as a script. */
export async function runTrial(
  stage: Stage,
  test: Case,
  script?: Script,
): Promise<{ trial: Trial; recording: Script }> {
  const { bundle } = stage;
  const started = performance.now();
  const folder = mkdtempSync(join(stage.scratch, "run-"));
  const workspace = join(folder, "workspace");
  mkdirSync(workspace);
  const player =
    script && scriptedModel(test.scriptFile, script, { BUNDLE_ROOT: bundle.root, WORKSPACE: workspace });

  return stage.withRuntime(workspace, async (runtime) => {
    const transcript = new Transcript();
    const agents = new Registry({
      ...runtime,
      models: player ?? runtime.models,
      observers: [transcript.observer],
    });
    const agent = agents.activate(agents.load(bundle));
    const deadline = AbortSignal.timeout(stage.timeoutMs);
    const signal = stage.signal ? AbortSignal.any([deadline, stage.signal]) : deadline;
    const run = { test, script, agents, transcript, signal, workspace, grader: player ?? stage.judge };
    const { answer, failures } = await examine(run).catch((error) => {
      const seconds = stage.timeoutMs / 1000;
      return {
        answer: "",
        failures: [deadline.aborted ? `it took longer than --timeout (${seconds} s)` : describeError(error)],
      };
    });
    await agents.close();

    const scrub = scrubber(bundle, runtime.env, workspace);
    const seen = { bundle, test, transcript, scrub, outputSchema: agent.settings.outputSchema };
    const saw = await digestsOf(seen);
    const changes = script ? await findChanges(script, seen) : [];
    if (changes.length > 0) failures.unshift(describeChanges(changes));
    const { calls, usage, turns } = transcript;
    const durationMs = Math.round(performance.now() - started);
    return {
      trial: scrub({ failures, ...(changes.length > 0 && { changes }), answer, calls, usage, durationMs }),
      recording: {
        version: RECORDING_VERSION,
        recorded: { model: transcript.model ?? agent.models.choose().id, saw },
        turns: scrub(turns),
      },
    };
  });
}

function describeChanges(changes: string[]): string {
  const more = changes.length - MAX_CHANGES_SHOWN;
  const shown = [...changes.slice(0, MAX_CHANGES_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])];
  return ["the recording no longer fits, and `ab eval --record` makes a new one:", ...shown].join("\n  ");
}

interface Examination {
  test: Case;
  script?: Script;
  agents: Registry;
  transcript: Transcript;
  signal: AbortSignal;
  workspace: string;
  grader?: Model;
}

async function examine(run: Examination): Promise<Pick<Trial, "answer" | "failures">> {
  const { test, script, agents, transcript, signal, workspace } = run;
  const agent = new Reach(agents).named();
  for (const [name, text] of Object.entries(test.files ?? {})) {
    mkdirSync(dirname(join(workspace, name)), { recursive: true });
    writeFileSync(join(workspace, name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  const problems = await agent.problems();
  if (problems.length > 0) return { answer: "", failures: problems };

  const { refusals, ...ending } = await converse(test, agents, transcript, signal);
  const observed = { ...ending, calls: transcript.calls, workspace };
  const failures = [...findFailures(test.expect, observed)];

  const { maxTokens, rubric } = script && !script.recorded ? {} : test.expect;
  const tokens = transcript.usage.inputTokens + transcript.usage.outputTokens;
  if (maxTokens && tokens > maxTokens) {
    failures.push(`it took ${tokens} tokens, and maxTokens is ${maxTokens}`);
  }
  // A run that has failed already is not worth a judge's tokens.
  if (rubric && failures.length === 0) {
    const span = agent.observe({ user: OPERATOR, sessionId: "" });
    const outside = { agent, signal, span, budget: new Budget(), emit() {} };
    const reply = await callModel(
      outside,
      run.grader ?? agent.model(),
      judgeRequest(rubric, test.prompts, observed),
    );
    failures.push(...objections(reply));
  }
  return { answer: ending.answer, failures: failures.length > 0 ? [...failures, ...new Set(refusals)] : [] };
}
