// What a turn can be started to do.
import { type Content, textOf } from "../wire/content.ts";
import { Failure } from "../wire/failure.ts";
import { compact } from "./compaction.ts";
import { runLoop } from "./loop.ts";
import { interruptedCall } from "./pipeline/calls.ts";
import { type Run, runHook } from "./run.ts";

/** Gives the answer's text. */
export type Job = (run: Run) => Promise<string>;

export function answerPrompt(content: Content): Job {
  return async (run) => {
    const started = run.conversation.messages.length === 0 ? await runHook(run, "session/start") : undefined;
    const submitted = await runHook(run, "prompt/submit", { prompt: textOf(content) });
    // A refused prompt may hold a secret, so it is not stored.
    if (submitted.outcome === "deny") {
      throw new Failure("PROMPT_DENIED", `The prompt was refused: ${submitted.reason}`);
    }

    run.emit({ type: "turn.started", content });
    for (const hook of [started, submitted]) {
      const text = hook?.outcome === "continue" && hook.additionalContext;
      if (text) run.emit({ type: "context.added", text });
    }
    await run.flush();
    return runLoop(run);
  };
}

/** Goes on with a turn whose process died while an approval was open. What may have run is not run again. */
export const carryOn: Job = (run) => {
  const { openCalls, heldCall } = run.conversation;
  for (const { call, started } of openCalls.values()) {
    if (started && call.callId !== heldCall) run.emit(interruptedCall(call, true));
  }
  return runLoop(run);
};

export const compactNow: Job = async (run) => {
  const model = run.agent.model();
  const isCompacted = await compact(run, model, Math.min(model.contextWindow, run.conversation.tokens));
  return isCompacted ? "The earlier conversation is now a summary." : "There is nothing to summarise yet.";
};
