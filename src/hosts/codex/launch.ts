// Codex loads a plugin only from its cache, so ours is copied there under a name that no other session enables.
import { cpSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { proxiesWithPassword, relayedProxies } from "../../sandbox/environment.ts";
import { temporary } from "../../system/children.ts";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { Launcher, LaunchPlan, Prepared } from "../adapter.ts";
import { gitVariables } from "../git.ts";
import { runVariables } from "../run-facts.ts";
import { type CodexView, probeCodex } from "./probe.ts";
import { rivalHooks } from "./rivals.ts";
import { hiddenNames, listedHosts, PROXY_FEATURE, permissionProfile } from "./sandbox.ts";
import { strictSettings } from "./strict.ts";

const PROFILE = "agent-bundle";

/** Arguments that change what the probe has to see. */
const CONFIG_FLAGS = ["-c", "--config", "--enable", "--disable"];

/** Tables to which the user may add, beside our entries. */
const SHARED_TABLES = ["plugins", "mcp_servers"];

/** Ways to type into a running program, drive a browser or a screen, or install a program, that pass no hook. */
const UNSEEN_FEATURES = [
  "unified_exec_tty",
  "browser_use",
  "browser_use_external",
  "computer_use",
  "tool_suggest",
  "skill_mcp_dependency_install",
];

/** These send what the model writes to a service, so they go with `fetch`. */
const REMOTE_FEATURES = ["apps", "image_generation"];

/** An inline TOML value. Keys are quoted inside a table, because Codex misreads a quoted key in a dotted path. */
function toml(value: unknown): string {
  if (typeof value !== "object" || Array.isArray(value)) return JSON.stringify(value);
  return `{${Object.entries(value ?? {}).map(([key, inner]) => `${JSON.stringify(key)}=${toml(inner)}`)}}`;
}

const overrides = (settings: Fields): string[] =>
  Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${toml(value)}`]);

const each = (names: string[], value: unknown): Fields =>
  Object.fromEntries(names.map((name) => [name, value]));

function configArgs(hostArgs: string[]): string[] {
  const isFlag = (arg = ""): boolean => CONFIG_FLAGS.includes(arg);
  const isJoined = (arg: string): boolean => /^(-c|--(config|enable|disable)=)./.test(arg);
  return hostArgs.filter((arg, index) => isFlag(arg) || isFlag(hostArgs[index - 1]) || isJoined(arg));
}

/** Trusts this plugin's hooks and no others, for this run. */
function trust({ hooks }: CodexView, pluginId: string): Fields {
  const ours = hooks.filter((hook) => hook.pluginId === pluginId);
  if (!ours.some(({ key }) => key.includes(":pre_tool_use:"))) {
    throw new Failure("HOST_REFUSED", "Codex did not load the bundle's hooks, so its policy would not hold", {
      hint: "Check that no setting or administrator has turned Codex's plugins or hooks off.",
    });
  }
  const entries = ours.map(({ key, currentHash }) => {
    const [trusted_hash, trusted_content_hash] = currentHash.split("/");
    return [key, { trusted_hash, ...(trusted_content_hash && { trusted_content_hash }) }];
  });
  return Object.fromEntries(entries);
}

/** Ours come first on the command line, so the user's would replace them. */
function refuseOverrides(hostArgs: string[], settings: Fields): void {
  const guarded = Object.keys(settings).filter((key) => !SHARED_TABLES.includes(key));
  for (const arg of configArgs(hostArgs)) {
    const [name = ""] = arg.replace(/^(-c=?|--\w+=)/, "").split("=");
    const keys = [name.trim(), `features.${name}`].filter((key) => key !== "");
    const overlaps = (key: string): boolean => keys.some((own) => isUnder(own, key) || isUnder(key, own));
    if (!guarded.some(overlaps)) continue;
    throw new Failure("USAGE", `with ${arg}, Codex would not keep to the bundle's hooks and policy`, {
      hint: "To choose the policy, give --approval to ab.",
    });
  }
}

const isUnder = (key: string, table: string): boolean => `${key}.`.startsWith(`${table}.`);

function featureSettings(plan: LaunchPlan): Fields {
  const off = [...UNSEEN_FEATURES, ...(plan.mayFetch ? [] : REMOTE_FEATURES), "omit_skill_descriptions"];
  const hasList = listedHosts(plan).length > 0;
  const states = {
    hooks: true,
    plugins: true,
    ...each(off, false),
    ...(hasList && { [PROXY_FEATURE]: true }),
  };
  return Object.fromEntries(Object.entries(states).map(([name, state]) => [`features.${name}`, state]));
}

