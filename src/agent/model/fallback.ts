// Hands a conversation to the next model when one is overloaded, down or out of quota.
import { isUnavailable, type Model } from "../../models/model.ts";
import { describeError } from "../../wire/failure.ts";
import type { TurnContext } from "../context.ts";

/** Does `work` with the first model that is available. */
export type WithModel = <Result>(work: (model: Model) => Promise<Result>) => Promise<Result>;

const withFewerRetries = (model: Model): Model => ({
  ...model,
  generate: (request, ...rest) => model.generate({ ...request, hasFallback: true }, ...rest),
});

/** A model that has failed is not asked again in this turn: each step would wait for it, and lose the cache. */
export function withFallback({ agent, emit, unavailable }: TurnContext, preferred?: string): WithModel {
  let model = agent.models.choose(preferred);
  const waiting = agent.models.fallbacks().filter(({ id }) => id !== model.id);
  return async (work) => {
    for (;;) {
      const [next] = waiting;
      if (!next) return work(model);
      try {
        if (!unavailable.has(model.id)) return await work(withFewerRetries(model));
      } catch (error) {
        if (!isUnavailable(error)) throw error;
        unavailable.add(model.id);
        emit({ type: "model.retrying", reason: describeError(error), delayMs: 0 });
      }
      emit({ type: "notice", level: "warn", message: `${next.id} takes over from ${model.id}.` });
      model = next;
      waiting.shift();
    }
  };
}
