// The one way to a model. Every call is admitted by the budget, observed and logged, however it ends.
import type { Model, ModelEvent, ModelReply, ModelRequest } from "../../models/model.ts";
import { NO_USAGE, type Usage } from "../../wire/content.ts";
import type { ModelCall } from "../../wire/events.ts";
import { isFailure } from "../../wire/failure.ts";
import { estimateTokens } from "../../wire/text.ts";
import type { TurnContext } from "../context.ts";
import { messageTokens } from "../conversation.ts";
import type { Facts } from "../observer.ts";
import { specText } from "../toolbox/catalogue.ts";
import { requirePrice } from "./budget.ts";

type Caller = Pick<TurnContext, "agent" | "span" | "signal" | "emit" | "budget"> & Partial<TurnContext>;

/** What a reply is taken to have at most, if its request sets no limit. */
const LONG_REPLY_TOKENS = 32_000;

export async function callModel(
  turn: Caller,
  model: Model,
  request: ModelRequest,
  show?: TurnContext["emit"],
): Promise<ModelReply> {
  const { dailyLimit } = turn.agent;
  if (!dailyLimit) return admitAndCall(turn, model, request, show);
  requirePrice(model);
  const most = fillIn(
    { ...NO_USAGE, outputTokens: request.maxOutputTokens ?? LONG_REPLY_TOKENS },
    request,
    [],
  );
  const release = await dailyLimit
    .admit(turn.span.owner.user, model.costOf?.(most) ?? 0, turn.signal)
    .catch((error) => Promise.reject(isFailure(error, "DAILY_LIMIT") ? turn.budget.halt(error) : error));
  try {
    return await admitAndCall(turn, model, request, show);
  } finally {
    // The turn hears of a failed write from the flush itself.
    void Promise.resolve(turn.flush?.()).then(release, release);
  }
}

async function admitAndCall(
  turn: Caller,
  model: Model,
  request: ModelRequest,
  show?: TurnContext["emit"],
): Promise<ModelReply> {
  const { budget } = turn;
  turn.signal.throwIfAborted();
  budget.admit(model);
  show?.({ type: "model.started", model: model.id });

  const priced = (usage: Usage): Usage => ({ ...usage, costUsd: model.costOf?.(usage) });
  const facts: Facts<"model"> = { model: model.id, request, usage: NO_USAGE };
  let streamed = "";

  /** Some providers count only at the end, and stopping a reply just before it must not make it free. */
  function estimateOf(reply?: ModelReply): Usage | undefined {
    const isCounted = reply && facts.usage.inputTokens > 0 && facts.usage.outputTokens > 0;
    const isWanted = turn.agent.dailyLimit ? reply || streamed : reply && budget.countsTokens;
    if (isCounted || !isWanted) return undefined;
    if (reply) return priced(fillIn(facts.usage, request, reply.content));
    const outputTokens = Math.max(facts.usage.outputTokens, estimateTokens(streamed));
    return priced(fillIn({ ...facts.usage, outputTokens }, request, []));
  }

  const span = turn.span.start("model", facts, (reply) => {
    const estimate = estimateOf(reply);
    const unanswered = facts.failure ? "failed" : "stopped";
    const outcome: ModelCall["outcome"] = reply ? "answered" : unanswered;
    const { version: bundleVersion } = turn.agent.bundle.manifest;
    const { purpose } = request;
    const call = { model: model.id, purpose, bundleVersion, outcome, usage: facts.usage, estimate };
    budget.settle(call);
    turn.emit({ type: "model.called", ...call });
  });

  function listen(event: ModelEvent): void {
    if (event.type === "model.counted") facts.usage = priced(event.usage);
    else show?.(event);
    if ("token" in event) streamed += event.token;
    if (event.type === "model.retrying") span.start("retry", event).end();
  }

  return span.around(async () => {
    try {
      const reply = await model.generate(request, turn.signal, listen, facts.tap);
      if (facts.usage === NO_USAGE) facts.usage = priced(reply.usage);
      return reply;
    } catch (error) {
      if (!turn.signal.aborted) facts.failure = error;
      throw error;
    }
  });
}

/** Estimates what the server did not count. */
function fillIn(
  usage: Usage,
  { system, tools, messages }: ModelRequest,
  content: ModelReply["content"],
): Usage {
  const fixed = estimateTokens([...system, ...tools.map(specText)].join(""));
  return {
    ...usage,
    inputTokens: usage.inputTokens || messages.reduce((sum, message) => sum + messageTokens(message), fixed),
    outputTokens: usage.outputTokens || messageTokens({ role: "assistant", content }),
  };
}
