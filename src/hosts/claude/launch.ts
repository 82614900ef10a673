import { join } from "node:path";
import { writePrivateFile } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Launcher } from "../adapter.ts";
import { runVariables } from "../run-facts.ts";
import { CLAUDE, OUTWARD_TOOLS } from "./host.ts";
import { managedSettings } from "./probe.ts";
import { claudeBounds, planSandbox, readDenials } from "./sandbox.ts";
import { hasRivalHooks, type Settings, usersSettings } from "./settings.ts";

/** Where an install keeps the instructions, which are passed as a system prompt. */
export const SYSTEM_PROMPT_FILE = "instructions/all.md";

const OFF_SETTINGS = ["disableAllHooks", "allowManagedHooksOnly"];

/** These turn hooks off too, from the environment or from the `env` of any settings file. */
const OFF_VARIABLES = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

/** An ask rule for these sends each call, as the last hook left it, to our PermissionRequest hook. */
const ACTING_TOOLS = [...Object.keys(CLAUDE.tools), ...Object.keys(CLAUDE.kindred), "mcp__*"];

function refuseIfHooksAreOff(managed: Settings): void {
  const cause =
    OFF_SETTINGS.find((name) => managed[name]) ??
    OFF_VARIABLES.find((name) => /^(1|true|yes|on)$/i.test(Object(managed.env)[name]));
  if (!cause) return;
  const message = `Claude Code's managed settings have ${cause}, so the bundle's hooks and policy would not hold`;
  throw new Failure("HOST_REFUSED", message, {
    hint: "Ask its administrator to allow plugins' hooks, or run `ab agent` without --host.",
  });
}

/**
 * The plugin's PreToolUse hook answers "allow" or "ask" for each call, so the policy is `ab`'s own and not a
 * translation. The user's deny and ask rules still win over it.
 */
export const CLAUDE_LAUNCH: Launcher = {
  refused: [
    "--bare",
    "--safe-mode",
    "--settings",
    "--managed-settings",
    "--bg",
    "--background",
    "--cloud",
    "--environment",
    "--desktop",
  ],
  async prepare(plan) {
    const { executable, plugin, headless, env } = plan;
    const cleared = Object.fromEntries(OFF_VARIABLES.map((name) => [name, ""]));
    const managed = await managedSettings(executable, plugin.dir, { ...env, ...cleared });
    refuseIfHooksAreOff(managed);
    const sources = [managed, ...usersSettings(plan)];
    const bounds = claudeBounds(plan);
    const sandbox = await planSandbox(plan, sources, bounds);
    const rechecks = hasRivalHooks(plan, sources);
    const usersAsks = sources.flatMap(({ permissions }) => permissions?.ask ?? []);
    const variables = {
      ...cleared,
      ...sandbox?.variables,
      ...runVariables({
        watchFolder: plan.watch.folder,
        isSandboxed: sandbox?.isWhole ?? false,
        ...(rechecks && { recheck: { usersAsks } }),
      }),
    };
    const settings = {
      disableAllHooks: false,
      env: variables,
      enabledPlugins: { [`${plugin.name}@inline`]: true },
      permissions: {
        deny: [...OUTWARD_TOOLS, ...readDenials(plan, bounds)],
        ask: rechecks ? ACTING_TOOLS : [],
      },
      claudeMdExcludes: bounds.laterSecrets,
      sandbox: sandbox?.settings,
    };
    // A project may have more secret and protected files than fit on a command line.
    const settingsFile = join(plugin.dir, "run-settings.json");
    writePrivateFile(settingsFile, JSON.stringify(settings));
    const args = [
      ...(headless ? ["--print"] : []),
      ...["--plugin-dir", plugin.dir],
      ...["--append-system-prompt-file", join(plugin.dir, SYSTEM_PROMPT_FILE)],
      // Or a resumed session would keep the instructions that it began with.
      ...["--system-prompt-snapshot", "off"],
      ...["--permission-mode", "manual"],
      ...["--settings", settingsFile],
    ];
    return { args, env: { ...env, ...variables } };
  },
};
