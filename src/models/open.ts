import type { Environment } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";
import { parseModelName } from "../wire/model-names.ts";
import { readAccess } from "./access.ts";
import { factsOf } from "./facts/facts.ts";
import { limitsOf } from "./facts/limits.ts";
import { costOf, type GivenPrice, type Price } from "./facts/price.ts";
import { modelOfOnlyKey, offersOf } from "./keys.ts";
import type { Model } from "./model.ts";
import { PROVIDERS, type Provider } from "./providers.ts";
import { remoteModel } from "./remote.ts";
import { scriptedModel } from "./script.ts";
import { readScript } from "./script-file.ts";

export interface ModelOptions {
  /** `provider/model`, a well-known bare name, or `script:FILE`. */
  name: string | undefined;
  /** Who chose the name. A bundle, in `defaultModel` or a subagent, may not choose a script. */
  chosenBy: "operator" | "bundle";
  baseUrl?: string;
  contextWindow?: number;
  /** The last that names this model, or names none, applies. */
  prices?: GivenPrice[];
  /** The only source of keys and addresses. */
  env: Environment;
  /** What `${BUNDLE_ROOT}` stands for in a script. */
  bundleRoot?: string;
}

const SCRIPT = "script:";

/** Long, because a reasoning model can think for minutes without sending a byte. */
const IDLE_MS = 300_000;

export const isScript = (name: string): boolean => name.startsWith(SCRIPT);

/** Connects to nothing. Throws a `Failure` that says what is missing. */
export function openModel(options: ModelOptions): Model {
  // An address that the operator gave may be any provider's, so no key is guessed for it.
  const name = options.name?.trim() || (options.baseUrl ? undefined : modelOfOnlyKey(options.env));
  if (!name) {
    const lacksKey = !options.baseUrl && offersOf(options.env).length === 0;
    const first = lacksKey ? "Set a provider's key, such as ANTHROPIC_API_KEY. Or pass" : "Pass";
    throw new Failure("MODEL_MISSING", "no model is set", {
      hint: `${first} --model (such as anthropic/claude-sonnet-5-6), set AB_MODEL, or put defaultModel in the manifest.`,
    });
  }
  const model = isScript(name) ? openScript(name, options) : openRemote(name, options);
  return priced(model, options.prices?.findLast((given) => (given.model ?? model.id) === model.id)?.price);
}

function priced(model: Model, price: Price | undefined): Model {
  return price ? { ...model, costOf: (usage) => costOf(price, usage) } : model;
}

function openScript(name: string, { chosenBy, bundleRoot, contextWindow }: ModelOptions): Model {
  if (chosenBy !== "operator") {
    throw new Failure("MODEL_INVALID", `a bundle cannot choose a script as its model ("${name}")`, {
      hint: `To play the script, pass --model ${name}.`,
    });
  }
  const model = scriptedModel(name, readScript(name.slice(SCRIPT.length)), { BUNDLE_ROOT: bundleRoot });
  return contextWindow ? { ...model, contextWindow: () => contextWindow } : model;
}

function openRemote(name: string, { baseUrl, contextWindow, env }: ModelOptions): Model {
  const [providerName, model] = splitName(name);
  const provider = PROVIDERS[providerName] as Provider;
  const id = `${providerName}/${model}`;
  const access = readAccess(id, providerName, provider, env);
  const url = findUrl(id, provider, baseUrl, env);
  const { sizes, price, traits } = provider.facts?.(model, url, env) ?? factsOf(providerName, model);
  const remote = remoteModel(() => provider.format(model, env, access.key), {
    ...access,
    id,
    model,
    url,
    traits,
    limits: { ...limitsOf(sizes), ...(contextWindow && { prompt: contextWindow }) },
    idleMs: readIdleMs(env),
  });
  return priced(remote, price);
}

/** Undefined for a script, and for a name that fits no provider. */
export function providerOf(name: string): string | undefined {
  try {
    return splitName(name.trim())[0];
  } catch {
    return undefined;
  }
}

function splitName(name: string): [provider: string, model: string] {
  const parsed = parseModelName(name);
  if ("problem" in parsed) throw new Failure("MODEL_INVALID", parsed.problem, { hint: parsed.hint });
  return [parsed.provider, parsed.model];
}

function findUrl(id: string, provider: Provider, baseUrl: string | undefined, env: Environment): string {
  const given = baseUrl?.trim() || env[provider.urlVariable]?.trim();
  // Also with an address given, since a cloud still needs its region or project.
  const usual = typeof provider.defaultUrl === "function" ? provider.defaultUrl(env) : provider.defaultUrl;
  const url = given ? (provider.toUrl?.(given) ?? given) : usual;
  if (!url) {
    throw new Failure("BASE_URL_MISSING", `${id} needs the address of its server`, {
      hint: `Pass --base-url (such as ${provider.exampleUrl}) or set ${provider.urlVariable}.`,
    });
  }
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    const origin = baseUrl ? "--base-url" : provider.urlVariable;
    throw new Failure("BASE_URL_INVALID", `${origin} must be a URL that starts with http:// or https://`);
  }
  return url;
}

function readIdleMs({ AB_MODEL_IDLE_MS: text }: Environment): number {
  if (!text) return IDLE_MS;
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new Failure("USAGE", `AB_MODEL_IDLE_MS must be a number of milliseconds, not "${text}"`);
}
