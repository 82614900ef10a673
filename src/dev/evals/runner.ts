// Runs the folder's cases as `ab eval` does, one run at a time, and remembers how each case last ended.
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isError } from "../../bundle/diagnostics/codes.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { type Case, loadCases } from "../../evals/cases.ts";
import { compareWithScript } from "../../evals/comparison.ts";
import { type CaseResult, runSuite, scriptKindOf } from "../../evals/suite.ts";
import type { Stage } from "../../evals/trial.ts";
import { isScript } from "../../models/open.ts";
import type { EvalCase, EvalResult, EvalRun, EvalRunRequest, EvalsView } from "../../wire/dev/evals.ts";
import { describeError } from "../../wire/failure.ts";
import { clip } from "../../wire/text.ts";
import { DevError } from "../error.ts";
import { newPulse } from "../history.ts";
import type { Project } from "../project/project.ts";

const CONCURRENCY = 4;
const TIMEOUT_MS = 300_000;

export class EvalRunner {
  /** Wakes its followers whenever the view has changed. */
  readonly pulse = newPulse();
  readonly #results = new Map<string, EvalResult>();
  #states = new Map<string, EvalCase["state"]>();
  /** The latest. */
  run?: EvalRun;
  #cancel = new AbortController();
  #ended: Promise<void> = Promise.resolve();

  constructor(
    private readonly project: Project,
    private readonly withRuntime: Stage["withRuntime"],
  ) {}

  view(): EvalsView {
    const { cases, diagnostics } = loadCases(this.#bundle());
    const listed = cases.map((test): EvalCase => {
      const { name, file, description, prompts } = test;
      const standing = { state: this.#states.get(name), result: this.#results.get(name) };
      return { name, file, description, prompts, source: scriptKindOf(test), ...standing };
    });
    return { cases: listed, diagnostics, run: this.run };
  }

  async start({ cases: names, mode = "replay" }: EvalRunRequest): Promise<void> {
    await this.project.rebuild();
    if (this.run?.status === "running") throw new DevError("evalState", "The evals are running already.");
    const cases = this.#choose(names);
    if (mode !== "replay") this.#requireModel();
    const run: EvalRun = { mode, status: "running", total: cases.length, passed: 0, failed: 0 };
    this.run = run;
    this.#states = new Map(cases.map(({ name }) => [name, "waiting"]));
    this.#cancel = new AbortController();
    this.#ended = this.#play(run, cases)
      .then(
        () => ({ status: this.#cancel.signal.aborted ? "cancelled" : "ended" }),
        (error) => ({ status: "failed", error: describeError(error) }),
      )
      .then((ending) => {
        Object.assign(run, ending);
        for (const name of this.#states.keys()) this.#states.set(name, "cancelled");
        this.pulse.push();
      });
    this.pulse.push();
  }

  /** Resolves once the cases' processes have stopped. */
  cancel(): Promise<void> {
    this.#cancel.abort();
    return this.#ended;
  }

  async close(): Promise<void> {
    await this.cancel();
    this.pulse.close();
  }

  /** The folder itself and not an epoch, since recordings are written to it. */
  #bundle(): ResolvedBundle {
    const { bundle, runtime } = this.project.current();
    return { ...bundle, root: runtime.source };
  }

  #choose(names?: string[]): Case[] {
    const { cases, diagnostics } = loadCases(this.#bundle());
    if (this.project.status().source.state !== "ready") {
      throw new DevError("evalState", "The folder has errors, so no case was run. Problems lists them.");
    }
    if (diagnostics.some(isError)) throw new DevError("evalState", "The cases have errors, so none was run.");
    const unknown = names?.find((name) => !cases.some((test) => test.name === name));
    if (unknown) throw new DevError("evalUnknown", `No case is named "${clip(unknown, 80)}".`);
    if (cases.length === 0) throw new DevError("evalUnknown", "This bundle has no eval cases.");
    return cases.filter(({ name }) => names?.includes(name) ?? true);
  }

  #requireModel(): void {
    let id: string;
    try {
      id = this.project.current().agent.model().id;
    } catch (error) {
      throw new DevError("evalState", describeError(error));
    }
    if (isScript(id)) throw new DevError("evalState", "This needs a real model, and `ab dev` has a script.");
  }

  async #play(run: EvalRun, cases: Case[]): Promise<void> {
    const bundle = this.#bundle();
    const scratch = await realpath(await mkdtemp(join(tmpdir(), "ab-eval-")));
    const { signal } = this.#cancel;
    const stage = { bundle, scratch, signal, timeoutMs: TIMEOUT_MS, withRuntime: this.withRuntime };
    await runSuite(stage, cases, {
      mode: run.mode,
      repeat: 1,
      minPass: 100,
      concurrency: CONCURRENCY,
      onProgress: ({ running }) => {
        for (const name of running) this.#states.set(name, "running");
        this.pulse.push();
      },
      onResult: (test, result) => this.#note(run, test, result),
    }).finally(() => rm(scratch, { recursive: true, force: true, maxRetries: 3 }));
  }

  #note(run: EvalRun, { name, script }: Case, { ok, unchecked, runs: [trial] }: CaseResult): void {
    if (!trial) return;
    const { failures, answer, usage, durationMs } = trial;
    const steps = !ok && script ? compareWithScript(script, trial) : undefined;
    const endedAt = new Date().toISOString();
    this.#results.set(name, {
      ok,
      mode: run.mode,
      endedAt,
      durationMs,
      usage,
      failures,
      unchecked,
      answer,
      steps,
    });
    this.#states.delete(name);
    run[ok ? "passed" : "failed"]++;
  }
}
