import type { OutputUnit, Validator } from "@cfworker/json-schema";
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { listProblems } from "../../wire/problems.ts";
import { clip } from "../../wire/text.ts";
import { coerce } from "./coerce.ts";

const validators = new WeakMap<JsonSchema, Validator>();

/** These only say that the error after them lies further in. */
const WRAPPERS = ["properties", "additionalProperties", "items", "prefixItems", "allOf", "$ref"];

function explain({ instanceLocation, keyword, error }: OutputUnit): string {
  const path = decodeURI(instanceLocation).split("/").slice(1).join(".");
  const subject = path ? `"${path}"` : "it";
  if (keyword === "false") return `${subject} is not allowed.`;
  if (keyword === "type") {
    return error.replace(/^Instance type (".*?") is invalid/, (_, type) => `${subject} has the type ${type}`);
  }
  return error.startsWith("Instance ") ? subject + error.slice("Instance".length) : `${subject}: ${error}`;
}

/** All that is wrong with a tool's input, worded for the model that wrote it. */
export async function inputProblem(
  schema: JsonSchema,
  input: unknown,
  toolChecksText = false,
): Promise<string | undefined> {
  if (!isRecord(input)) {
    return `it must be a JSON object, not ${clip(JSON.stringify(input) ?? "nothing", 200)}`;
  }
  let validator = validators.get(schema);
  if (!validator) {
    const { Validator } = await import("@cfworker/json-schema");
    // The validator marks the schema that it is given.
    validator = new Validator(JSON.parse(JSON.stringify(schema)), "2020-12", false);
    validators.set(schema, validator);
  }
  const { valid, errors } = validator.validate(input);
  const isInDoubt = toolChecksText && errors.some(({ keyword }) => ["pattern", "format"].includes(keyword));
  return valid || isInDoubt ? undefined : explainAll(errors);
}

export function explainAll(errors: OutputUnit[]): string {
  return listProblems(errors.filter(({ keyword }) => !WRAPPERS.includes(keyword)).map(explain));
}

/** The input as its writer plainly meant it. Valid input is never changed. */
export async function meantInput(schema: JsonSchema, input: unknown): Promise<unknown> {
  return (await inputProblem(schema, input)) ? coerce(schema, input) : input;
}
