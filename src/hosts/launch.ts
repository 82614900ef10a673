// The command line that starts a host with an installed plugin attached, for that run alone.
import { type Environment, INHERITED } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";
import type { HostName } from "../wire/hooks.ts";
import type { LaunchOptions } from "./adapter.ts";
import { ADAPTERS } from "./adapters.ts";
import { reserveFolders } from "./bounds.ts";
import { hostOf } from "./hosts.ts";
import { policyOf, readPlugin } from "./plugin/plugin.ts";
import { watchProject } from "./watch/watch.ts";

export interface Launch {
  argv: string[];
  env: Environment;
  cwd: string;
  /** To be called once the host has ended. Logs the changes to protected files that were undone, and gives whether any were. */
  cleanUp(): Promise<boolean>;
}

/** Any variable may hold a key, so commands get those that they get in `ab`, and what a shell and git are given. */
const isWithheld = (name: string): boolean =>
  /^[a-z]\w*$/i.test(name) &&
  !INHERITED.includes(name) &&
  !/^(PWD|SHLVL|RUSTUP_HOME|VOLTA_HOME|GIT_CONFIG_(SYSTEM|COUNT|KEY_\d+|VALUE_\d+))$/.test(name);

export const findHost = (host: HostName, env: Environment): string | undefined =>
  Bun.which(host, { PATH: env.PATH ?? "" }) ?? undefined;

export async function launchHost(options: LaunchOptions): Promise<Launch> {
  const { dir, env, prompt, hostArgs = [] } = options;
  const plugin = readPlugin(dir);
  const { target, attachment, layout, confinement } = plugin;
  const host = hostOf(target);
  if (!host || !attachment || !layout || !confinement)
    throw new Error(`${dir} was not made by installPlugin`);
  const executable = findHost(host.name, env);
  if (!executable) {
    const hint = `Install it with: npm install -g ${host.package}`;
    throw new Failure("HOST_MISSING", `${host.title} (${target}) is not on PATH`, { hint });
  }
  const { refused, prepare } = ADAPTERS[host.name].launcher;
  const flagOf = (arg: string): string => /^(--[\w-]+|-\w)/.exec(arg)?.[0] ?? "";
  const unsafe = hostArgs.map(flagOf).find((flag) => refused.includes(flag));
  if (unsafe) {
    const hint = "To choose the policy or the folder, give --approval or --project to ab.";
    throw new Failure(
      "USAGE",
      `with ${unsafe}, ${host.title} would not keep to the bundle's hooks and policy`,
      { hint },
    );
  }

  const { project } = attachment;
  const { effective, decide } = policyOf(plugin);
  const anyFetch = decide("fetch", { risk: "high", opaque: true }, []);
  const mayFetch = anyFetch.decision === "allow" && !plugin.withheld.includes("fetch");
  const keys = Object.keys(env).filter(isWithheld);
  const release = reserveFolders({ plugin, layout });
  const watch = await watchProject(layout, attachment);
  async function stopWatching(): Promise<boolean> {
    release();
    const warnings = await watch.close();
    for (const warning of warnings) options.log("warn", warning);
    return warnings.length > 0;
  }
  const plan = {
    ...options,
    executable,
    plugin,
    project,
    layout,
    confinement: { ...confinement, variables: [...new Set([...confinement.variables, ...keys])] },
    policy: effective.policy,
    mayFetch,
    hostArgs,
    watch,
  };
  const prepared = await prepare(plan).catch(async (error) => {
    await stopWatching();
    throw error;
  });
  return {
    argv: [executable, ...prepared.args, ...hostArgs, ...(prompt ? ["--", prompt] : [])],
    env: { ...prepared.env, PWD: project },
    cwd: project,
    cleanUp() {
      prepared.cleanUp?.();
      return stopWatching();
    },
  };
}
