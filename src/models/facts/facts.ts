// What is known about each model. The table is text with a line for each, so that a run parses only its own.
import TABLE from "./models.txt";
import type { Price } from "./price.ts";

/** What a model can do. An optional field is absent if the table does not say. */
export interface Traits {
  reasoning: boolean;
  images: boolean;
  /** Whether a request may set the temperature. */
  temperature?: boolean;
}

export interface Sizes {
  /** The tokens of the prompt and the reply together. */
  context: number;
  /** Only for a model that limits the prompt apart from the reply. */
  maxPrompt?: number;
  maxOutput: number;
}

export interface TableEntry extends Sizes {
  price?: Price;
  traits: Traits;
}

export interface ModelFacts {
  sizes?: Sizes;
  price?: Price;
  traits?: Traits;
}

/** The provider that makes each family of models, by the first word of a model's name. */
const MAKERS = new Map([
  ["claude", "anthropic"],
  ["gpt", "openai"],
  ["gemini", "gemini"],
  ["deepseek", "deepseek"],
  ["grok", "xai"],
]);

const DATE = /[-@]\d{4}-?\d\d-?\d\d$/;

const wordsOf = (name: string): string[] => name.split(/[-.]/);

function find(id: string): TableEntry | undefined {
  const line = TABLE.indexOf(`\n${id} `);
  if (line === -1) return undefined;
  return JSON.parse(TABLE.slice(TABLE.indexOf("{", line), TABLE.indexOf("\n", line + 1)));
}

/** The id under which a model's maker serves it. Clouds and routers each add to the name in their own way. */
function makersId(model: string): string | undefined {
  const name = model
    .replace(/^(.*\/)?(([a-z-]+\.)?(anthropic|openai|xai)\.)?/, "")
    .replace(/-v\d+(:\d+)?$/, "")
    .replace(DATE, "");
  const maker = MAKERS.get(wordsOf(name)[0] as string);
  return maker && `${maker}/${maker === "anthropic" ? name.replace(".", "-") : name}`;
}

/** The id of the latest Claude of a family, such as `sonnet`. */
export function latestClaude(family: string): string | undefined {
  const ids = TABLE.match(new RegExp(`^anthropic/claude-${family}(-\\d{1,2})+(?= )`, "gm")) ?? [];
  return ids.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true })).at(-1);
}

/** For a model that is newer or older than the table: the smallest of those whose names are closest to its own. */
function closestRelative(id: string): Sizes | undefined {
  const words = wordsOf(id);
  for (let shared = words.length; shared >= 2; shared--) {
    const stem = words.slice(0, shared).map(RegExp.escape).join("[-.]");
    const lines = TABLE.matchAll(new RegExp(`^${stem}(?:[-.]\\S*)? (.*)$`, "gm"));
    const relatives = [...lines].map(([, json]): TableEntry => JSON.parse(json as string));
    if (relatives.length > 0) return relatives.reduce((a, b) => (b.context < a.context ? b : a));
  }
  return undefined;
}

export function makersPrice(model: string): Price | undefined {
  const id = makersId(model);
  return id ? find(id)?.price : undefined;
}

/** A price is never a guess: it is what this provider lists for this model. */
export function factsOf(provider: string, model: string): ModelFacts {
  const listed = find(`${provider}/${model}`) ?? find(`${provider}/${model.replace(DATE, "")}`);
  const originalId = makersId(model);
  const original = originalId ? find(originalId) : undefined;
  return {
    sizes: listed ?? original ?? (originalId ? closestRelative(originalId) : undefined),
    price: listed?.price,
    // A maker's entry says the most about its model.
    traits: (original ?? listed)?.traits,
  };
}
