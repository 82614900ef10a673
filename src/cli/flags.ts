// citty prints help, but it lets a misspelt flag pass and cannot repeat one. So values are read here.

import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { isAddress, shownPath } from "../bundle/remote/shown.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { didYouMean } from "../wire/text.ts";

export interface Flag {
  /** A `list` can be repeated, and `rest` takes the remaining positional arguments. */
  type: "boolean" | "string" | "number" | "list" | "positional" | "rest";
  description: string;
  valueHint?: string;
  alias?: string;
  /** What divides a list in a variable, if its items hold commas. */
  separator?: string;
  options?: readonly string[];
  /** A number is whole and may be 0, unless this says that it is a limit. */
  limit?: "whole" | "decimal";
  default?: string | number;
  required?: boolean;
  /** An operator's setting: also read from `AB_<NAME>`, then from config.toml. */
  setting?: boolean;
}

export type Flags = Record<string, Flag>;

type Scalar<F extends Flag> = F extends { options: readonly (infer Option)[] }
  ? Option
  : F["type"] extends "number"
    ? number
    : string;

type Value<F extends Flag> = F["type"] extends "boolean"
  ? boolean
  : F["type"] extends "list" | "rest"
    ? string[]
    : F extends { default: unknown } | { required: true }
      ? Scalar<F>
      : Scalar<F> | undefined;

export type Values<F extends Flags> = { [Name in keyof F]: Value<F[Name]> };

/** A value from outside the command line, and where it was found. */
export type SettingSource = (name: string, flag: Flag) => { value: unknown; origin: string } | undefined;

export const usageError = (message: string, hint?: string): Failure =>
  new Failure("USAGE", message, { hint });

export const isPositional = (flag: Flag): boolean => flag.type === "positional" || flag.type === "rest";

export function readFlags<F extends Flags>(flags: F, args: string[], settings: SettingSource): Values<F> {
  const { values, positionals, tokens } = tokenize(flags, args);
  refuseRepeats(flags, tokens);
  const entries = Object.entries(flags).map(([name, flag]) => {
    const origin = isPositional(flag) ? name.toUpperCase() : `--${name}`;
    let value: unknown = values[name];
    if (flag.type === "positional") value = positionals.shift();
    if (flag.type === "rest") value = positionals.splice(0);
    const found = (value === undefined && flag.setting && settings(name, flag)) || { value, origin };
    return [name, convert(flag, found.value ?? flag.default, found.origin)];
  });
  const [stray] = positionals;
  if (stray !== undefined) throw strayArgument(flags, stray);
  return Object.fromEntries(entries) as Values<F>;
}

export const strayArgument = (flags: Flags, stray: string): Failure =>
  usageError(`unexpected argument "${shownPath(stray)}"`, strayHint(flags, stray));

function strayHint(flags: Flags, stray: string): string {
  if ("bundle" in flags && (isAddress(stray) || existsSync(stray))) {
    return `To name the bundle, write --bundle ${shownPath(stray)}`;
  }
  return "prompt" in flags ? 'To give a prompt, write -p "the prompt".' : "--help shows the usage.";
}

interface Tokenized {
  values: Record<string, unknown>;
  positionals: string[];
  tokens: { kind: string; name?: string; value?: string }[];
}

/** A later setting overrides an earlier one, as it does a variable. Of any other flag, one value would be lost. */
function refuseRepeats(flags: Flags, tokens: Tokenized["tokens"]): void {
  for (const [name, given] of Map.groupBy(tokens, (token) => token.name ?? "")) {
    const flag = flags[name];
    const isRepeated = new Set(given.map(({ value }) => value)).size > 1;
    if (isRepeated && flag && flag.type !== "list" && !flag.setting) {
      throw usageError(`--${name} takes one value, and was given ${given.length}`);
    }
  }
}

function tokenize(flags: Flags, args: string[]): Tokenized {
  const named = Object.entries(flags).filter(([, flag]) => !isPositional(flag));
  const options = Object.fromEntries(
    named.map(([name, { type, alias }]) => [
      name,
      {
        type: type === "boolean" ? type : ("string" as const),
        multiple: type === "list",
        ...(alias && { short: alias }),
      },
    ]),
  );
  try {
    return parseArgs({ args, options, allowPositionals: true, tokens: true });
  } catch (error) {
    const unknown = /^Unknown option '(.+?)'/.exec(describeError(error))?.[1];
    if (!unknown) throw usageError(describeError(error));
    const known = named.map(([name]) => `--${name}`);
    throw usageError(`unknown flag ${unknown}`, didYouMean(unknown, known) ?? "--help lists the flags.");
  }
}

function convert(flag: Flag, value: unknown, origin: string): unknown {
  if (flag.type === "list" || flag.type === "rest") return [value ?? []].flat().map(String);
  const text = String(value);
  if (flag.type === "boolean") {
    if (value === undefined || /^(false|0|no|off)$/i.test(text)) return false;
    if (/^(true|1|yes|on)$/i.test(text)) return true;
    throw usageError(`${origin} must be true or false, not "${text}"`);
  }
  if (value === undefined) {
    const hint = [flag.description, flag.options?.join(", ")].filter(Boolean).join(": ");
    if (flag.required) throw usageError(`${origin} is required`, hint);
    return undefined;
  }
  if (flag.options && !flag.options.includes(text)) {
    const message = `${origin} must be one of ${flag.options.join(", ")}, not "${text}"`;
    throw usageError(message, didYouMean(text, flag.options));
  }
  if (flag.type !== "number") return text;
  if (flag.limit === "decimal") {
    if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
    throw usageError(`${origin} must be a number above 0, not "${text}"`);
  }
  if (!/^\d+$/.test(text)) throw usageError(`${origin} must be a whole number, not "${text}"`);
  if (flag.limit && Number(text) === 0) throw usageError(`${origin} must be at least 1`);
  return Number(text);
}
