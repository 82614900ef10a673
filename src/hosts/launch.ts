// The command line that starts a host with an installed plugin attached, for that run alone.
import type { PolicyName } from "../bundle/types.ts";
import type { Layout } from "../sandbox/types.ts";
import type { Environment } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";
import type { HostName } from "../wire/hooks.ts";
import type { Log } from "../wire/log.ts";
import { CLAUDE_LAUNCH } from "./claude/launch.ts";
import { CODEX_LAUNCH } from "./codex/launch.ts";
import { HOSTS } from "./hosts.ts";
import { type Plugin, policyOf, readPlugin } from "./plugin/plugin.ts";

export interface LaunchOptions {
  /** What `installPlugin` wrote. */
  dir: string;
  /** The host gets all of it: its login and its settings may be there. */
  env: Environment;
  log: Log;
  /** The first prompt. Without one, a headless host reads it from stdin. */
  prompt?: string;
  /** One turn without a terminal, in place of the host's chat. */
  headless?: boolean;
  hostArgs?: string[];
}

export interface Launch {
  argv: string[];
  env: Environment;
  cwd: string;
  /** To be called once the host has ended. */
  cleanUp(): void;
}

export interface LaunchPlan extends LaunchOptions {
  executable: string;
  plugin: Plugin;
  project: string;
  layout: Layout;
  policy: PolicyName;
  /** Whether the policy lets any address be fetched unasked. */
  mayFetch: boolean;
  hostArgs: string[];
}

export interface Launcher {
  /** Arguments that would turn the plugin's guards off, or take the session where they do not reach. */
  refused: string[];
  prepare(plan: LaunchPlan): Promise<{ args: string[]; env: Environment; cleanUp?(): void }>;
}

const LAUNCHERS: Record<HostName, Launcher> = { claude: CLAUDE_LAUNCH, codex: CODEX_LAUNCH };

export const findHost = (host: HostName, env: Environment): string | undefined =>
  Bun.which(host, { PATH: env.PATH ?? "" }) ?? undefined;

export async function launchHost(options: LaunchOptions): Promise<Launch> {
  const { dir, env, prompt, hostArgs = [] } = options;
  const plugin = readPlugin(dir);
  const { target, attachment, layout } = plugin;
  if (target === "portable" || !attachment || !layout) {
    throw new Error(`${dir} was not made by installPlugin`);
  }
  const host = HOSTS[target];
  const executable = findHost(target, env);
  if (!executable) {
    const hint = `Install it with: npm install -g ${host.package}`;
    throw new Failure("HOST_MISSING", `${host.title} (${target}) is not on PATH`, { hint });
  }
  const { refused, prepare } = LAUNCHERS[target];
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
  const plan = {
    ...options,
    executable,
    plugin,
    project,
    layout,
    policy: effective.policy,
    mayFetch,
    hostArgs,
  };
  const prepared = await prepare(plan);
  return {
    argv: [executable, ...prepared.args, ...hostArgs, ...(prompt ? ["--", prompt] : [])],
    env: { ...prepared.env, PWD: project },
    cwd: project,
    cleanUp: () => prepared.cleanUp?.(),
  };
}
