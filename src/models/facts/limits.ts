import type { Sizes } from "./facts.ts";

export interface Limits {
  /** The tokens that a prompt may take, with room left for the reply. */
  prompt: number;
  /** That room, which is also the size of reply to ask for where a format requires one. */
  output: number;
  /** The most that a reply may be asked to take. */
  maxOutput: number;
}

/** Too high a figure costs one refused request, after which the history is compacted. */
const USUAL: Limits = { prompt: 120_000, output: 8192, maxOutput: 8192 };

/** A reply gets this share of the context, up to `LONG_REPLY` tokens. */
const REPLY_SHARE = 0.16;
const LONG_REPLY = 64_000;

export function limitsOf(sizes: Sizes | undefined): Limits {
  if (!sizes) return USUAL;
  const { context, maxPrompt, maxOutput } = sizes;
  const output = Math.min(maxOutput, LONG_REPLY, Math.floor(context * REPLY_SHARE));
  return { prompt: maxPrompt ?? context - output, output, maxOutput };
}
