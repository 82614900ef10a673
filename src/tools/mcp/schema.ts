// A provider refuses a whole request for one schema that it dislikes. So schemas are cut down to what all
// providers accept, always by loosening them: the server still checks the arguments against its own.

import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { follow, isPattern, TYPES } from "../../wire/tools/json-schema.ts";
import { legalNames } from "./names.ts";

const MAX_DEPTH = 64;
const MAX_PROPERTY_NAME = 64;

const UNIONS = ["anyOf", "oneOf", "allOf"];
const SUBSCHEMA = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const SUBSCHEMA_LIST = [...UNIONS, "prefixItems"];
const SUBSCHEMA_MAP = ["properties", "patternProperties", "$defs", "definitions"];
const NOT_AT_ROOT = [...UNIONS, "$ref", "not", "enum", "const"];

export interface AdaptedSchema {
  input: JsonSchema;
  /** Gives renamed arguments their names back. */
  restore(args: Record<string, unknown>): Record<string, unknown>;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A keyword that fails its check is left out. These are the ones that older drafts and other languages bring. */
const CHECKS: Record<string, (value: unknown, root: JsonSchema) => boolean> = {
  type: (value) => [value].flat().every((type) => TYPES.includes(type)),
  required: (value) => Array.isArray(value) && value.every((name) => typeof name === "string"),
  enum: (value) => listOf(value).length > 0,
  description: (value) => typeof value === "string",
  exclusiveMinimum: (value) => typeof value === "number",
  exclusiveMaximum: (value) => typeof value === "number",
  pattern: isPattern,
  // Nothing is ever fetched for a schema.
  $ref: (value, root) => /^#[\w.-]+$/.test(String(value)) || follow(root, value) !== undefined,
};

function fix(schema: unknown, root: JsonSchema, depth = 0): unknown {
  if (depth > MAX_DEPTH) throw new Error(`its schema is nested more than ${MAX_DEPTH} levels deep`);
  if (typeof schema === "boolean") return schema;
  if (!isRecord(schema)) throw new Error(`its schema has ${JSON.stringify(schema)} where a schema belongs`);
  const inner = (child: unknown): unknown => fix(child, root, depth + 1);
  const entries = Object.entries(schema).flatMap(([key, value]): [string, unknown][] => {
    if (Object.hasOwn(CHECKS, key)) return CHECKS[key]?.(value, root) ? [[key, value]] : [];
    // A tuple in the style of draft 7.
    if (key === "items" && Array.isArray(value)) {
      return [[key, value.length ? { anyOf: value.map(inner) } : {}]];
    }
    if (SUBSCHEMA.includes(key)) return [[key, inner(value ?? {})]];
    if (SUBSCHEMA_LIST.includes(key)) return listOf(value).length ? [[key, listOf(value).map(inner)]] : [];
    if (!SUBSCHEMA_MAP.includes(key)) return [[key, value]];
    const children = Object.entries(value ?? {}).map(([name, child]) => [name, inner(child)]);
    return [[key, Object.fromEntries(children)]];
  });
  const fixed = Object.fromEntries(entries);
  if ([fixed.type].flat().includes("array")) fixed.items ??= {};
  return fixed;
}

interface Fields {
  /** Every schema that some branch gives a property. */
  properties: [string, unknown][];
  required: unknown[];
}

/** The properties of all of a schema's branches, and those that every branch requires. */
function fieldsOf(schema: unknown, root: JsonSchema, known: Map<unknown, Fields>): Fields {
  const none: Fields = { properties: [], required: [] };
  if (!isRecord(schema) || known.has(schema)) return known.get(schema) ?? none;
  known.set(schema, none);
  const of = (branches: unknown): Fields[] => listOf(branches).map((branch) => fieldsOf(branch, root, known));
  const always = of([follow(root, schema.$ref), ...listOf(schema.allOf)]);
  const either = [of(schema.anyOf), of(schema.oneOf)];
  const common = either.flatMap(([first, ...rest]) =>
    (first?.required ?? []).filter((name) => rest.every((branch) => branch.required.includes(name))),
  );
  const inherited = [...always, ...either.flat()].flatMap((branch) => branch.properties);
  const fields = {
    properties: [...new Set([...Object.entries(schema.properties ?? {}), ...inherited])],
    required: [
      ...new Set([...listOf(schema.required), ...always.flatMap((branch) => branch.required), ...common]),
    ],
  };
  known.set(schema, fields);
  return fields;
}

function anyOf(schemas: unknown[]): unknown {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
}

/** Throws, with the reason, for a schema that cannot be saved. */
export function adaptSchema(original: JsonSchema): AdaptedSchema {
  const root = fix(original, original) as JsonSchema;
  const fields = fieldsOf(root, root, new Map());
  const byName = Map.groupBy(fields.properties, ([name]) => name);
  const names = legalNames([...byName.keys()], MAX_PROPERTY_NAME, (name) => name.replace(/[^\w.-]/g, "_"));
  const properties = [...byName].map(([name, found]) => [
    names.get(name),
    anyOf(found.map(([, schema]) => schema)),
  ]);
  const required = fields.required.map((name) => names.get(name as string) ?? name);

  const rest = Object.entries(root).filter(([key]) => !NOT_AT_ROOT.includes(key));
  const flat = { ...Object.fromEntries(rest), type: "object", properties: Object.fromEntries(properties) };
  const input = required.length > 0 ? { ...flat, required } : flat;
  const originals = new Map([...names].map(([name, legal]) => [legal, name]));
  return {
    // Once more, for references into what has just been moved.
    input: fix(input, input) as JsonSchema,
    restore: (args) =>
      Object.fromEntries(Object.entries(args).map(([key, value]) => [originals.get(key) ?? key, value])),
  };
}
