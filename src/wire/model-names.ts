// How a model is named. The loader checks a bundle's names by this, and `models/` opens them by it.
import { didYouMean } from "./text.ts";

/** Each provider, with the model names that mean it when they stand alone. */
const IMPLIED = {
  anthropic: /^claude-/,
  openai: /^(gpt-\d|o\d(-|$))/,
  gemini: /^gemini-/,
  // With a tag, as in deepseek-r1:8b, it is one of Ollama's.
  deepseek: /^deepseek-[^:]+$/,
  mistral: undefined,
  groq: undefined,
  xai: /^grok-/,
  bedrock: undefined,
  vertex: undefined,
  azure: undefined,
  openrouter: undefined,
  ollama: undefined,
  "openai-compatible": undefined,
};

export type ProviderName = keyof typeof IMPLIED;

const NAMES = Object.keys(IMPLIED) as ProviderName[];

export type ModelName = { provider: ProviderName; model: string } | { problem: string; hint: string };

export function parseModelName(name: string): ModelName {
  const [prefix = "", ...rest] = name.split("/");
  const model = rest.join("/");
  const named = model && NAMES.find((provider) => provider === prefix);
  if (named) return { provider: named, model };
  const implied = rest.length === 0 && NAMES.find((provider) => IMPLIED[provider]?.test(name));
  if (implied) return { provider: implied, model: name };
  const suggestion = model ? didYouMean(prefix, NAMES) : undefined;
  return {
    problem: `cannot tell which provider serves the model "${name}"`,
    hint: suggestion ?? `Write it as provider/model. The providers are ${NAMES.join(", ")}.`,
  };
}

/** The family that one of Claude Code's aliases stands for, such as `opus` for `opusplan` or `opus[1m]`. */
export const familyOf = (alias: string): string | undefined =>
  /^(haiku|sonnet|opus|fable)(plan)?(\[1m\])?$/i.exec(alias)?.[1]?.toLowerCase();
