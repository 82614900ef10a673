import { replaceVariables } from "../bundle/variables.ts";
import type { Environment } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";

/** The loader has refused the variables that a bundle may not read. */
export function expand(text: string, env: Environment): string {
  return replaceVariables(text, ({ name, fallback }) => {
    const value = Object.hasOwn(env, name) && env[name]?.trim();
    if (value) return value;
    if (fallback !== undefined) return expand(fallback, env);
    throw new Failure("VARIABLE_MISSING", `the variable ${name} is not set`, {
      hint: "Set it, or pass --env-file.",
    });
  });
}
