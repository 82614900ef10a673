// For files whose tables hold tables, and in which any fault is an error: eval cases and scripts.

import type { Static, TObject } from "@sinclair/typebox";
import { isRecord } from "../../wire/json.ts";
import { isError } from "../diagnostics/codes.ts";
import { type Config, type Path, readConfig, type Table } from "./config.ts";
import { findFaults } from "./fields.ts";
import type { Reader } from "./reader.ts";

/** Undefined if the file is absent, or has faults that have been reported. */
export function readNested<S extends TObject>(
  reader: Reader,
  file: string,
  schema: S,
): { value: Static<S>; at: Config["at"] } | undefined {
  const known = reader.diagnostics.length;
  const config = readConfig(reader, file);
  if (!config) return undefined;

  const check = (table: Table, shape: TObject, path: Path): void => {
    for (const key of shape.required?.filter((name) => !(name in table)) ?? []) {
      reader.report("invalid-value", config.at(path), `"${key}" is missing`);
    }
    for (const { kind, key, message, hint } of findFaults(shape, table, () => true)) {
      const value = table[key];
      const field = shape.properties[key];
      if (field?.properties && isRecord(value)) check(value, field as TObject, [...path, key]);
      else if (
        field?.items?.properties &&
        Array.isArray(value) &&
        value.length > 0 &&
        value.every(isRecord)
      ) {
        for (const [index, item] of value.entries()) check(item, field.items, [...path, key, index]);
      } else reader.report(kind, config.at([...path, key], field ? "value" : "key"), message, hint);
    }
  };
  check(config.value, schema, []);
  return reader.diagnostics.slice(known).some(isError) ? undefined : config;
}
