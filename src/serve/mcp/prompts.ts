// The bundle's commands and skills as MCP prompts.

import {
  type GetPromptResult,
  INVALID_PARAMS,
  type ListPromptsResult,
  ProtocolError,
} from "@modelcontextprotocol/server";
import { userCommands } from "../../bundle/parts/commands.ts";
import { fillTemplate, pathVariables, withoutRunning } from "../../bundle/template.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { commandText } from "../../tools/builtin/skill.ts";
import { clip } from "../../wire/text.ts";

const PAGE_SIZE = 1000;

export function listPrompts(bundle: ResolvedBundle, cursor = "0"): ListPromptsResult {
  if (!/^\d+$/.test(cursor)) {
    throw new ProtocolError(INVALID_PARAMS, "The cursor is not one that was given out.");
  }
  const end = Number(cursor) + PAGE_SIZE;
  const commands = userCommands(bundle);
  const page = commands.slice(Number(cursor), end);
  return {
    prompts: page.map(({ name, description, argumentHint = "What to use it on" }) => ({
      name,
      description,
      arguments: [{ name: "arguments", description: argumentHint, required: false }],
    })),
    nextCursor: end < commands.length ? String(end) : undefined,
  };
}

export async function getPrompt(bundle: ResolvedBundle, name: string, input = ""): Promise<GetPromptResult> {
  const command = userCommands(bundle).find((candidate) => candidate.name === name);
  if (!command) throw new ProtocolError(INVALID_PARAMS, `There is no prompt named "${clip(name, 100)}".`);
  const filling = { ...command, input, variables: pathVariables(bundle.root, command) };
  const text = withoutRunning(await fillTemplate(commandText(bundle, command), filling));
  return { description: command.description, messages: [{ role: "user", content: { type: "text", text } }] };
}
