import type { OutputUnit, Validator } from "@cfworker/json-schema";
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { clip } from "../../wire/text.ts";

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

/** What is wrong with a tool's input, worded for the model that wrote it. */
export async function inputProblem(schema: JsonSchema, input: unknown): Promise<string | undefined> {
  if (!isRecord(input)) {
    return `it must be a JSON object, not ${clip(JSON.stringify(input) ?? "nothing", 200)}`;
  }
  let validator = validators.get(schema);
  if (!validator) {
    const { Validator } = await import("@cfworker/json-schema");
    // The validator marks the schema that it is given.
    validator = new Validator(JSON.parse(JSON.stringify(schema)), "2020-12");
    validators.set(schema, validator);
  }
  const { valid, errors } = validator.validate(input);
  if (valid) return undefined;
  const lines = errors
    .filter(({ keyword }) => !WRAPPERS.includes(keyword))
    .slice(0, 6)
    .map(explain);
  return clip(lines.join(" "), 2000);
}
