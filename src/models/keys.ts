// What the operator's keys say about the model, where nobody has named one.
import type { Environment } from "../system/environment.ts";
import { PROVIDERS } from "./providers.ts";

interface Offer {
  /** The variable that is set. */
  key: string;
  /** With `MODEL` in place of the name, if the provider has no usual one. */
  model: string;
  isReady: boolean;
}

/** One for each provider whose key is set. */
export function offersOf(env: Environment): Offer[] {
  return Object.entries(PROVIDERS).flatMap(([name, { keys, usualModel }]) => {
    const key = keys.find((variable) => env[variable]?.trim());
    return key ? { key, model: `${name}/${usualModel ?? "MODEL"}`, isReady: usualModel !== undefined } : [];
  });
}

/** The usual model of the one provider whose key is set. */
export function modelOfOnlyKey(env: Environment): string | undefined {
  const [first, second] = offersOf(env);
  return first?.isReady && !second ? first.model : undefined;
}
