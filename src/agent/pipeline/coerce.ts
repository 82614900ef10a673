// Models often send "2" for 2. Where a value can mean only one thing, it is given the type that the schema asks for.
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { follow } from "../../wire/tools/json-schema.ts";

/** A double holds any decimal of this many digits. */
const EXACT_DIGITS = 15;

/** Text that may be several items, a broken list or nothing, and so is not plainly one item. */
const NOT_ONE_ITEM = /^$|^null$|^\[|[\s,]/;

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function isExact(number: number, source: string): boolean {
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER) return false;
  return (
    String(number) === source || (!/e/i.test(source) && source.replace(/\D/g, "").length <= EXACT_DIGITS)
  );
}

/** What the text spells in JSON. Undefined if it is not JSON, or if a number in it would lose digits. */
function spelledBy(text: string): unknown {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  let isLossy = false;
  try {
    const value = JSON.parse(text, (_key, part, context?: { source: string }) => {
      isLossy ||= typeof part === "number" && !isExact(part, context?.source ?? "");
      return part;
    });
    return isLossy ? undefined : value;
  } catch {
    return undefined;
  }
}

/** Changes only values whose type no branch of the schema takes. What it cannot fix stays as it is. */
export function coerce(root: JsonSchema, input: unknown): unknown {
  const branchesOf = ({ $ref, anyOf, oneOf, allOf }: JsonSchema): unknown[] =>
    [follow(root, $ref), anyOf, oneOf, allOf].flat().filter((branch) => branch !== undefined);

  /** The schemas with all their branches. A set also visits what is added to it on the way. */
  function expand(schemas: unknown[]): JsonSchema[] {
    const all = new Set(schemas.filter(isRecord));
    for (const schema of all) for (const branch of branchesOf(schema).filter(isRecord)) all.add(branch);
    return [...all];
  }

  function takes(schemas: unknown[], value: unknown, seen = new Set<unknown>()): boolean {
    return schemas.some((schema) => {
      if (!isRecord(schema) || seen.has(schema)) return schema === true;
      seen.add(schema);
      const types =
        schema.type ?? ("const" in schema ? [schema.const] : (schema.enum as unknown[]))?.map(typeOf);
      if (types)
        return [types].flat().some((type) => (type === "integer" ? "number" : type) === typeOf(value));
      const branches = branchesOf(schema);
      return branches.length === 0 || takes(branches, value, seen);
    });
  }

  const itemSchemas = (shapes: JsonSchema[], index: number): unknown[] =>
    shapes.flatMap(({ prefixItems, items }) => (prefixItems as unknown[])?.[index] ?? items ?? []);

  function fixFields(shapes: JsonSchema[], fields: Record<string, unknown>): unknown {
    const entries = Object.entries(fields).flatMap(([key, value]) => {
      const named = shapes.flatMap(({ properties }) =>
        isRecord(properties) && Object.hasOwn(properties, key) ? properties[key] : [],
      );
      if (named.length === 0) {
        const others = shapes.flatMap((shape) =>
          shape.patternProperties ? true : shape.additionalProperties,
        );
        return [[key, fix(others, value)]];
      }
      const isOptional = !shapes.some(({ required }) => Array.isArray(required) && required.includes(key));
      return value === null && isOptional && !takes(named, null) ? [] : [[key, fix(named, value)]];
    });
    return Object.fromEntries(entries);
  }

  /** Undefined if the value has no plain meaning in a type that the schemas take. */
  function retype(schemas: unknown[], value: unknown): unknown {
    if (takes(schemas, value)) return value;
    const spelled = typeof value === "string" ? spelledBy(value) : undefined;
    if (spelled !== undefined && takes(schemas, spelled)) return spelled;
    if (value === null || !takes(schemas, [])) return undefined;
    const items = itemSchemas(expand(schemas), 0);
    const isOneItem = (item: unknown): boolean =>
      item !== undefined &&
      item !== null &&
      !(typeof item === "string" && NOT_ONE_ITEM.test(item)) &&
      (items.length === 0 || takes(items, item));
    const item = [value, spelled].find(isOneItem);
    return item === undefined ? undefined : [item];
  }

  function fix(schemas: unknown[], given: unknown): unknown {
    const value = retype(schemas, given);
    if (value === undefined) return given;
    if (typeof value !== "object" || value === null) return value;
    const shapes = expand(schemas);
    if (isRecord(value)) return fixFields(shapes, value);
    return (value as unknown[]).map((item, index) => fix(itemSchemas(shapes, index), item));
  }

  return fix([root], input);
}
