// Checks a table against its schema key by key, so that one fault hides no other.
import type { Static, TObject, TSchema } from "@sinclair/typebox";
import { Check } from "@sinclair/typebox/value";
import { didYouMean, nearest } from "../../wire/text.ts";
import type { Kind, Place } from "../diagnostics/codes.ts";
import type { Config, Path, Table } from "./config.ts";
import type { Reader } from "./reader.ts";

export interface Fault {
  kind: Kind;
  key: string;
  message: string;
  hint?: string;
}

/** Whether to refuse an unknown key, given the known key that it resembles. Ignoring a restriction would lift it. */
export type Restricts = (meant: string | undefined) => boolean;

/** Words that people use for a key, which spelling alone would not match, or would match wrongly. */
const SYNONYMS = new Map([
  ["model", "defaultModel"],
  ["default", "policy"],
  ["environment", "env"],
  ["arguments", "args"],
  ["cmd", "command"],
]);

export function findFaults(schema: TObject, table: Table, restricts: Restricts): Fault[] {
  const known = Object.keys(schema.properties).filter((key) => key !== "$schema");
  return Object.entries(table).flatMap(([key, value]): Fault[] => {
    const field = Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
    if (field && Check(field, value)) return [];
    if (field) {
      const choices = field.anyOf?.flatMap((option: TSchema) => option.const ?? []) ?? [];
      const hint = typeof value === "string" ? didYouMean(value, choices) : undefined;
      return [{ kind: "invalid-value", key, message: `"${key}" must be ${expectation(field)}`, hint }];
    }
    const meant = known.find((name) => name === SYNONYMS.get(key)) ?? nearest(key, known);
    const hint = meant ? `did you mean "${meant}"?` : `the keys are ${known.join(", ")}`;
    const kind = restricts(meant) ? "unknown-restriction" : "unknown-key";
    return [{ kind, key, message: `unknown key "${key}"`, hint }];
  });
}

/** `path` leads to the table that has the faults. One without a key concerns the whole table. */
export function reportFaults(reader: Reader, config: Config, path: Path, faults: Fault[]): void {
  for (const { kind, key, message, hint } of faults) {
    const part = !key || kind === "unknown-key" || kind === "unknown-restriction" ? "key" : "value";
    reader.report(kind, config.at(key ? [...path, key] : path, part), message, hint);
  }
}

/** Reports the faults of a file, and gives its sound fields. */
export function readFields<S extends TObject>(
  reader: Reader,
  config: Config,
  schema: S,
  restricts: Restricts,
): Static<S> {
  const faults = findFaults(schema, config.value, restricts);
  reportFaults(reader, config, [], faults);
  const dropped = new Set(["$schema", ...faults.map(({ key }) => key)]);
  return Object.fromEntries(Object.entries(config.value).filter(([key]) => !dropped.has(key)));
}

/** Other tools count some of these in seconds. */
export function checkDuration(reader: Reader, place: Place, key: string, milliseconds?: number): void {
  if (milliseconds === undefined || milliseconds >= 1000) return;
  const hint = `for ${milliseconds} seconds, write ${milliseconds * 1000}`;
  reader.report("suspect-value", place, `"${key}" is in milliseconds, so this is under a second`, hint);
}

const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  number: "a number",
  integer: "a whole number above 0",
  boolean: "true or false",
  array: "a list of strings",
  object: "an object whose values are strings",
};

/** A schema may say it in its own words, as `expected`. */
function expectation(schema: TSchema): string {
  if (schema.expected) return schema.expected;
  if (schema.minLength) return "a string that is not empty";
  if (!schema.anyOf) return schema.const ?? TYPE_NAMES[schema.type];
  const options = (schema.anyOf as TSchema[]).filter(({ type }) => type !== "null").map(expectation);
  return options.join(", ").replace(/, (?!.*, )/, " or ");
}
