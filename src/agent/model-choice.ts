import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Model } from "../models/model.ts";
import { isScript, openModel } from "../models/open.ts";
import type { Environment } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";
import { shellWord } from "../wire/text.ts";

/** What the operator has said about models. */
export interface ModelChoice {
  name?: string;
  baseUrl?: string;
  contextWindow?: number;
  price?: string;
}

const providerOf = ({ id }: Model): string | undefined => id.split("/")[0];

/** A subagent may prefer another model, but cannot take a conversation away from the operator's provider. */
export function modelChooser(
  bundle: ResolvedBundle,
  choice: ModelChoice,
  env: Environment,
): (preferred?: string) => Model {
  const models = new Map<string | undefined, Model>();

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
        ? withRemedies(error, bundle)
        : error;
    }
  }

  function openPreferred(name: string): Model {
    const main = choose();
    if (isScript(main.id)) return main;
    const open = (baseUrl?: string): Model => openModel({ name, chosenBy: "bundle", env, baseUrl });
    try {
      const sibling = open(choice.baseUrl);
      if (providerOf(sibling) === providerOf(main)) return sibling;
    } catch (error) {
      if (!choice.name) throw error;
    }
    return choice.name || choice.baseUrl ? main : open();
  }

  function choose(preferred?: string): Model {
    const model = models.get(preferred) ?? (preferred ? openPreferred(preferred) : openMain());
    models.set(preferred, model);
    return model;
  }
  return choose;
}

function withRemedies({ code, message, hint }: Failure, { root }: ResolvedBundle): Failure {
  const found = (...paths: string[]): string | undefined => {
    const path = paths.find(existsSync);
    return path && shellWord(relative(".", path));
  };
  const envFile = found(".env", join(root, ".env"));
  const script = found(join(root, "script.json"));
  const remedies = [
    hint,
    envFile && `Or read it from a file: --env-file ${envFile}`,
    script && `Or try the bundle offline: --model script:${script}`,
  ];
  return new Failure(code, message, { hint: remedies.filter(Boolean).join("\n") });
}
