// Preloaded into `ab test`'s runner. It gives a test what ab.d.ts declares for it, under that file's name.
import { afterEach, beforeEach, describe, expect, test } from "bun:test";
import { mkdtempSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { inputProblem } from "../../../agent/pipeline/input-check.ts";
import type { StateRequest } from "../../../code/messages.ts";
import { createState } from "../../../code/state.ts";
import { declarationOf, runTool, toolOf } from "../../../code/tool.ts";
import { openStore } from "../../../store/open.ts";
import type { Store } from "../../../store/types.ts";
import { answerState } from "../../../tools/bundle-state.ts";
import { OPERATOR } from "../../../wire/users.ts";

const ROOT = process.cwd();
const SCRATCH = process.env.AB_TEST_FOLDER as string;

interface CallOptions {
  user?: string;
  secrets?: Record<string, string>;
  signal?: AbortSignal;
}

let store: Promise<Store> | undefined;
let running = 0;

function createHarness(defaults: CallOptions = {}): object {
  const workspace = mkdtempSync(join(SCRATCH, "workspace-"));
  const progress: unknown[] = [];

  async function keep(user: string, request: StateRequest): Promise<unknown> {
    store ??= openStore({ home: SCRATCH });
    return answerState((await store).values, { user, bundle: workspace, sessionId: "" }, request);
  }

  async function call(exported: unknown, input: unknown = {}, options: CallOptions = {}): Promise<unknown> {
    const {
      user = OPERATOR,
      secrets = {},
      signal = new AbortController().signal,
    } = { ...defaults, ...options };
    const tool = toolOf(exported);
    const declared = declarationOf(tool);
    // A model can send only JSON.
    const sent = JSON.parse(JSON.stringify(input));
    const problem = !declared.checksInput && (await inputProblem(declared.input, sent));
    if (problem) throw new Error(`Invalid input: ${problem}`);

    running++;
    process.chdir(workspace);
    try {
      return await runTool(tool, sent, {
        signal,
        workspace,
        user,
        progress: (update) => void progress.push(update),
        async ask(question) {
          if (question.type === "state") return keep(user, question);
          if (Object.hasOwn(secrets, question.name)) return secrets[question.name];
          throw new Error(
            `the tool asked for the secret ${question.name}, which is not in the harness's "secrets"`,
          );
        },
      });
    } finally {
      if (--running === 0) process.chdir(ROOT);
    }
  }

  const stateOf = (isShared: boolean): object =>
    createState(isShared, (request) => keep(defaults.user ?? OPERATOR, request));
  return { call, workspace, progress, state: stateOf(false), sharedState: stateOf(true) };
}

const EXPORTS = { afterEach, beforeEach, createHarness, describe, expect, test };

Bun.plugin({
  name: "ab",
  setup(build) {
    build.onResolve({ filter: /\/ab(\.js)?$/ }, ({ path, importer }) =>
      resolve(dirname(importer), path.replace(/\.js$/, "")) === join(ROOT, "ab")
        ? { path: "kit", namespace: "ab" }
        : undefined,
    );
    build.onLoad({ filter: /^kit$/, namespace: "ab" }, () => ({ loader: "object", exports: EXPORTS }));
  },
});
