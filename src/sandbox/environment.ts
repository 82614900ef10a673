// The variables that commands get.
import { baseEnvironment, type Environment, PROXIES } from "../system/environment.ts";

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

export const proxiesWithPassword = (env: Environment): string[] =>
  PROXIES.filter((name) => env[name]?.includes("@"));

/** New values for the proxy variables that hold a password. */
export async function relayedProxies(env: Environment): Promise<Record<string, string>> {
  const relayed: Record<string, string> = {};
  for (const name of proxiesWithPassword(env)) {
    relayed[name] = await (await import("./network/relay.ts")).relayFor(env[name] ?? "");
  }
  return relayed;
}

export const plainEnvironment = async (env: Environment): Promise<Record<string, string>> => ({
  ...baseEnvironment(env),
  ...(await relayedProxies(env)),
  ...UNATTENDED,
  ...editorsThatGiveUp(env.PATH),
});

/** Only a sandbox that shares the machine's network can reach the machine's proxy. */
export async function sandboxEnvironment(
  env: Environment,
  sharesNetwork: boolean,
): Promise<Record<string, string>> {
  const unset = sharesNetwork ? [] : PROXIES.map((name) => [name, undefined]);
  const kept = await plainEnvironment({ ...env, ...Object.fromEntries(unset) });
  return { ...kept, HOME: "/tmp", TMPDIR: "/tmp" };
}
