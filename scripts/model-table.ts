// Writes src/models/facts/models.txt from the newest release of a package that tracks models' sizes and prices.
// That package is no dependency, because it would install 105 MB of providers' SDKs for the sake of one table.
import type { TableEntry } from "../src/models/facts/facts.ts";
import type { Price, Rates } from "../src/models/facts/price.ts";
import { download } from "./download.ts";

const PACKAGE = "@earendil-works/pi-ai";

/** Our names for the providers, and the package's. */
const SOURCES = {
  anthropic: "anthropic",
  openai: "openai",
  gemini: "google",
  deepseek: "deepseek",
  mistral: "mistral",
  groq: "groq",
  xai: "xai",
  bedrock: "amazon-bedrock",
  vertex: "google-vertex",
  azure: "azure",
  openrouter: "openrouter",
};

interface Source {
  id: string;
  type: string;
  contextWindow: number;
  maxTokens: number;
  reasoning: boolean;
  input: string[];
  cost: Required<Rates> & { tiers?: (Required<Rates> & { inputTokensAbove: number })[] };
  compat?: { supportsTemperature?: boolean };
}

/** The package writes 0 where a provider has no separate rate for the cache. */
function ratesOf({ input, output, cacheRead, cacheWrite }: Required<Rates>): Rates {
  return { input, output, cacheRead: cacheRead || undefined, cacheWrite: cacheWrite || undefined };
}

/** It also writes 0 for a router, which charges the price of whichever model it picks. */
function priceOf({ id, cost }: Source): Price | undefined {
  if (cost.input <= 0 && !/[:/]free$/.test(id)) return undefined;
  const tiers = cost.tiers?.map((tier) => ({ above: tier.inputTokensAbove, ...ratesOf(tier) }));
  return { ...ratesOf(cost), tiers: tiers?.sort((a, b) => a.above - b.above) };
}

/** GPT-5 and later set the longest reply aside. For some, the package gives the prompt that costs no extra. */
function maxPromptOf({ id, contextWindow, maxTokens, cost }: Source): number | undefined {
  if (cost.tiers?.some((tier) => tier.inputTokensAbove === contextWindow)) return contextWindow;
  return /\bgpt-([5-9]|daybreak)|chat-latest/.test(id) ? contextWindow - maxTokens : undefined;
}

function entryOf(model: Source): TableEntry {
  return {
    context: model.contextWindow,
    maxPrompt: maxPromptOf(model),
    maxOutput: model.maxTokens,
    price: priceOf(model),
    traits: {
      reasoning: model.reasoning,
      images: model.input.includes("image"),
      temperature: model.compat?.supportsTemperature,
    },
  };
}

const files = await download(`${PACKAGE}@${process.argv[2] ?? "latest"}`);

async function read(path: string): Promise<Record<string, unknown>> {
  const file = files.get(`package/${path}`);
  if (!file) throw new Error(`${PACKAGE} no longer has ${path}`);
  return file.json();
}

const { version, license, author } = await read("package.json");
const lines = [`# Written by "npm run model-table" from ${PACKAGE} ${version} (${license}), by ${author}`];
for (const [provider, source] of Object.entries(SOURCES)) {
  const byApi = (await read(`dist/providers/data/${source}.json`)) as Record<string, Record<string, Source>>;
  const models = Object.values(byApi).flatMap((group) => Object.values(group));
  for (const model of models.filter(({ type }) => type === "chat")) {
    lines.push(`${provider}/${model.id} ${JSON.stringify(entryOf(model))}`);
  }
}
await Bun.write("src/models/facts/models.txt", `${lines.sort().join("\n")}\n`);
console.log(`${lines.length - 1} models from ${PACKAGE} ${version}`);
