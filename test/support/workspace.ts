// Real workspaces and built-in tools, called as the pipeline calls them.
import { openBundle } from "../../src/bundle/open.ts";
import { createWorkspaces } from "../../src/sandbox/workspaces.ts";
import { builtinTools } from "../../src/tools/builtin/builtin.ts";
import { errorResult, textOf } from "../../src/wire/content.ts";
import { describeError } from "../../src/wire/failure.ts";
import { cleanEnv, makeBundle, scratch } from "./ab.ts";

const opened = [];

export const closeWorkspaces = () => Promise.all(opened.splice(0).map((workspaces) => workspaces.close()));

export async function makeWorkspaces({ bundle, sandbox, env = cleanEnv(), ...options } = {}) {
  const { resolved } = await openBundle(bundle ?? makeBundle());
  Object.assign(resolved.policies.sandbox, sandbox);
  const workspaces = createWorkspaces({ bundle: resolved, home: scratch(), env, log() {}, ...options });
  opened.push(workspaces);
  return workspaces;
}

export async function toolsIn(workspace, allowFetch = [], ask = async () => undefined) {
  const tools = await builtinTools({ allowFetch, shell: "always" });
  const context = { workspace, signal: new AbortController().signal, progress() {}, ask };
  const named = (name) => tools.find((tool) => tool.name === name);
  const assess = async (name, input) => named(name).assess(input, context);
  async function call(name, input, { signal = context.signal, beforeRun, conversation } = {}) {
    const result = await assess(name, input)
      .then(beforeRun)
      .then(() => named(name).run(input, { ...context, signal, conversation }))
      .catch((error) => errorResult(describeError(error)));
    return { ...result, text: textOf(result.content) };
  }
  const bash = async (command) => (await call("bash", { command })).text;
  return { root: workspace.root, workspace, assess, call, bash };
}

/** The tools of one conversation in a new project that holds `files`. */
export async function inProject(files = {}, { allowFetch, ask, ...options } = {}) {
  const workspaces = await makeWorkspaces({ project: scratch(files), ...options });
  return {
    workspaces,
    ...(await toolsIn(workspaces.open({ user: "ann", sessionId: "one" }), allowFetch, ask)),
  };
}

/** A `sleep` whose command line no other process has, and a way to tell whether it runs. */
export function markedSleep() {
  const command = `sleep 300.${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  const isRunning = () =>
    Bun.spawnSync(["ps", "-eo", "args"]).stdout.toString().split("\n").includes(command);
  return { command, isRunning };
}
