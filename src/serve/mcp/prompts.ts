// The bundle's skills as MCP prompts.
import {
  type GetPromptResult,
  INVALID_PARAMS,
  type ListPromptsResult,
  ProtocolError,
} from "@modelcontextprotocol/server";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { invokeSkill } from "../../tools/builtin/skill.ts";
import { clip } from "../../wire/text.ts";

const PAGE_SIZE = 1000;
const ARGUMENTS = [{ name: "arguments", description: "What to use the skill on", required: false }];

export function listPrompts({ skills }: ResolvedBundle, cursor = "0"): ListPromptsResult {
  if (!/^\d+$/.test(cursor)) {
    throw new ProtocolError(INVALID_PARAMS, "The cursor is not one that was given out.");
  }
  const end = Number(cursor) + PAGE_SIZE;
  const page = skills.slice(Number(cursor), end);
  return {
    prompts: page.map(({ name, description }) => ({ name, description, arguments: ARGUMENTS })),
    nextCursor: end < skills.length ? String(end) : undefined,
  };
}

export function getPrompt({ root, skills }: ResolvedBundle, name: string, input = ""): GetPromptResult {
  const skill = skills.find((candidate) => candidate.name === name);
  if (!skill) throw new ProtocolError(INVALID_PARAMS, `There is no prompt named "${clip(name, 100)}".`);
  const text = invokeSkill(root, skill, input);
  return { description: skill.description, messages: [{ role: "user", content: { type: "text", text } }] };
}
