// Structured output. Not every provider enforces a schema, and none all of it, so each answer is checked here.
import type { OutputUnit } from "@cfworker/json-schema";
import type { JsonSchema } from "../wire/content.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import { explainAll } from "./pipeline/input-check.ts";

/** A client of `/v1` writes its own schema, and a few lines of one can take years to check. */
const CHECK_MS = 1000;

/** One code block with at most a line that introduces it. Any other text could contradict the block. */
const FENCED = /^(?:[^\n`]{0,200}:\s*)?```(?:json)?[ \t]*\r?\n(.*)```$/is;

export type Reading = { content: string; output: unknown } | { problem: string };

export async function readOutput(answer: string, schema: JsonSchema): Promise<Reading> {
  const content = (FENCED.exec(answer.trim())?.[1] ?? answer).trim();
  let output: unknown;
  try {
    output = JSON.parse(content);
  } catch (error) {
    return { problem: `it is not JSON (${clip(describeError(error), 200)})` };
  }
  const errors = await validate(output, schema);
  return errors.length === 0 ? { content, output } : { problem: explainAll(errors) };
}

async function validate(output: unknown, schema: JsonSchema): Promise<OutputUnit[]> {
  const [{ Validator }, vm] = await Promise.all([import("@cfworker/json-schema"), import("node:vm")]);
  // The validator marks the schema that it is given.
  const check = (): OutputUnit[] =>
    new Validator(structuredClone(schema), "2020-12", false).validate(output).errors;
  try {
    return vm.runInNewContext("check()", { check }, { timeout: CHECK_MS });
  } catch (error) {
    const reason = clip(String(Object(error).message), 200);
    throw new Failure("OUTPUT_INVALID", `The answer could not be checked against the schema: ${reason}`);
  }
}
