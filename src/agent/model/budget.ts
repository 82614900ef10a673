// Holds a turn to its limits. Subagents and compactions share their turn's budget.
import type { Model } from "../../models/model.ts";
import { LONGEST_TIMER_MS } from "../../system/waiting.ts";
import { addUsage, NO_USAGE, type Usage } from "../../wire/content.ts";
import type { ModelCall } from "../../wire/events.ts";
import { Failure } from "../../wire/failure.ts";
import type { TurnLimits } from "../../wire/settings.ts";
import { counted, dollars, shellWord } from "../../wire/text.ts";

/** A fold over a turn's model calls, and so the same after a restart. */
export interface Spending {
  /** Unix milliseconds. */
  since: number;
  steps: number;
  usage: Usage;
}

export const nothingSpent = (since: number): Spending => ({ since, steps: 0, usage: NO_USAGE });

export type Spent = Pick<ModelCall, "outcome" | "usage" | "estimate">;

/** A call that failed is no step, so that a fallback or a compaction can make up for it. */
export function spend({ since, steps, usage }: Spending, call: Spent): Spending {
  return {
    since,
    steps: steps + Number(call.outcome === "answered"),
    usage: addUsage(usage, call.estimate ?? call.usage),
  };
}

export function outOfSteps(steps: number): Failure {
  return new Failure("MAX_TURNS", `Stopped after ${steps} model calls without an answer.`);
}

export function requirePrice(model: Model): void {
  if (model.costOf) return;
  throw new Failure("PRICE_MISSING", `a cost limit is set, but the price of ${model.id} is not known`, {
    hint: `Pass --price ${shellWord(`model=${model.id},input=N,output=N`)}, or limit tokens instead.`,
  });
}

export class Budget {
  #spent: Spending;
  #underWay = 0;
  #timer?: Timer;

  /** `stop` ends the whole turn, so that nothing that runs beside the caller goes on spending. */
  constructor(
    private readonly limits: TurnLimits = {},
    spent: Spending = nothingSpent(Date.now()),
    private readonly stop?: (failure: Failure) => void,
  ) {
    this.#spent = spent;
  }

  /** Whether a call that its provider did not count has to be estimated. */
  get countsTokens(): boolean {
    return this.limits.tokens !== undefined || this.limits.cost !== undefined;
  }

  /** Stops the turn when its time is up: at once, if that passed while no process ran it. */
  startClock(): void {
    const { seconds } = this.limits;
    if (seconds === undefined) return;
    const leftMs = this.#spent.since + seconds * 1000 - Date.now();
    if (leftMs > 0) this.#timer = setTimeout(() => this.startClock(), Math.min(leftMs, LONGEST_TIMER_MS));
    else this.#exceed(counted(seconds, "second"));
  }

  stopClock(): void {
    clearTimeout(this.#timer);
  }

  /** Throws if the turn has spent more than it may. */
  check(): void {
    const { tokens = Number.POSITIVE_INFINITY, cost = Number.POSITIVE_INFINITY } = this.limits;
    const { inputTokens, outputTokens, costUsd = 0 } = this.#spent.usage;
    const used = inputTokens + outputTokens;
    if (used > tokens) throw this.#exceed(`${counted(tokens, "token")}, having used ${used}`);
    if (costUsd > cost) throw this.#exceed(`${dollars(cost)}, having cost ${dollars(costUsd)}`);
  }

  /** Throws unless another model call may start. One that may must be settled. */
  admit(model: Model): void {
    const { steps, cost } = this.limits;
    this.check();
    if (cost !== undefined) requirePrice(model);
    if (steps !== undefined && this.#spent.steps + this.#underWay >= steps) throw outOfSteps(steps);
    this.#underWay++;
  }

  settle(call: ModelCall): void {
    this.#underWay--;
    this.#spent = spend(this.#spent, call);
  }

  /** Ends the whole turn with this failure, and gives it back to be thrown. */
  halt(failure: Failure): Failure {
    this.stop?.(failure);
    return failure;
  }

  #exceed(limit: string): Failure {
    return this.halt(new Failure("BUDGET", `The turn was stopped at its limit of ${limit}.`));
  }
}
