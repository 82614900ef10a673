// Ask the model, run what it calls for, and go round until it answers.

import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import { textOf } from "../wire/content.ts";
import { Failure, isFailure } from "../wire/failure.ts";
import { estimateTokens } from "../wire/text.ts";
import { compact, isNearlyFull } from "./compaction.ts";
import { runCalls } from "./pipeline/calls.ts";
import { MAX_STOP_REFUSALS } from "./pipeline/hooks.ts";
import { personalPrompt } from "./prompt.ts";
import { type Run, runHook } from "./run.ts";
import type { Toolbox } from "./toolbox/toolbox.ts";

const DEFAULT_MAX_STEPS = 200;

const STOP_NOTICES: Partial<Record<ModelReply["stop"], string>> = {
  length: "The reply was cut short by the model's output limit.",
  refusal: "The model declined to go on.",
};

/** Gives the answer's text. Calls that the conversation has open are run first. */
export async function runLoop(run: Run): Promise<string> {
  const { agent, conversation } = run;
  const model = agent.model(run.subagent?.model);
  const personal = await personalPrompt(run);
  const loadTools = (): Promise<Toolbox> => agent.toolbox(run.owner, run.workspace, run.subagent);
  let toolbox = await loadTools();
  for (const message of toolbox.problems) run.emit({ type: "notice", level: "warn", message });

  for (let steps = 0, stopRefusals = 0; ; steps++) {
    if (conversation.openCalls.size > 0) {
      await runCalls(run, toolbox);
      toolbox = await loadTools();
    }
    if (steps === (run.maxSteps ?? DEFAULT_MAX_STEPS)) {
      throw new Failure("MAX_TURNS", `Stopped after ${steps} model calls without an answer.`);
    }
    const notice = run.workspace.takeNotice();
    if (notice) run.emit({ type: "context.added", text: notice });

    const { content, usage, stop } = await generate(run, model, toolbox, personal);
    run.emit({ type: "assistant.message", content, usage, stop: stop === "done" ? undefined : stop });
    if (STOP_NOTICES[stop]) run.emit({ type: "notice", level: "warn", message: STOP_NOTICES[stop] });
    if (conversation.openCalls.size > 0) continue;

    if (agent.hooks.has("stop")) await run.flush();
    const verdict = await runHook(run, "stop");
    if (verdict.outcome === "continue") return textOf(content);
    if (++stopRefusals > MAX_STOP_REFUSALS) {
      run.emit({
        type: "notice",
        level: "warn",
        message: `Stopping although the stop hook still objects: ${verdict.reason}`,
      });
      return textOf(content);
    }
    run.emit({ type: "context.added", text: verdict.reason });
  }
}

/** One model call, with at most one compaction before it and one after a refusal, so that neither can loop. */
async function generate(run: Run, model: Model, toolbox: Toolbox, personal: string): Promise<ModelReply> {
  const { conversation, subagent } = run;
  const attempt = async (): Promise<ModelReply> => {
    await run.flush();
    run.signal.throwIfAborted();
    run.emit({ type: "model.started", model: model.id });
    const request: ModelRequest = {
      system: [toolbox.prompt, personal].filter(Boolean),
      messages: conversation.messages,
      tools: toolbox.offered(conversation.messages),
      maxOutputTokens: run.maxOutputTokens,
      sampling: run.sampling,
      purpose: subagent ? `subagent:${subagent.name}` : "turn",
    };
    return model.generate(request, run.signal, (event) => event.type !== "model.counted" && run.emit(event));
  };

  if (isNearlyFull(conversation, toolbox.tokens + estimateTokens(personal), model.contextWindow)) {
    await compact(run, model, model.contextWindow);
  }
  try {
    return await attempt();
  } catch (error) {
    const isTooLong = isFailure(error, "CONTEXT_TOO_LONG");
    // The real window is evidently no larger than what was just sent.
    if (!isTooLong || !(await compact(run, model, Math.min(model.contextWindow, conversation.tokens)))) {
      throw error;
    }
    return attempt();
  }
}
