import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { factsOf } from "../../src/models/facts/facts.ts";
import { limitsOf } from "../../src/models/facts/limits.ts";
import TABLE from "../../src/models/facts/models.txt";
import { costOf, parsePrice } from "../../src/models/facts/price.ts";
import { openModel } from "../../src/models/open.ts";
import { PROVIDERS } from "../../src/models/providers.ts";
import { NO_USAGE } from "../../src/wire/content.ts";
import { useMocks, user } from "./harness.ts";

const connect = useMocks();
const env = {
  ...Object.fromEntries(Object.values(PROVIDERS).map(({ keys }) => [keys[0], "made-up"])),
  OPENAI_COMPATIBLE_BASE_URL: "http://127.0.0.1:1",
};
const open = (name, options = {}) => openModel({ name, env, chosenBy: "operator", ...options });
const usage = (inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0) => {
  return { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
};

test.each([
  ["claude-sonnet-5-6", 936_000],
  ["claude-haiku-4-5", 168_000],
  ["gpt-5.2", 272_000],
  ["gpt-5.5", 272_000],
  ["gpt-4o", 111_616],
  ["openrouter/openai/gpt-5.5", 922_000],
  ["openai-compatible/claude-haiku-4-5", 168_000],
  ["claude-sonnet-9", 936_000],
  ["claude-opus-4-0", 168_000],
  ["openrouter/someone/new", 120_000],
  ["openai-compatible/gpt-(", 120_000],
  ["ollama/qwen3:8b", 28_672],
])("a prompt for %s may take %d tokens", (name, tokens) => {
  expect(open(name).contextWindow()).toBe(tokens);
  expect(open(name, { contextWindow: 8000 }).contextWindow()).toBe(8000);
});

test("a reply may be asked to take the model's whole output limit, and no more", async () => {
  const { ask, mock } = connect("claude-sonnet-5-6", "Fine.");
  for (const maxOutputTokens of [undefined, 100_000, 500_000]) await ask([user("hi")], { maxOutputTokens });
  expect(mock.requests.map(({ body }) => body.max_tokens)).toEqual([64_000, 100_000, 128_000]);
});

test.each([
  // 10,000 at $2, 80,000 read at $0.10, 10,000 written at $2.50, and 1,000 out at $10.
  ["claude-sonnet-5-6", usage(100_000, 1000, 80_000, 10_000), 0.063],
  ["gpt-5.5", usage(272_000, 1000), 1.39],
  ["gpt-5.5", usage(300_000, 1000, 100_000), 2.145],
  ["gpt-5.5-2026-04-23", usage(1000, 0), 0.005],
  ["openrouter/z-ai/glm-5.3:free", usage(1000, 1000), 0],
  ["ollama/qwen3:8b", usage(1000, 1000), 0],
])("%s with %j costs $%d", (name, used, dollars) => {
  expect(open(name).costOf(used)).toBeCloseTo(dollars, 9);
});

test.each([
  "claude-sonnet-9",
  "openai-compatible/claude-sonnet-5-6",
  "openrouter/openrouter/auto",
  "ollama/gpt-oss:120b-cloud",
])("%s has no price until the operator gives one", (name) => {
  expect(open(name).costOf).toBeUndefined();
  const model = open(name, { prices: [parsePrice("input=2, output=10,cache-read=0.5")] });
  expect(model.costOf(usage(3e6, 1e6, 1e6, 1e6))).toBe(14.5);
});

test.each([
  ["3,15", 'has "3", which is not a rate'],
  ["input=3", "needs both input and output"],
  ["input=3,output=-1", 'has "output=-1"'],
  ["input=3,output=1,cached=1", 'has "cached=1"'],
  ["input=3,output=1,input=2", "sets input twice"],
  ["model=nowhere,input=1,output=1", "cannot tell which provider"],
])("the price %s is refused", (price, words) => {
  expect(() => parsePrice(price)).toThrow(words);
});

test.each([
  ["anthropic", "claude-sonnet-5-6"],
  ["bedrock", "us.anthropic.claude-sonnet-5-6"],
  ["vertex", "claude-sonnet-5-6@20261101"],
  ["openrouter", "anthropic/claude-sonnet-5.6"],
])("%s/%s has the traits of its maker's model", (provider, model) => {
  const traits = { reasoning: true, images: true, temperature: false };
  expect(factsOf(provider, model).traits).toEqual(traits);
});

const listed = [...TABLE.matchAll(/^(\w+)\/(\S+) /gm)].map(([, provider, model]) => factsOf(provider, model));

test("every listed model has room for a prompt and a reply", () => {
  expect(listed.length).toBeGreaterThan(500);
  for (const { sizes } of listed) {
    const { prompt, output } = limitsOf(sizes);
    expect(Math.min(prompt, output)).toBeGreaterThan(0);
    expect(prompt).toBeLessThanOrEqual(sizes.context);
  }
});

test("no call is free of its output, and an empty one costs nothing", () => {
  const prices = listed.flatMap(({ price }) => (price?.output ? price : []));
  const tokens = fc.nat(1e6);
  const property = fc.property(
    fc.constantFrom(...prices),
    tokens,
    tokens,
    tokens,
    (price, input, out, read) => {
      expect(costOf(price, NO_USAGE)).toBe(0);
      const cost = costOf(price, usage(input, out, read));
      expect(cost).toBeGreaterThanOrEqual(0);
      expect(costOf(price, usage(input, out + 1, read))).toBeGreaterThan(cost);
    },
  );
  fc.assert(property, { seed: 1 });
});
