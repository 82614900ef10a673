// Rewrites a JSON Schema into the part of the language that providers can hold a model to.
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord, mapValues } from "../../wire/json.ts";

const KEPT = ["type", "required", "enum", "const", "$ref", "title", "description"];
const MAPS = ["properties", "$defs", "definitions"];

/** Notes and bounds, which not every provider takes. The caller checks the answer against the whole schema. */
const LEFT_OUT =
  /^(\$schema|\$id|\$comment|default|examples|format|pattern|multipleOf|uniqueItems|(min|max|exclusiveM)\w+|x-.*)$/;

class Inexpressible extends Error {}

function need(condition: unknown): asserts condition {
  if (!condition) throw new Inexpressible();
}

function rewrite(schema: unknown, needsAllRequired: boolean): JsonSchema {
  need(isRecord(schema) && ["type", "enum", "const", "$ref", "anyOf"].some((key) => key in schema));
  const inner = (value: unknown): JsonSchema => rewrite(value, needsAllRequired);
  const strict: JsonSchema = {};
  for (const [key, value] of Object.entries(schema)) {
    if (KEPT.includes(key)) strict[key] = value;
    else if (key === "items") strict[key] = inner(value);
    else if (key === "anyOf" && Array.isArray(value)) strict[key] = value.map(inner);
    else if (MAPS.includes(key) && isRecord(value)) {
      strict[key] = mapValues(value, inner);
    } else need(LEFT_OUT.test(key) || (key === "additionalProperties" && value === false));
  }
  const types = [schema.type].flat();
  if (types.includes("array")) need(strict.items);
  if (!types.includes("object")) return strict;

  // Every object has to be closed, which loses nothing if the schema names all that it asks for.
  const names = Object.keys(strict.properties ?? {});
  const required = [schema.required ?? []].flat() as string[];
  need(names.length > 0 && required.every((name) => names.includes(name)));
  need(!needsAllRequired || names.every((name) => required.includes(name)));
  return { ...strict, additionalProperties: false };
}

/** Undefined if a provider's structured output would rule out answers that the schema asks for. */
export function strictSchema(schema: JsonSchema, needsAllRequired = false): JsonSchema | undefined {
  if (schema.type !== "object" || schema.anyOf) return undefined;
  try {
    return rewrite(schema, needsAllRequired);
  } catch (error) {
    if (error instanceof Inexpressible) return undefined;
    throw error;
  }
}