/** An administrator's requirements beat the command line. */
function refuseForcedFeatures({ features }: CodexView, settings: Fields): void {
  const forced = features.filter(
    (name) =>
      UNSEEN_FEATURES.concat(REMOTE_FEATURES).includes(name) && settings[`features.${name}`] === false,
  );
  if (forced.length === 0) return;
  throw new Failure(
    "HOST_REFUSED",
    `Codex keeps ${forced.join(", ")} on, where the bundle's rules would not hold`,
    {
      hint: "Ask its administrator to let that be turned off, or run `ab agent` without --host.",
    },
  );
}

async function configure(plan: LaunchPlan, pluginId: string, cache: string, home: string): Promise<Prepared> {
  const { executable, plugin, project, policy, confinement, env, hostArgs, headless, log } = plan;
  const enabled = { [pluginId]: { enabled: true } };
  const features = featureSettings(plan);
  const probe = ["app-server", ...overrides({ ...features, plugins: enabled }), ...configArgs(hostArgs)];
  refuseOverrides(hostArgs, features);
  const view = await probeCodex([executable, ...probe], project, env);

  refuseForcedFeatures(view, features);

  const usersServers = Object.keys(view.config.mcp_servers ?? {});
  for (const name of usersServers.filter((key) => Object.hasOwn(plugin.servers, key))) {
    log("warn", `Codex's own MCP server "${name}" takes the place of the bundle's.`);
  }
  // An installed build of the same bundle would run every hook a second time.
  const twins = Object.keys(view.config.plugins ?? {}).filter((id) => id.startsWith(`${plugin.name}@`));
  const rivals = rivalHooks(view, plan);
  const settings = {
    ...features,
    plugins: { ...each(twins, { enabled: false }), ...enabled },
    "hooks.state": { ...each(Object.keys(rivals), { enabled: false }), ...trust(view, pluginId) },
    approvals_reviewer: "user",
    default_permissions: PROFILE,
    [`permissions.${PROFILE}`]: permissionProfile(plan, view, home, cache),
    "shell_environment_policy.exclude": [
      ...(view.config.shell_environment_policy?.exclude ?? []),
      ...confinement.variables,
      ...proxiesWithPassword(env),
    ],
    "shell_environment_policy.set": {
      ...(await gitVariables(plan, cache, [])),
      ...(confinement.network === true && (await relayedProxies(env))),
    },
    ...(policy === "strict" ? strictSettings(plan, view, home) : { approval_policy: "on-request" }),
    // No hook sees a search, and Codex never asks about one.
    ...(!plan.mayFetch && { web_search: "disabled" }),
  };
  refuseOverrides(hostArgs, settings);
  const promptingServers = [...Object.keys(plugin.servers), ...usersServers];
  return {
    args: [...(headless ? ["exec", "--skip-git-repo-check"] : ["--no-daemon"]), ...overrides(settings)],
    env: {
      ...env,
      ...runVariables({
        hooks: Object.values(rivals),
        promptingServers,
        watchFolder: plan.watch.folder,
        hiddenNames: hiddenNames(plan),
      }),
    },
  };
}

export const CODEX_LAUNCH: Launcher = {
  refused: [
    "-a",
    "--ask-for-approval",
    "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox",
    "--yolo",
    "-s",
    "--sandbox",
    "-p",
    "--profile",
    "-C",
    "--cd",
    "--worktree",
    "--remote",
    "--cloud",
    "--search",
  ],
  async prepare(plan) {
    const { plugin, env } = plan;
    const home = resolve(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"));
    const plugins = join(home, "plugins");
    const market = newId("ab", 12).replace("_", "-");
    const cache = join(plugins, "cache", market);
    const cleanUp = temporary(cache, join(plugins, "data", `${plugin.name}-${market}`));
    try {
      makePrivateFolder(cache);
      cpSync(plugin.dir, join(cache, plugin.name, "local"), { recursive: true });
      return { ...(await configure(plan, `${plugin.name}@${market}`, cache, home)), cleanUp };
    } catch (error) {
      cleanUp();
      throw error;
    }
  },
};
