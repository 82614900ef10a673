// How a turn uses its model. A bundle, its operator and a turn's caller can each say.
import type { JsonSchema } from "./content.ts";

export const EFFORTS = ["low", "medium", "high", "max"] as const;

export type Effort = (typeof EFFORTS)[number];

/** For one turn, with its subagents and compactions. */
export interface TurnLimits {
  /** Model calls. */
  steps?: number;
  /** Those of every prompt and reply, cached or not. */
  tokens?: number;
  /** In US dollars. */
  cost?: number;
  /** From the prompt on, waits for an answer included. */
  seconds?: number;
}

export interface TurnSettings {
  effort?: Effort;
  sampling?: { temperature?: number; top_p?: number };
  maxOutputTokens?: number;
  limits?: TurnLimits;
  /** The answer must be JSON that fits this. */
  outputSchema?: JsonSchema;
}

const lower = (a?: number, b?: number): number | undefined => (a && b ? Math.min(a, b) : (a ?? b));

function lowerLimits(a?: TurnLimits, b?: TurnLimits): TurnLimits | undefined {
  if (!a || !b) return a ?? b;
  return {
    steps: lower(a.steps, b.steps),
    tokens: lower(a.tokens, b.tokens),
    cost: lower(a.cost, b.cost),
    seconds: lower(a.seconds, b.seconds),
  };
}

/** What `chosen` sets wins, except that it can only lower a limit. */
export function overlay<Chosen extends TurnSettings>(base: TurnSettings, chosen: Chosen): Chosen {
  const temperature = chosen.sampling?.temperature ?? base.sampling?.temperature;
  return {
    ...chosen,
    effort: chosen.effort ?? base.effort,
    sampling: temperature === undefined ? chosen.sampling : { ...chosen.sampling, temperature },
    maxOutputTokens: lower(base.maxOutputTokens, chosen.maxOutputTokens),
    limits: lowerLimits(base.limits, chosen.limits),
    outputSchema: chosen.outputSchema ?? base.outputSchema,
  };
}
