// The variables that commands get.
import { baseEnvironment, type Environment } from "../system/environment.ts";

/** As settings, which beat the repository's and yet give way to `git -c`. */
const GIT_SETTINGS = {
  "core.editor": "true",
  "sequence.editor": "true",
  // In the background it would be killed halfway, with the sandbox.
  "gc.autoDetach": "false",
  "maintenance.autoDetach": "false",
};

/** Nobody can type, so an editor accepts the text as it is, and a pager prints it all. */
const UNATTENDED: Record<string, string> = {
  EDITOR: "true",
  VISUAL: "true",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GIT_CONFIG_COUNT: `${Object.keys(GIT_SETTINGS).length}`,
  ...Object.fromEntries(
    Object.entries(GIT_SETTINGS).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ),
};

/** With no input, vim waits for keys on its standard error. It gives up if that is /dev/null. */
function editorsThatGiveUp(searchPath?: string): Record<string, string> {
  const installed = ["vi", "vim"].filter((name) => Bun.which(name, { PATH: searchPath }));
  return Object.fromEntries(
    installed.map((name) => [`BASH_FUNC_${name}%%`, `() { command ${name} "$@" 2>/dev/null; }`]),
  );
}

export const plainEnvironment = (env: Environment): Record<string, string> => ({
  ...baseEnvironment(env),
  ...UNATTENDED,
  ...editorsThatGiveUp(env.PATH),
});

export function sandboxEnvironment(env: Environment, network: boolean): Record<string, string> {
  // A proxy's address may hold a password.
  const kept = Object.entries(plainEnvironment(env)).filter(([name]) => network || !/_proxy$/i.test(name));
  return { ...Object.fromEntries(kept), HOME: "/tmp", TMPDIR: "/tmp" };
}
