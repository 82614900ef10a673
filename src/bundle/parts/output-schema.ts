// The JSON Schema that the agent's answer must fit: a table in the manifest, or a file that it names.
import { posix, win32 } from "node:path";
import type { JsonSchema } from "../../wire/content.ts";
import { schemaFaults } from "../../wire/tools/json-schema.ts";
import { type Config, type Path, readConfig } from "../read/config.ts";
import type { Reader } from "../read/reader.ts";

const KEY = "outputSchema";

export function readOutputSchema(
  reader: Reader,
  manifest: Config,
  value: string | JsonSchema,
): JsonSchema | undefined {
  if (typeof value !== "string") return checked(reader, manifest, [KEY], value);
  const file = posix.normalize(value);
  const isInside = !win32.isAbsolute(file) && !file.startsWith("../");
  if (isInside && reader.has(file)) return readSchemaFile(reader, file);
  const hint = 'name a file of the bundle, such as "answer.schema.json"';
  reader.report("invalid-value", manifest.at([KEY]), `the bundle has no file "${value}"`, hint);
  return undefined;
}

/** Undefined if the file cannot be read, which has then been reported. */
export function readSchemaFile(reader: Reader, file: string): JsonSchema | undefined {
  const config = readConfig(reader, file);
  return config && checked(reader, config, [], config.value);
}

function checked(reader: Reader, config: Config, base: Path, table: JsonSchema): JsonSchema {
  // Through JSON, it is the same before and after it is stored with a prompt.
  const schema: JsonSchema = JSON.parse(JSON.stringify(table));
  for (const { path, message } of schemaFaults(schema)) {
    reader.report("invalid-value", config.at([...base, ...path], "key"), message);
  }
  return schema;
}
