// Finds the mistakes in a JSON Schema that a person wrote. A validator passes over most, and so checks too little.
import type { JsonSchema } from "../content.ts";
import { isRecord } from "../json.ts";
import { clip, didYouMean } from "../text.ts";

type Path = (string | number)[];

export interface SchemaFault {
  path: Path;
  message: string;
}

const MAX_DEPTH = 64;
export const TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

const isSchema = (value: unknown): boolean => isRecord(value) || typeof value === "boolean";
const isText = (value: unknown): value is string => typeof value === "string";
const isFilled = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0;

export function isPattern(value: unknown): boolean {
  try {
    return isText(value) && Boolean(new RegExp(value, "u"));
  } catch {
    return false;
  }
}

/** What a local `#/…` reference points to. */
export function follow(root: JsonSchema, reference: unknown): unknown {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  let target: unknown = root;
  for (const step of decodeURIComponent(reference).split("/").slice(1)) {
    target = (target as JsonSchema | undefined)?.[step.replaceAll("~1", "/").replaceAll("~0", "~")];
  }
  return target;
}

/** Whether `pointer` is an anchor's name, or leads to a schema within `root`. */
function resolves(pointer: unknown, root: JsonSchema): boolean {
  try {
    return (isText(pointer) && /^#[^/]*$/.test(pointer)) || isSchema(follow(root, pointer));
  } catch {
    return false;
  }
}

interface Rule {
  keywords: string;
  expected: string;
  test(value: unknown, root: JsonSchema): boolean;
  /** Whether the value is a schema or a list of them, or has one under each name. */
  holds?: "schemas" | "named";
}

const RULES: Rule[] = [
  {
    keywords: "type",
    expected: `one or more of ${TYPES.join(", ")}`,
    test: (value) => (isFilled(value) ? value : [value]).every((type) => TYPES.includes(type)),
  },
  {
    keywords: "properties patternProperties dependentSchemas $defs definitions",
    expected: "an object with a schema for each name",
    test: (value) => isRecord(value) && Object.values(value).every(isSchema),
    holds: "named",
  },
  {
    keywords: "additionalProperties unevaluatedProperties propertyNames contains not if then else",
    expected: "a schema",
    test: isSchema,
    holds: "schemas",
  },
  {
    keywords: "items",
    expected: "a schema",
    test: (value) => [value].flat().every(isSchema),
    holds: "schemas",
  },
  {
    keywords: "anyOf oneOf allOf prefixItems",
    expected: "a list of schemas",
    test: (value) => isFilled(value) && value.every(isSchema),
    holds: "schemas",
  },
  {
    keywords: "required",
    expected: "a list of names",
    test: (value) => Array.isArray(value) && value.every(isText),
  },
  { keywords: "enum", expected: "a list that is not empty", test: isFilled },
  {
    keywords: "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    expected: "a number",
    test: Number.isFinite,
  },
  {
    keywords: "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains",
    expected: "a whole number",
    test: Number.isInteger,
  },
  { keywords: "pattern", expected: "a regular expression", test: isPattern },
  { keywords: "$ref", expected: 'a place in this schema, such as "#/$defs/name"', test: resolves },
];

const BY_KEYWORD = new Map(
  RULES.flatMap((rule) => rule.keywords.split(" ").map((keyword) => [keyword, rule] as const)),
);

/** Other words are notes, which any schema may have. These only look like a misspelt keyword. */
const NOTES = /^(\$.*|x-.*|id|const|additionalItems|unevaluatedItems|uniqueItems|dependencies|deprecated)$/;

function* faultsIn(schema: unknown, root: JsonSchema, path: Path): Generator<SchemaFault> {
  if (!isRecord(schema)) return;
  if (path.length > MAX_DEPTH) return yield { path, message: `it nests deeper than ${MAX_DEPTH} levels` };
  for (const [keyword, value] of Object.entries(schema)) {
    const here = [...path, keyword];
    const rule = BY_KEYWORD.get(keyword);
    if (!rule) {
      const hint = !NOTES.test(keyword) && didYouMean(clip(keyword, 40), [...BY_KEYWORD.keys()]);
      if (hint) yield { path: here, message: `"${clip(keyword, 40)}" is not a keyword; ${hint}` };
    } else if (!rule.test(value, root)) {
      yield { path: here, message: `"${keyword}" must be ${rule.expected}` };
    } else if (rule.holds === "named" || (rule.holds && Array.isArray(value))) {
      for (const [key, inner] of Object.entries(value as object)) {
        yield* faultsIn(inner, root, [...here, Array.isArray(value) ? Number(key) : key]);
      }
    } else if (rule.holds) yield* faultsIn(value, root, here);
  }
}

export const schemaFaults = (schema: JsonSchema): Generator<SchemaFault> => faultsIn(schema, schema, []);
