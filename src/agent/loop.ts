// Ask the model, run what it calls for, and go round until it answers.

import type { Subagent } from "../bundle/types.ts";
import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import { textOf } from "../wire/content.ts";
import { Failure, isFailure } from "../wire/failure.ts";
import { type Briefed, brief } from "./briefing.ts";
import { compact, isNearlyFull } from "./compaction.ts";
import { runHook, type TurnContext } from "./context.ts";
import { callModel } from "./model-call.ts";
import { runCalls } from "./pipeline/calls.ts";
import { MAX_STOP_REFUSALS } from "./pipeline/hooks.ts";
import type { Toolbox } from "./toolbox/toolbox.ts";

const DEFAULT_MAX_STEPS = 200;

const STOP_NOTICES: Partial<Record<ModelReply["stop"], string>> = {
  length: "The reply was cut short by the model's output limit.",
  refusal: "The model declined to go on.",
};

/** Gives the answer's text. Calls that the conversation has open are run first. */
export async function runLoop(turn: TurnContext, briefed?: Briefed): Promise<string> {
  const { agent, conversation, options } = turn;
  const subagent = subagentOf(turn);
  const generate = generator(turn, agent.model(subagent?.model), briefed);
  const loadTools = (): Promise<Toolbox> => agent.toolbox(turn.owner, turn.workspace, subagent);
  let toolbox = await loadTools();
  for (const message of toolbox.problems) turn.emit({ type: "notice", level: "warn", message });

  for (let stopRefusals = 0; ; ) {
    if (conversation.openCalls.size > 0) {
      await runCalls(turn, toolbox, runLoop);
      toolbox = await loadTools();
    }
    if (conversation.steps >= (options.maxSteps ?? DEFAULT_MAX_STEPS)) {
      throw new Failure("MAX_TURNS", `Stopped after ${conversation.steps} model calls without an answer.`);
    }
    const notice = turn.workspace.takeNotice();
    if (notice) turn.emit({ type: "context.added", text: notice });

    const { content, usage, stop } = await generate(toolbox);
    turn.emit({ type: "assistant.message", content, usage, stop: stop === "done" ? undefined : stop });
    if (STOP_NOTICES[stop]) turn.emit({ type: "notice", level: "warn", message: STOP_NOTICES[stop] });
    if (conversation.openCalls.size > 0) continue;

    if (agent.hooks.has("stop")) await turn.flush();
    const verdict = await runHook(turn, "stop");
    if (verdict.outcome === "continue") return textOf(content);
    if (++stopRefusals > MAX_STOP_REFUSALS) {
      turn.emit({
        type: "notice",
        level: "warn",
        message: `Stopping although the stop hook still objects: ${verdict.reason}`,
      });
      return textOf(content);
    }
    turn.emit({ type: "context.added", text: verdict.reason });
  }
}

/** A turn that is taken up after a restart may meet another version of the bundle. */
function subagentOf({ agent, options }: TurnContext): Subagent | undefined {
  const subagent = agent.bundle.subagents.find(({ name }) => name === options.subagent);
  if (subagent || options.subagent === undefined) return subagent;
  throw new Failure("AGENT_ERROR", `The bundle no longer has the subagent "${options.subagent}".`);
}

/** Makes one step's reply, with at most one compaction before it and one after a refusal, so that neither can loop. */
function generator(
  turn: TurnContext,
  model: Model,
  briefed?: Briefed,
): (toolbox: Toolbox) => Promise<ModelReply> {
  const { conversation, options } = turn;

  async function attempt(toolbox: Toolbox): Promise<ModelReply> {
    // A compaction drops the briefings.
    if (!briefed || conversation.briefings.length === 0) briefed = await brief(turn);
    // Nothing that is pending has to be on disk before the model is asked.
    turn.flush().catch(() => {});
    turn.signal.throwIfAborted();
    turn.emit({ type: "model.started", model: model.id });
    const request: ModelRequest = {
      system: [toolbox.prompt, briefed.system].filter(Boolean),
      messages: briefed.weave(conversation.messages),
      tools: toolbox.offered,
      maxOutputTokens: options.maxOutputTokens,
      sampling: options.sampling,
      purpose: options.subagent ? `subagent:${options.subagent}` : "turn",
    };
    return callModel(turn, model, request, turn.emit);
  }

  return async (toolbox) => {
    briefed ??= await brief(turn);
    if (isNearlyFull(conversation, toolbox.tokens + briefed.tokens, model.contextWindow)) {
      await compact(turn, model, model.contextWindow);
    }
    try {
      return await attempt(toolbox);
    } catch (error) {
      const isTooLong = isFailure(error, "CONTEXT_TOO_LONG");
      // The real window is evidently no larger than what was just sent.
      if (!isTooLong || !(await compact(turn, model, Math.min(model.contextWindow, conversation.tokens)))) {
        throw error;
      }
      return attempt(toolbox);
    }
  };
}
