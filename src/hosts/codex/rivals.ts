// The other PreToolUse hooks that Codex would run. It takes a change from any of them without showing it to ours.
import { Failure } from "../../wire/failure.ts";
import type { LaunchPlan } from "../adapter.ts";
import type { RivalHook } from "../run-facts.ts";
import type { CodexHook, CodexView } from "./probe.ts";

/** A plugin's hook has a key such as `name@market:hooks/hooks.json:pre_tool_use:0:0`. */
function variablesOf({ pluginId, key, sourcePath }: CodexHook): Record<string, string> {
  if (!pluginId) return {};
  const [, file = ""] = key.split(/[:#]/);
  const root = sourcePath.slice(0, -file.length - 1);
  const data = root.replace(/\/cache\/([^/]+)\/([^/]+)\/[^/]+$/, "/data/$2-$1");
  return { PLUGIN_ROOT: root, CLAUDE_PLUGIN_ROOT: root, PLUGIN_DATA: data, CLAUDE_PLUGIN_DATA: data };
}

/** By Codex's key for each. An administrator's cannot be turned off, and one in the background changes nothing. */
export function rivalHooks(
  { hooks }: CodexView,
  { plugin, hostArgs }: LaunchPlan,
): Record<string, RivalHook> {
  const trustsAll = hostArgs.includes("--dangerously-bypass-hook-trust");
  const rivals = hooks
    .filter((hook) => hook.eventName === "preToolUse" && hook.enabled && !hook.isManaged && !hook.async)
    .filter(
      (hook) =>
        (trustsAll || hook.trustStatus === "trusted") && !hook.pluginId?.startsWith(`${plugin.name}@`),
    );
  const entries = rivals.map((hook): [string, RivalHook] => {
    const { key, command, matcher, timeoutSec, sourcePath } = hook;
    if (!command) {
      const message = `a PreToolUse hook in ${sourcePath} could change a call after the bundle's rules have passed it`;
      throw new Failure("HOST_REFUSED", message, {
        hint: "Make it a command hook, or turn it off in Codex's /hooks.",
      });
    }
    return [
      key,
      { command, matcher: matcher ?? "", timeoutMs: timeoutSec * 1000, variables: variablesOf(hook) },
    ];
  });
  return Object.fromEntries(entries);
}
