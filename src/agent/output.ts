// Structured output. Not every provider enforces a schema, and none all of it, so each answer is checked here.
import type { OutputUnit } from "@cfworker/json-schema";
import type { JsonSchema } from "../wire/content.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";

/** A client of `/v1` writes its own schema, and a few lines of one can take years to check. */
const CHECK_MS = 1000;
const MAX_PROBLEMS = 10;

/** One code block with at most a line that introduces it. Any other words may take back what it says. */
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
  if (errors.length === 0) return { content, output };
  // An error that leads on to the next one only says that the fault lies further in.
  const causes = errors.filter(
    ({ keywordLocation }, index) => !errors[index + 1]?.keywordLocation.startsWith(`${keywordLocation}/`),
  );
  return { problem: clip(causes.slice(0, MAX_PROBLEMS).map(explain).join(" "), 2000) };
}

function explain({ instanceLocation, keyword, error }: OutputUnit): string {
  const place = decodeURI(instanceLocation).slice(1) || "the top";
  return `At ${place}: ${keyword === "false" ? "this is not allowed." : error}`;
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
