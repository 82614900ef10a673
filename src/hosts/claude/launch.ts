import { join } from "node:path";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/native.ts";
import type { Launcher } from "../adapter.ts";
import { managedSettings } from "./probe.ts";

/** Where an install keeps the instructions, which are passed as a system prompt. */
export const SYSTEM_PROMPT_FILE = "instructions/all.md";

const OFF_SETTINGS = ["disableAllHooks", "allowManagedHooksOnly"];

/** These turn hooks off too, from the environment or from the `env` of any settings file. */
const OFF_VARIABLES = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

function refuseIfHooksAreOff(managed: Fields): void {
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
  async prepare({ executable, plugin, headless, env }) {
    const cleared = Object.fromEntries(OFF_VARIABLES.map((name) => [name, ""]));
    const withHooks = { ...env, ...cleared };
    refuseIfHooksAreOff(await managedSettings(executable, plugin.dir, withHooks));
    const settings = {
      disableAllHooks: false,
      env: cleared,
      enabledPlugins: { [`${plugin.name}@inline`]: true },
    };
    const args = [
      ...(headless ? ["--print"] : []),
      ...["--plugin-dir", plugin.dir],
      ...["--append-system-prompt-file", join(plugin.dir, SYSTEM_PROMPT_FILE)],
      // Or a resumed session would keep the instructions that it began with.
      ...["--system-prompt-snapshot", "off"],
      ...["--permission-mode", "manual"],
      ...["--settings", JSON.stringify(settings)],
    ];
    return { args, env: withHooks };
  },
};
