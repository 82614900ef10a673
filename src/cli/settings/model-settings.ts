// From the operator's flags to the models and the settings that turns run with.
import { realpathSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { ModelChoice } from "../../agent/model/model-choice.ts";
import { briefly } from "../../bundle/diagnostics/frame.ts";
import { readSchemaFile } from "../../bundle/parts/output-schema.ts";
import { Reader } from "../../bundle/read/reader.ts";
import { parsePrice } from "../../models/facts/price.ts";
import type { JsonSchema } from "../../wire/content.ts";
import type { TurnSettings } from "../../wire/settings.ts";
import { usageError, type Values } from "../flags.ts";
import type { MODEL_FLAGS, TURN_FLAGS } from "./settings.ts";

type ModelValues = Values<typeof MODEL_FLAGS & typeof TURN_FLAGS>;

export function modelChoice(flags: ModelValues): ModelChoice {
  return {
    name: flags.model,
    baseUrl: flags["base-url"],
    contextWindow: flags["context-window"],
    prices: flags.price.filter(Boolean).map(parsePrice),
    fallbacks: flags["fallback-model"].filter((name) => name.trim()),
  };
}

export function turnSettings(flags: ModelValues): TurnSettings {
  const { effort, "output-schema": file, timeout: seconds } = flags;
  const limits = { steps: flags["max-turns"], tokens: flags["max-tokens"], cost: flags["max-cost"], seconds };
  return {
    effort,
    limits: Object.values(limits).some(Boolean) ? limits : undefined,
    outputSchema: file === undefined ? undefined : readSchema(file),
  };
}

function readSchema(path: string): JsonSchema {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw usageError(`--output-schema: "${path}" does not exist`);
  if (!found.isFile()) throw usageError(`--output-schema: "${path}" is not a regular file`);
  const real = realpathSync(path);
  const reader = new Reader(dirname(real));
  const schema = readSchemaFile(reader, basename(real));
  if (schema && reader.diagnostics.length === 0) return schema;
  const faults = reader.diagnostics.map((fault) => briefly({ ...fault, file: path }));
  throw usageError(["--output-schema: the schema cannot be used", ...faults].join("\n"));
}
