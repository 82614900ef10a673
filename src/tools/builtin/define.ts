import { Kind, type Static, type TObject, Type } from "@sinclair/typebox";
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { type BuiltinName, builtinOf } from "../../wire/tools/builtin-tools.ts";
import type { Assessment, Tool, ToolContext } from "../tool.ts";

interface Definition<Schema extends TObject>
  extends Pick<Tool<Static<Schema>>, "description" | "parallel" | "delegates" | "run"> {
  name: BuiltinName;
  input: Schema;
  /** What sets this call apart from an ordinary one, whose risk is in the tool's record. */
  assess?(input: Static<Schema>, context: ToolContext): Partial<Assessment> | Promise<Partial<Assessment>>;
}

export const PATH_INPUT = Type.String({
  minLength: 1,
  maxLength: 4096,
  description: "Relative to the workspace, or absolute",
});

/** With its keys in a fixed order, because a provider caches a prompt by its bytes. */
function plainSchema(schema: TObject): JsonSchema {
  const ordered = (_: string, value: unknown): unknown =>
    isRecord(value) && Kind in value
      ? { type: value.type, properties: value.properties, required: value.required, ...value }
      : value;
  return JSON.parse(JSON.stringify(schema, ordered));
}

export function defineBuiltin<Schema extends TObject>(tool: Definition<Schema>): Tool<Static<Schema>> {
  const { risk } = builtinOf(tool.name);
  return {
    ...tool,
    origin: { server: "builtin", name: tool.name },
    input: plainSchema(tool.input),
    assess: async (input, context) => ({ risk, ...(await tool.assess?.(input, context)) }),
  };
}
