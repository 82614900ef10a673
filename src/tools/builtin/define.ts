import type { JsonSchema } from "../../wire/content.ts";
import type { Tool } from "../tool.ts";

type Definition<Input> = Omit<Tool<Input>, "origin" | "input"> & {
  required: Partial<Record<keyof Input, JsonSchema>>;
  optional?: Partial<Record<keyof Input, JsonSchema>>;
};

export function defineBuiltin<Input>({ required, optional, ...tool }: Definition<Input>): Tool<Input> {
  return {
    ...tool,
    origin: { server: "builtin", name: tool.name },
    input: {
      type: "object",
      properties: { ...required, ...optional },
      required: Object.keys(required),
      additionalProperties: false,
    },
  };
}
