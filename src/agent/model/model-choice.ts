import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { latestClaude } from "../../models/facts/facts.ts";
import type { GivenPrice } from "../../models/facts/price.ts";
import { offersOf } from "../../models/keys.ts";
import type { Model } from "../../models/model.ts";
import { type ModelOptions, openModel, providerOf } from "../../models/open.ts";
import type { Environment } from "../../system/environment.ts";
import { Failure } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { familyOf } from "../../wire/model-names.ts";
import type { TurnSettings } from "../../wire/settings.ts";
import { shellWord } from "../../wire/text.ts";
import { requirePrice } from "./budget.ts";

/** What the operator has said about models. */
export interface ModelChoice {
  name?: string;
  baseUrl?: string;
  contextWindow?: number;
  prices?: GivenPrice[];
  /** If there are any, they replace the manifest's. */
  fallbacks?: string[];
}

/** Each throws a `Failure` that says what is missing. */
export interface Models {
  /** The main model, or the one that a subagent prefers. */
  choose(preferred?: string): Model;
  fallbacks(): Model[];
}

export const onlyModel = (model: Model): Models => ({ choose: () => model, fallbacks: () => [] });

const namedPrices = ({ prices }: ModelChoice): GivenPrice[] | undefined =>
  prices?.filter(({ model }) => model);

/** The operator's address was given for one provider, and a size or an unnamed price for one model. */
export function withModel(bundle: ResolvedBundle, choice: ModelChoice, name: string): ModelChoice {
  const first = choice.name ?? bundle.manifest.defaultModel ?? "";
  if (name === first) return { ...choice, name };
  const baseUrl = providerOf(name) === providerOf(first) ? choice.baseUrl : undefined;
  return { name, baseUrl, prices: namedPrices(choice), fallbacks: choice.fallbacks };
}

/** A bundle may name other models, but cannot take a conversation away from the operator's provider. */
export function createModels(
  bundle: ResolvedBundle,
  choice: ModelChoice,
  env: Environment,
  log: Log,
): Models {
  const chosen = new Map<string | undefined, Model>();
  let fallbacks: Model[] | undefined;

  function openMain(): Model {
    const name = choice.name ?? bundle.manifest.defaultModel ?? undefined;
    try {
      return openModel({
        ...choice,
        name,
        chosenBy: choice.name ? "operator" : "bundle",
        env,
        bundleRoot: bundle.root,
      });
    } catch (error) {
      throw error instanceof Failure && /^(MODEL|KEY)_MISSING$/.test(error.code)
        ? withRemedies(error, bundle, env)
        : error;
    }
  }

  /** Undefined if the bundle may not choose it. The operator's address is for the main model's provider alone. */
  function openOther(name: string, chosenBy: ModelOptions["chosenBy"]): Model | undefined {
    const main = choose();
    const provider = providerOf(name);
    const isSibling = provider !== undefined && provider === providerOf(main.id);
    if (!isSibling && chosenBy === "bundle" && (choice.name || choice.baseUrl)) return undefined;
    const baseUrl = isSibling ? choice.baseUrl : undefined;
    const model = openModel({
      name,
      chosenBy,
      env,
      baseUrl,
      prices: namedPrices(choice),
      bundleRoot: bundle.root,
    });
    return model.id === main.id ? main : model;
  }

  /** An alias such as `sonnet` means something only at Anthropic. Elsewhere the main model stands in. */
  function openPreferred(name: string): Model | undefined {
    const family = familyOf(name);
    if (!family) return openOther(name, "bundle");
    const { id } = choose();
    const latest = id.startsWith("anthropic/claude-") && !id.includes(family) && latestClaude(family);
    return latest ? openOther(latest, "bundle") : undefined;
  }

  function choose(preferred?: string): Model {
    const model = chosen.get(preferred) ?? (preferred ? (openPreferred(preferred) ?? choose()) : openMain());
    chosen.set(preferred, model);
    return model;
  }

  function openFallbacks(): Model[] {
    const own = choice.fallbacks ?? [];
    if (own.length > 0) return own.flatMap((name) => openOther(name, "operator") ?? []);
    choose();
    return (bundle.manifest.fallbackModels ?? []).flatMap((name) => {
      try {
        return openOther(name, "bundle") ?? [];
      } catch (error) {
        // The bundle's author cannot know which keys an operator has.
        log("warn", `the fallback ${name} is left out: ${(error as Error).message}`);
        return [];
      }
    });
  }

  return { choose, fallbacks: () => (fallbacks ??= openFallbacks()) };
}

/** The main model, once the fallbacks have opened and a cost limit can be held on every model. */
export function readyModel(
  bundle: ResolvedBundle,
  models: Models,
  { limits }: TurnSettings,
  hasDailyLimit = false,
): Model {
  const main = models.choose();
  const fallbacks = models.fallbacks();
  if (limits?.cost === undefined && !hasDailyLimit) return main;
  const preferred = bundle.subagents.flatMap(({ model }) => {
    try {
      return models.choose(model);
    } catch {
      // One that cannot open costs nothing, and fails only the task that needs it.
      return [];
    }
  });
  for (const model of [main, ...fallbacks, ...preferred]) requirePrice(model);
  return main;
}

function withRemedies(
  { code, message, hint }: Failure,
  { source }: ResolvedBundle,
  env: Environment,
): Failure {
  const found = (...paths: string[]): string | undefined => {
    const path = paths.find(existsSync);
    return path && shellWord(relative(".", path));
  };
  const envFile = found(".env", join(source, ".env"));
  const script = found(join(source, "script.json"));
  const remedies = [
    hint,
    ...offersOf(env).map(({ key, model }) => `Or use ${key}, which is set: --model ${model}`),
    envFile && `Or read it from a file: --env-file ${envFile}`,
    script && `Or try the bundle offline: --model script:${script}`,
  ];
  return new Failure(code, message, { hint: remedies.filter(Boolean).join("\n") });
}
