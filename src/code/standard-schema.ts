// A tool's `input` from Zod, Valibot, ArkType or any other library that follows https://standardschema.dev.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { describeError } from "../wire/failure.ts";
import { listProblems } from "../wire/problems.ts";

type Schema = { "~standard": StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> };

export interface Parsed {
  value?: unknown;
  /** Worded for the model that wrote the input. */
  problem?: string;
}

/** What gives a JSON Schema, for the libraries whose schemas may not. */
const REMEDIES: Record<string, string> = {
  zod: 'Use the "zod" entry point of Zod 4.2 or later.',
  valibot: "Wrap it in toStandardJsonSchema() from @valibot/to-json-schema.",
};

export const isStandardSchema = (value: unknown): value is Schema =>
  typeof Object(value)["~standard"]?.validate === "function";

/** What the model is to write: the schema's input, before any default or transform. */
export function jsonSchemaOf(input: unknown): unknown {
  if (!isStandardSchema(input)) {
    refuseNested(input, "input");
    return input;
  }
  const { vendor, jsonSchema } = input["~standard"];
  const complaint = `the ${vendor} schema in "input" cannot give the JSON Schema that a model needs`;
  if (!jsonSchema) {
    throw new Error(`${complaint}. ${REMEDIES[vendor] ?? "Use a version that has Standard JSON Schema."}`);
  }
  try {
    const { $schema, ...schema } = jsonSchema.input({ target: "draft-2020-12" });
    return schema;
  } catch (cause) {
    throw new Error(`${complaint}: ${describeError(cause)}`, { cause });
  }
}

/** Within a JSON Schema, a library's schema would reach the model as its internals, and check nothing. */
function refuseNested(value: unknown, path: string, seen = new Set<unknown>()): void {
  if (Object(value) !== value || seen.has(value)) return;
  seen.add(value);
  // Zod marks the JSON Schemas that it writes too, but those are plain data.
  const isData =
    Object.getPrototypeOf(value) === Object.prototype && !Object.keys(Object(value)).includes("~standard");
  if (isStandardSchema(value) && !isData) {
    throw new Error(
      `${path} is a ${value["~standard"].vendor} schema. Make all of "input" one, or none of it.`,
    );
  }
  for (const [key, item] of Object.entries(Object(value))) refuseNested(item, `${path}.${key}`, seen);
}

export async function parseWith(schema: Schema, input: unknown): Promise<Parsed> {
  const result = await schema["~standard"].validate(input);
  if (!result.issues) return { value: result.value };
  return { problem: listProblems(Array.from(result.issues, explain)) || "it does not fit the schema." };
}

function explain({ path = [], message }: StandardSchemaV1.Issue): string {
  const place = Array.from(path, (step) => String(typeof step === "object" ? step.key : step)).join(".");
  return `${place && `"${place}": `}${message.replace(/(?<![.!?])$/, ".")}`;
}
