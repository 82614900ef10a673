// Decides whether a reply that calls no tool is the answer. Nothing else may count as success.
import type { ModelReply } from "../models/model.ts";
import { textOf } from "../wire/content.ts";
import type { Final } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import { runCommandHooks, runHook, type TurnContext } from "./context.ts";
import { readOutput } from "./output.ts";
import { MAX_STOP_REFUSALS } from "./pipeline/hooks.ts";

/** How often the model is asked again, for each cause. */
const RETRIES = { empty: 2, schema: 2, hook: MAX_STOP_REFUSALS };

const CALLS_DROPPED = "Your last reply was stopped before its end, so none of its tool calls ran.";

/** Adds a reply to the conversation. One that was cut off or refused loses its calls, so that they can never run. */
export function record(turn: TurnContext, { content, usage, stop }: ModelReply): void {
  const kept = stop === "done" ? content : content.filter(({ type }) => type !== "tool-call");
  turn.emit({ type: "assistant.message", content: kept, usage, stop: stop === "done" ? undefined : stop });
  if (kept.length < content.length)
    turn.emit({ type: "context.added", text: CALLS_DROPPED, isCorrection: true });
}

/** The check gives undefined when it has told the model to try again. */
export function answerCheck(turn: TurnContext): (reply: ModelReply) => Promise<Final | undefined> {
  const { outputSchema } = turn.options;
  const retries = { ...RETRIES };
  /** The step whose answer a hook last sent back. */
  let objectedAt: number | undefined;

  /** False once the retries for this cause are used up. */
  function askAgain(cause: keyof typeof RETRIES, text: string): boolean {
    if (retries[cause]-- === 0) return false;
    turn.emit({ type: "context.added", text, ...(cause !== "hook" && { isCorrection: true }) });
    return true;
  }

  return async ({ content: parts, stop, reason }) => {
    const content = textOf(parts);
    if (stop !== "done") return { content, stop, reason };
    if (!content.trim()) {
      const isAsked = askAgain("empty", "Your reply was empty. Go on with the task, or give your answer.");
      return isAsked ? undefined : { content: "", stop: "empty" };
    }

    const answer = outputSchema ? await readOutput(content, outputSchema) : { content };
    if ("problem" in answer) {
      const complaint = `The answer does not fit the schema: ${answer.problem}`;
      if (!askAgain("schema", `${complaint}\nGive the whole answer again, as JSON alone.`)) {
        throw new Failure("OUTPUT_INVALID", complaint);
      }
      turn.emit({ type: "model.retrying", reason: "The answer does not fit the schema", delayMs: 0 });
      return undefined;
    }

    if (turn.agent.hooks.has("stop")) await turn.flush();
    const fields = { stop_hook_active: objectedAt !== undefined, last_assistant_message: content };
    const verdict = await (turn.options.subagent
      ? runCommandHooks(turn, "SubagentStop", fields)
      : runHook(turn, "stop", { answer: answer.content }, fields));
    if (verdict.outcome === "continue") return answer;
    // Claude Code counts only objections with no work between them, and plugins that loop rely on it.
    const hasWorked = turn.conversation.steps > (objectedAt ?? 0) + 1;
    if (hasWorked && turn.agent.hooks.commands?.has("Stop")) retries.hook = RETRIES.hook;
    objectedAt = turn.conversation.steps;
    return askAgain("hook", verdict.reason) ? undefined : { content, stop: "hook", reason: verdict.reason };
  };
}
