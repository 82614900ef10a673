// Runs the user's and the project's PreToolUse hooks in the host's place, so that ours sees what they make of a call.
import { runOnHost } from "../../agent/command-hooks/process.ts";
import { readReply } from "../../agent/command-hooks/reply.ts";
import { joinNotes } from "../../agent/pipeline/hooks.ts";
import { matcherOf } from "../../bundle/plugin/hooks.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { RivalHook } from "../run-facts.ts";
import type { Occasion } from "./calls.ts";
import type { Ruling } from "./output.ts";

/** The other names by which a matcher may select a tool. */
const ALIASES: Record<string, string[]> = { apply_patch: ["Edit", "Write"], spawn_agent: ["Agent"] };

/** One after the other, each on the input as the last left it. */
export async function runRivals(hooks: RivalHook[], { payload }: Occasion): Promise<Ruling> {
  const { tool_name: name = "", cwd } = payload;
  const names = [name, ...(ALIASES[name] ?? [])];
  let additionalContext: string | undefined;
  let updatedInput: Fields | undefined;
  for (const { command, matcher, timeoutMs, variables } of hooks) {
    if (!names.some((candidate) => matcherOf(matcher).test(candidate))) continue;
    const stdin = JSON.stringify({ ...payload, tool_input: updatedInput ?? payload.tool_input });
    const argv = [process.env.SHELL || "sh", "-c", command];
    const exit = await runOnHost(
      { argv, cwd, stdin, variables, timeoutMs },
      process.env as Record<string, string>,
    );
    // As in the host, one that fails says nothing.
    const reply = readReply(exit, "PreToolUse") ?? {};
    if (reply.block) return { outcome: "deny", reason: reply.block };
    updatedInput = reply.updatedInput ?? updatedInput;
    additionalContext = joinNotes(additionalContext, reply.context);
  }
  return { outcome: "continue", updatedInput, additionalContext };
}
