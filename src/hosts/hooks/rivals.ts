// Runs the user's and the project's PreToolUse hooks in the host's place, so that ours sees what they make of a call.
import { runOnHost } from "../../agent/command-hooks/process.ts";
import { matcherOf } from "../../bundle/plugin/hooks.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { RivalHook } from "../run-facts.ts";
import type { Occasion } from "./calls.ts";
import type { Ruling } from "./output.ts";

/** The other names by which a matcher may select a tool. */
const ALIASES: Record<string, string[]> = { apply_patch: ["Edit", "Write"], spawn_agent: ["Agent"] };

/** As in a host, an answer that is not JSON says nothing. */
function parseAnswer(stdout: string): Fields {
  try {
    return Object(JSON.parse(stdout));
  } catch {
    return {};
  }
}

/** One after the other, each on the input as the last left it. */
export async function runRivals(hooks: RivalHook[], { payload }: Occasion): Promise<Ruling> {
  const { tool_name: name = "", cwd } = payload;
  const names = [name, ...(ALIASES[name] ?? [])];
  const notes: string[] = [];
  let updatedInput: Fields | undefined;
  for (const { command, matcher, timeoutMs, variables } of hooks) {
    if (!names.some((candidate) => matcherOf(matcher).test(candidate))) continue;
    const stdin = JSON.stringify({ ...payload, tool_input: updatedInput ?? payload.tool_input });
    const argv = [process.env.SHELL || "sh", "-c", command];
    const exit = await runOnHost(
      { argv, cwd, stdin, variables, timeoutMs },
      process.env as Record<string, string>,
    );
    const answer = exit.code === 0 ? parseAnswer(exit.stdout) : {};
    const output = Object(answer.hookSpecificOutput);
    if (exit.code === 2 || answer.decision === "block" || output.permissionDecision === "deny") {
      const reason = String(output.permissionDecisionReason ?? answer.reason ?? exit.stderr).trim();
      return { outcome: "deny", reason: reason || `Denied by the hook ${command}` };
    }
    updatedInput = output.updatedInput ?? updatedInput;
    if (output.additionalContext) notes.push(output.additionalContext);
  }
  return { outcome: "continue", updatedInput, additionalContext: notes.join("\n") };
}
