import { makeBundle, runAb, scratch } from "./ab.ts";
import { MODELS, startMockModel } from "./mocks/mock-model.ts";

/** A bundle, a workspace and a mock model for `ab agent -p`. Runs share one HOME. `using` stops the model. */
export function oneShot(replies, files = {}, workspaceFiles = {}) {
  const model = startMockModel(replies);
  const bundle = makeBundle(files);
  const cwd = scratch(workspaceFiles);
  const env = { ...model.env, HOME: scratch(), AB_MODEL: MODELS.anthropic };
  return {
    model,
    bundle,
    cwd,
    env,
    run: (prompt, args = [], options = {}) =>
      runAb(["agent", "--bundle", bundle, "-p", prompt, ...args], { env, cwd, ...options }),
    [Symbol.dispose]: () => void model.stop(),
  };
}

export const calling = (tool, args = {}) => ({ calls: [{ tool, args }] });

/** A step that answers with the text of the tool results since the last reply. */
export function quoteResults({ messages }) {
  const since = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return since.map(({ text }) => text).join("\n");
}

/** What `--output-format json` prints for one prompt, with the exit status and stderr. */
export async function resultOf(setup, args = []) {
  const { code, stdout, stderr } = await setup.run("Go", [...args, "--output-format", "json"]);
  return { exit: code, stderr, ...JSON.parse(stdout || "{}") };
}
