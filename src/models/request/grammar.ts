// A server that compiles tools' schemas into a grammar fails on a long repetition, and on most patterns. It then
// refuses the request, or lets the model write what it likes. A call's input is still checked against the whole schema.
import type { JsonSchema, ToolSpec } from "../../wire/content.ts";
import { isRecord, mapValues } from "../../wire/json.ts";

/** llama.cpp allows 2,000 rules for a repetition, and may need several for each repeat. */
const MAX_REPEATS = 100;

const REPEATS = /^(min|max)(Length|Items)$/;
/** Keywords that hold data, and those that hold schemas by name. */
const DATA = ["const", "enum", "default", "examples"];
const MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

function loosen(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(loosen);
  if (!isRecord(schema)) return schema;
  const entries = Object.entries(schema).flatMap(([key, value]) => {
    if (key === "pattern" || (REPEATS.test(key) && Number(value) > MAX_REPEATS)) return [];
    if (DATA.includes(key)) return [[key, value]];
    if (!MAPS.includes(key) || !isRecord(value)) return [[key, loosen(value)]];
    return [[key, mapValues(value, loosen)]];
  });
  const loose = Object.fromEntries(entries);
  // The model still has to know what to write.
  if (schema.pattern) loose.description = `${schema.description ?? ""} Must match ${schema.pattern}`.trim();
  return loose;
}

const loosened = new WeakMap<ToolSpec, ToolSpec>();

export function fitForGrammar(tool: ToolSpec): ToolSpec {
  const fitted = loosened.get(tool) ?? { ...tool, input: loosen(tool.input) as JsonSchema };
  loosened.set(tool, fitted);
  return fitted;
}
