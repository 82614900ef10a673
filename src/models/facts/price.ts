// What a model call costs.
import type { Usage } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import { parseModelName } from "../../wire/model-names.ts";

/** US dollars for a million tokens. Cached tokens with no rate of their own cost as much as other input. */
export interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface Price extends Rates {
  /** In rising order. A prompt of more tokens than `above` puts the whole call on that tier's rates. */
  tiers?: (Rates & { above: number })[];
}

export const FREE: Price = { input: 0, output: 0 };

export function costOf(price: Price, usage: Usage): number {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = usage;
  const rates = price.tiers?.findLast(({ above }) => inputTokens > above) ?? price;
  const { input, output, cacheRead = input, cacheWrite = input } = rates;
  const uncached = Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
  const prompt = uncached * input + cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite;
  return (prompt + outputTokens * output) / 1e6;
}

const RATE_NAMES = new Map<string | undefined, keyof Rates>([
  ["input", "input"],
  ["output", "output"],
  ["cache-read", "cacheRead"],
  ["cache-write", "cacheWrite"],
]);

/** One of the operator's `price` settings. Without `model`, it is the main model's. */
export interface GivenPrice {
  model?: string;
  price: Price;
}

export function parsePrice(text: string): GivenPrice {
  const refuse = (problem: string): Failure =>
    new Failure("USAGE", `the price "${text}" ${problem}`, {
      hint: "Give US dollars for a million tokens: input=3,output=15, and optionally cache-read, cache-write and model.",
    });
  const rates: Partial<Rates> = {};
  let model: string | undefined;
  for (const pair of text.split(",")) {
    const [, named] = /^\s*model\s*=\s*(\S+)\s*$/.exec(pair) ?? [];
    if (named) {
      if (model) throw refuse("sets model twice");
      const parsed = parseModelName(named);
      if ("problem" in parsed)
        throw new Failure("USAGE", `the price "${text}": ${parsed.problem}`, { hint: parsed.hint });
      model = `${parsed.provider}/${parsed.model}`;
      continue;
    }
    const [, name, dollars] = /^\s*([a-z-]+)\s*=\s*(\d{1,9}(?:\.\d+)?)\s*$/.exec(pair) ?? [];
    const rate = RATE_NAMES.get(name);
    if (!rate) throw refuse(`has "${pair.trim()}", which is not a rate`);
    if (rate in rates) throw refuse(`sets ${name} twice`);
    rates[rate] = Number(dollars);
  }
  const { input, output } = rates;
  if (input === undefined || output === undefined) throw refuse("needs both input and output");
  return { model, price: { ...rates, input, output } };
}
