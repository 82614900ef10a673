// One step: the request that a conversation amounts to, and the model's reply to it.
import type { Subagent } from "../bundle/types.ts";
import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import { isContextFull } from "../wire/events.ts";
import { isFailure } from "../wire/failure.ts";
import { type Briefed, brief } from "./briefing.ts";
import { canCompact, compact, isNearlyFull } from "./compaction.ts";
import type { TurnContext } from "./context.ts";
import { withFallback } from "./model/fallback.ts";
import { callModel } from "./model/model-call.ts";
import type { Toolbox } from "./toolbox/toolbox.ts";

/** `model` is the one that replied. */
type Step = (toolbox: Toolbox) => Promise<{ reply: ModelReply; model: string }>;

const cacheKeys = new WeakMap<Toolbox, string>();

function cacheKeyOf(toolbox: Toolbox): string {
  const key =
    cacheKeys.get(toolbox) ??
    Bun.hash([toolbox.prompt, ...toolbox.offered.map(({ name }) => name)].join()).toString(36);
  cacheKeys.set(toolbox, key);
  return key;
}

export function stepper(turn: TurnContext, subagent?: Subagent, briefed?: Briefed): Step {
  const { conversation, options } = turn;
  const withModel = withFallback(turn, subagent?.model);

  async function attempt(model: Model, toolbox: Toolbox): Promise<ModelReply> {
    // A compaction drops the briefings.
    if (!briefed || conversation.briefings.length === 0) briefed = await brief(turn);
    // Nothing that is pending has to be on disk before the model is asked.
    turn.flush().catch(() => {});
    const request: ModelRequest = {
      system: [toolbox.prompt, briefed.system].filter(Boolean),
      messages: briefed.weave(conversation.messages),
      tools: toolbox.offered,
      maxOutputTokens: options.maxOutputTokens,
      sampling: options.sampling,
      effort: subagent?.effort ?? options.effort,
      outputSchema: options.outputSchema,
      cacheKey: cacheKeyOf(toolbox),
      purpose: subagent ? `subagent:${subagent.name}` : "turn",
    };
    return callModel(turn, model, request, turn.emit);
  }

  /** With at most one compaction before the call and one after an overflow, so that neither can loop. */
  async function withinWindow(model: Model, toolbox: Toolbox): Promise<ModelReply> {
    briefed ??= await brief(turn);
    const window = model.contextWindow();
    if (isNearlyFull(conversation, toolbox.tokens + briefed.tokens, window))
      await compact(turn, model, window);

    // After an overflow, the real window is evidently no larger than what was just sent.
    const canShrink = (): boolean => canCompact(conversation, model, conversation.tokens);
    try {
      const reply = await attempt(model, toolbox);
      if (!isContextFull(reply) || !canShrink()) return reply;
      turn.emit({ type: "model.retrying", reason: "The reply filled the model's context", delayMs: 0 });
    } catch (error) {
      if (!isFailure(error, "CONTEXT_TOO_LONG") || !canShrink()) throw error;
    }
    await compact(turn, model, conversation.tokens);
    return attempt(model, toolbox);
  }

  return (toolbox) =>
    withModel(async (model) => ({ reply: await withinWindow(model, toolbox), model: model.id }));
}
