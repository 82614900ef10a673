// The one way to a model. Every call is admitted by the budget, observed and logged, however it ends.
import type { Model, ModelEvent, ModelReply, ModelRequest } from "../models/model.ts";
import { NO_USAGE, type Usage } from "../wire/content.ts";
import type { ModelCall } from "../wire/events.ts";
import { estimateTokens } from "../wire/text.ts";
import type { TurnContext } from "./context.ts";
import { messageTokens } from "./conversation.ts";

export async function callModel(
  turn: Pick<TurnContext, "agent" | "span" | "signal" | "emit" | "budget">,
  model: Model,
  request: ModelRequest,
  show?: TurnContext["emit"],
): Promise<ModelReply> {
  const { budget } = turn;
  turn.signal.throwIfAborted();
  budget.admit(model);
  show?.({ type: "model.started", model: model.id });

  const priced = (usage: Usage): Usage => ({ ...usage, costUsd: model.costOf?.(usage) });
  const facts = { model: model.id, request, usage: NO_USAGE };
  let outcome: ModelCall["outcome"] = "stopped";
  let estimate: Usage | undefined;
  const span = turn.span.start("model", facts, () => {
    const { version: bundleVersion } = turn.agent.bundle.manifest;
    const { purpose } = request;
    const call = { model: model.id, purpose, bundleVersion, outcome, usage: facts.usage, estimate };
    budget.settle(call);
    turn.emit({ type: "model.called", ...call });
  });

  function listen(event: ModelEvent): void {
    if (event.type === "model.counted") facts.usage = priced(event.usage);
    else show?.(event);
    if (event.type === "model.retrying") span.start("retry", event).end();
  }

  return span.around(async () => {
    try {
      const reply = await model.generate(request, turn.signal, listen);
      if (facts.usage === NO_USAGE) facts.usage = priced(reply.usage);
      const isCounted = facts.usage.inputTokens > 0 && facts.usage.outputTokens > 0;
      if (!isCounted && budget.countsTokens) estimate = priced(fillIn(facts.usage, request, reply));
      outcome = "answered";
      return reply;
    } catch (error) {
      if (!turn.signal.aborted) outcome = "failed";
      throw error;
    }
  });
}

/** Estimates what the server did not count. */
function fillIn(usage: Usage, { system, tools, messages }: ModelRequest, { content }: ModelReply): Usage {
  const specs = tools.map(({ name, description, input }) => name + description + JSON.stringify(input));
  const fixed = estimateTokens([...system, ...specs].join(""));
  return {
    ...usage,
    inputTokens: usage.inputTokens || messages.reduce((sum, message) => sum + messageTokens(message), fixed),
    outputTokens: usage.outputTokens || messageTokens({ role: "assistant", content }),
  };
}
