// The one way to a model. Every call is observed and logged, with what it used, however it ends.
import type { Model, ModelEvent, ModelReply, ModelRequest } from "../models/model.ts";
import { NO_USAGE, type Usage } from "../wire/content.ts";
import type { ModelCall } from "../wire/events.ts";
import type { TurnContext } from "./context.ts";

export async function callModel(
  turn: Pick<TurnContext, "agent" | "span" | "signal" | "emit">,
  model: Model,
  request: ModelRequest,
  show?: TurnContext["emit"],
): Promise<ModelReply> {
  const priced = (usage: Usage): Usage => ({ ...usage, costUsd: model.costOf?.(usage) });
  const facts = { model: model.id, request, usage: NO_USAGE };
  let outcome: ModelCall["outcome"] = "stopped";
  const span = turn.span.start("model", facts, () => {
    const { version: bundleVersion } = turn.agent.bundle.manifest;
    const { purpose } = request;
    turn.emit({ type: "model.called", model: model.id, purpose, bundleVersion, outcome, usage: facts.usage });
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
      outcome = "answered";
      return reply;
    } catch (error) {
      if (!turn.signal.aborted) outcome = "failed";
      throw error;
    }
  });
}
