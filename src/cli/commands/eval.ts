import { mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { settingsOf } from "../../agent/agent.ts";
import { createModels, readyModel } from "../../agent/model/model-choice.ts";
import { createPolicy } from "../../agent/pipeline/policy.ts";
import { isError } from "../../bundle/diagnostics/codes.ts";
import { renderDiagnostic, sourceLines } from "../../bundle/diagnostics/frame.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { type Case, loadCases } from "../../evals/cases.ts";
import { REPORTS } from "../../evals/reports.ts";
import { runSuite } from "../../evals/suite.ts";
import type { Stage } from "../../evals/trial.ts";
import type { Model } from "../../models/model.ts";
import { isScript } from "../../models/open.ts";
import type { EvalMode } from "../../wire/dev/evals.ts";
import { Failure } from "../../wire/failure.ts";
import type { TurnSettings } from "../../wire/settings.ts";
import { counted, didYouMean } from "../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../bundle.ts";
import { command } from "../command.ts";
import { askConsent, TRUST_FLAG } from "../consent.ts";
import { type Flags, usageError, type Values } from "../flags.ts";
import { log, painter, print, tell } from "../output.ts";
import { operatorPolicy, throwawayRuntimes } from "../runtime.ts";
import { modelChoice, turnSettings } from "../settings/model-settings.ts";
import {
  ENV_FLAGS,
  MODEL_FLAGS,
  operatorEnvironment,
  POLICY_FLAGS,
  TURN_FLAGS,
} from "../settings/settings.ts";
import { stopRequested } from "../signals.ts";
import { operatorCredentials } from "../stored.ts";
import { progressDisplay } from "./eval/progress.ts";

const FLAGS = {
  ...DIR_FLAGS,
  case: { type: "list", valueHint: "name", description: "Run only this case; * matches any text" },
  record: {
    type: "boolean",
    description: "Call the model, and save its replies beside each case that passes",
  },
  live: { type: "boolean", description: "Call the model instead of playing the saved replies" },
  repeat: { type: "number", default: 1, description: "Runs of each case, with --live" },
  "min-pass": { type: "number", default: 100, description: "The percentage of a case's runs that must pass" },
  judge: { type: "string", valueHint: "provider/model", description: "Grade rubrics with another model" },
  format: {
    type: "string",
    options: ["text", "json", "junit"],
    default: "text",
    description: "How to report",
  },
  concurrency: { type: "number", default: 4, description: "Runs at once" },
  ...MODEL_FLAGS,
  ...TURN_FLAGS,
  // Here it is for all of a case's prompts, and no setting.
  timeout: { type: "number", valueHint: "seconds", default: 300, description: "How long one run may take" },
  ...POLICY_FLAGS,
  ...ENV_FLAGS,
  ...TRUST_FLAG,
} as const satisfies Flags;

type EvalValues = Values<typeof FLAGS>;

const MAXIMUMS = { repeat: 1000, "min-pass": 100, concurrency: 64, timeout: 86_400 };

export default command({
  name: "eval",
  description: "Test a bundle with the cases in its evals folder",
  flags: FLAGS,
  async run(flags) {
    const mode = readMode(flags);
    const path = bundlePath(flags);
    const { resolved: bundle } = await requireBundle(path, { mode: flags.mode });
    if (flags.record && (bundle.origin || statSync(path).isFile())) {
      throw usageError("--record needs the bundle's folder, not an archive");
    }
    const chosen = choose(requireCases(bundle), flags.case);
    const settings = turnSettings({ ...flags, timeout: undefined });
    const judge = mode === "replay" ? undefined : openModels(bundle, flags, settings);
    await askConsent(bundle, { trust: flags.trust, stored: flags });
    const operator = operatorPolicy(flags);
    for (const notice of createPolicy(bundle.policies.approval, operator).notices) log("warn", notice);

    const credentials = operatorCredentials(flags);
    const stage: Stage = {
      bundle,
      judge,
      scratch: makeScratch(),
      timeoutMs: flags.timeout * 1000,
      withRuntime: throwawayRuntimes(flags, log, { settings, credentials }),
    };
    const { repeat, concurrency, "min-pass": minPass } = flags;
    const results = await runSuite(stage, chosen, {
      mode,
      repeat,
      minPass,
      concurrency,
      onProgress: progressDisplay(mode),
    });
    print(REPORTS[flags.format](results, painter(1)));
    process.exitCode = results.every(({ ok }) => ok) ? 0 : 1;
  },
});

function readMode(flags: EvalValues): EvalMode {
  for (const [name, maximum] of Object.entries(MAXIMUMS)) {
    const value = flags[name as keyof typeof MAXIMUMS];
    if (value < 1 || value > maximum) throw usageError(`--${name} must be from 1 to ${maximum}`);
  }
  if (flags.record && flags.live) throw usageError("--record and --live cannot be used together");
  if (flags.repeat > 1 && !flags.live) {
    throw usageError("--repeat needs --live: saved replies are the same each time");
  }
  if (flags.record) return "record";
  return flags.live ? "live" : "replay";
}

function requireCases(bundle: ResolvedBundle): Case[] {
  const { cases, diagnostics } = loadCases(bundle);
  const lineOf = sourceLines(bundle.root);
  for (const found of diagnostics) tell(`${renderDiagnostic(found, lineOf(found), painter(2))}\n`);
  const errors = diagnostics.filter(isError).length;
  if (errors > 0) {
    throw new Failure("CASES_INVALID", `the cases have ${counted(errors, "error")}, so none was run`);
  }
  return cases;
}

function choose(cases: Case[], patterns: string[]): Case[] {
  if (cases.length === 0) {
    throw new Failure("NO_CASES", "this bundle has no eval cases", {
      hint: 'Write one, such as evals/greets.toml:\n  prompt = "Say hello"\n  expect.contains = "hello"',
    });
  }
  const fits = (pattern: string, { name, file }: Case): boolean =>
    [name, file].some((text) => new Bun.Glob(pattern).match(text));
  const unknown = patterns.find((pattern) => !cases.some((test) => fits(pattern, test)));
  if (unknown !== undefined) {
    const names = cases.map(({ name }) => name);
    throw usageError(`no case is named "${unknown}"`, didYouMean(unknown, names));
  }
  return cases.filter((test) => patterns.length === 0 || patterns.some((pattern) => fits(pattern, test)));
}

/** Reports a missing model or key once, before any case runs. Gives the judge, if one is named. */
function openModels(bundle: ResolvedBundle, flags: EvalValues, settings: TurnSettings): Model | undefined {
  if ([flags.model, flags.judge, ...flags["fallback-model"]].some((name) => name && isScript(name.trim()))) {
    throw usageError("--live and --record need a real model, not a script");
  }
  const env = operatorEnvironment(flags["env-file"]);
  readyModel(bundle, createModels(bundle, modelChoice(flags), env, log), settingsOf(bundle, settings));
  return flags.judge ? createModels(bundle, { name: flags.judge }, env, log).choose() : undefined;
}

function makeScratch(): string {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "ab-eval-")));
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  void stopRequested().then(() => process.exit(130));
  return scratch;
}
