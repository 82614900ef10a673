// Codex loads a plugin only from its cache, so ours is copied there under a name that no other session enables.
import { cpSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { temporary } from "../../system/children.ts";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/native.ts";
import type { Launcher, LaunchPlan } from "../adapter.ts";
import { type CodexView, probeCodex } from "./probe.ts";
import { permissionProfile } from "./sandbox.ts";

const PROFILE = "agent-bundle";

/** Arguments that change what the probe has to see. */
const CONFIG_FLAGS = ["-c", "--config", "--enable", "--disable"];

/** An inline TOML value. Keys are quoted inside a table, because Codex misreads a quoted key in a dotted path. */
function toml(value: unknown): string {
  if (typeof value !== "object") return JSON.stringify(value);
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

/** Codex asks before every command and patch only in a project that it distrusts, and only with no approval_policy. */
function strictSettings({ project }: LaunchPlan, { config }: CodexView): Fields {
  if (config.approval_policy) {
    const message =
      "Codex cannot ask before every call, as the strict policy needs, while its settings have an approval_policy";
    const hint = "Remove approval_policy from Codex's config.toml, or pass --approval trusted.";
    throw new Failure("HOST_REFUSED", message, { hint });
  }
  return {
    projects: { [project]: { trust_level: "untrusted" } },
    mcp_servers: each(Object.keys(config.mcp_servers ?? {}), { default_tools_approval_mode: "prompt" }),
  };
}

async function argsFor(plan: LaunchPlan, pluginId: string, cache: string): Promise<string[]> {
  const { executable, plugin, project, policy, env, hostArgs, headless, log } = plan;
  const enabled = { [pluginId]: { enabled: true } };
  const features = ["--enable", "hooks", "--enable", "plugins"];
  const probe = [
    executable,
    "app-server",
    ...features,
    ...overrides({ plugins: enabled }),
    ...configArgs(hostArgs),
  ];
  const view = await probeCodex(probe, project, env);

  for (const name of Object.keys(view.config.mcp_servers ?? {}).filter((key) =>
    Object.hasOwn(plugin.servers, key),
  )) {
    log("warn", `Codex's own MCP server "${name}" takes the place of the bundle's.`);
  }
  // An installed build of the same bundle would run every hook a second time.
  const twins = Object.keys(view.config.plugins ?? {}).filter((id) => id.startsWith(`${plugin.name}@`));
  const settings = {
    plugins: { ...each(twins, { enabled: false }), ...enabled },
    "hooks.state": trust(view, pluginId),
    approvals_reviewer: "user",
    default_permissions: PROFILE,
    [`permissions.${PROFILE}`]: await permissionProfile(plan, cache),
    ...(policy === "strict" ? strictSettings(plan, view) : { approval_policy: "on-request" }),
    // No hook sees a search, and Codex never asks about one.
    ...(!plan.mayFetch && { web_search: "disabled" }),
  };
  return [
    ...(headless ? ["exec", "--skip-git-repo-check"] : ["--no-daemon"]),
    // What is typed into a running program passes no hook.
    ...["--disable", "unified_exec_tty"],
    ...features,
    ...["--disable", "omit_skill_descriptions"],
    ...overrides(settings),
  ];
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
  ],
  async prepare(plan) {
    const { plugin, env } = plan;
    const plugins = join(resolve(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex")), "plugins");
    const market = newId("ab", 12).replace("_", "-");
    const cache = join(plugins, "cache", market);
    const cleanUp = temporary(cache, join(plugins, "data", `${plugin.name}-${market}`));
    try {
      makePrivateFolder(cache);
      cpSync(plugin.dir, join(cache, plugin.name, "local"), { recursive: true });
      return { args: await argsFor(plan, `${plugin.name}@${market}`, cache), env, cleanUp };
    } catch (error) {
      cleanUp();
      throw error;
    }
  },
};
