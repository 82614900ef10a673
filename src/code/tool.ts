// A tool's default export, seen from the process that has imported it.
import type { JsonSchema } from "../wire/content.ts";
import type { Progress } from "../wire/events.ts";
import type { ChildQuestion, Declaration } from "./messages.ts";
import { isStandardSchema, jsonSchemaOf, type Parsed, parseWith } from "./standard-schema.ts";
import { createState } from "./state.ts";

interface ToolExport extends Pick<Declaration, "description" | "risk"> {
  input: unknown;
  run(input: unknown, context: object): unknown;
}

/** What a tool's `ctx` is made from. */
export interface Surroundings {
  signal: AbortSignal;
  progress(update: string | Progress): void;
  workspace?: string;
  user: string;
  ask(question: ChildQuestion): Promise<unknown>;
}

export function toolOf(exported: unknown): ToolExport {
  if (typeof Object(exported).run === "function") return exported as ToolExport;
  throw new Error('its default export must have a "run" function');
}

export function declarationOf({ description, input, risk }: ToolExport): Declaration {
  return {
    description,
    input: jsonSchemaOf(input) as JsonSchema,
    risk,
    checksInput: isStandardSchema(input),
  };
}

/** A JSON Schema is for the caller to check. */
export async function parseInput(tool: ToolExport, input: unknown): Promise<Parsed> {
  return isStandardSchema(tool.input) ? parseWith(tool.input, input) : { value: input };
}

export async function runTool(
  tool: ToolExport,
  input: unknown,
  { ask, ...given }: Surroundings,
): Promise<unknown> {
  const { value, problem } = await parseInput(tool, input);
  if (problem) throw new Error(`Invalid input: ${problem}`);
  return tool.run(value, {
    ...given,
    secret: (name: unknown) => ask({ type: "secret", name: String(name) }),
    state: createState(false, (request) => ask({ type: "state", ...request })),
    sharedState: createState(true, (request) => ask({ type: "state", ...request })),
  });
}
