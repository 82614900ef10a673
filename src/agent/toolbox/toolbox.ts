// What one agent or subagent has to work with, and the part of its prompt that all users share.

import { userCommands } from "../../bundle/parts/commands.ts";
import { matchesTool, parseRule } from "../../bundle/rules.ts";
import { fillVariables } from "../../bundle/template.ts";
import type { ResolvedBundle, Skill, Subagent } from "../../bundle/types.ts";
import type { McpScope } from "../../mcp/types.ts";
import type { GatedServer } from "../../tools/mcp/tools.ts";
import type { Tool } from "../../tools/tool.ts";
import type { ToolSpec } from "../../wire/content.ts";
import { isFailure } from "../../wire/failure.ts";
import { clip, estimateTokens } from "../../wire/text.ts";
import { CALL_FOUND_TOOL } from "../../wire/tools/found-tools.ts";
import type { Policy } from "../pipeline/policy.ts";
import {
  hiddenToolSection,
  SEARCH_TOOL,
  searchTool,
  skillSection,
  skillsFit,
  specText,
  toolsFit,
} from "./catalogue.ts";
import { loginTool } from "./logins.ts";

export interface Toolbox {
  /** All that can be called, shown to the model or not. */
  tools: Map<string, Tool>;
  /** One of the user's own tools at a gated server. Rejects with the reason if they cannot be listed. */
  findGated(name: string, scope: McpScope, signal: AbortSignal): Promise<Tool | undefined>;
  /** What a deny rule keeps from the model altogether. */
  forbidden: Map<string, Tool>;
  /** What the model is sent, whatever it has found or called. */
  offered: ToolSpec[];
  /** The shared prompt, by part. */
  sections: { instructions: string; skills: string; servers: string };
  prompt: string;
  /** What the prompt and the offered tools take. */
  tokens: number;
  /** Required servers that are down. */
  problems: string[];
}

export interface ToolboxParts {
  bundle: ResolvedBundle;
  policy: Policy;
  subagent?: Subagent;
  /** The names or patterns that the turn is limited to. */
  only?: string[];
  builtIn: Tool[];
  /** The bundle's own tools and its servers'. */
  added: Tool[];
  gated: GatedServer[];
  instructions: { server: string; text: string }[];
  /** The names of the required servers whose tools are not known. */
  missing: string[];
  problems: string[];
}

const MAX_SERVER_INSTRUCTIONS = 16_000;

export const modelSkills = (bundle: ResolvedBundle): Skill[] =>
  userCommands(bundle).filter((each): each is Skill => each.modelInvocable === true);

export function assembleToolbox(parts: ToolboxParts): Toolbox {
  const { bundle, policy, subagent, problems } = parts;
  const forbidden = byName([...parts.builtIn, ...parts.added].filter(({ name }) => policy.forbids(name)));
  const isAllowed = (tool: Tool): boolean =>
    !policy.forbids(tool.name) && isListed(parts.only, tool) && (!subagent || isGranted(subagent, tool));
  // A subagent that lists one of a server's tools needs the way to it.
  const logins = parts.gated.flatMap((server) => {
    const tool = loginTool(server, isAllowed);
    const isNeeded = subagent?.tools?.some((pattern) => pattern.startsWith(server.prefix));
    return isAllowed(tool) || (isNeeded && !policy.forbids(tool.name)) ? tool : [];
  });
  const builtIn = parts.builtIn.filter(isAllowed);
  const added = parts.added.filter(isAllowed);
  const skills = builtIn.some(({ name }) => name === "skill") ? modelSkills(bundle) : [];

  // What cannot be searched for has to be listed, however much it is.
  const maySearch = !policy.forbids(SEARCH_TOOL);
  const hidden = maySearch && !toolsFit(added) ? added : [];
  const listsSkills = !maySearch || skillsFit(skills);
  const shown: Tool[] = [...builtIn, ...(hidden.length > 0 ? [] : added), ...logins];
  if (hidden.length > 0 || !listsSkills) shown.push(searchTool(skills, hidden));
  const offered = hidden.length + logins.length > 0 ? [...shown, CALL_FOUND_TOOL] : shown;

  const sections = {
    instructions: subagent
      ? fillVariables(subagent.instructions, { CLAUDE_PLUGIN_ROOT: bundle.root })
      : bundle.systemPrompt,
    skills: skillSection(skills, listsSkills),
    servers: paragraphs([serverSection(parts), hiddenToolSection(hidden)]),
  };
  const prompt = paragraphs(Object.values(sections));
  return {
    tools: byName([...shown, ...hidden]),
    async findGated(name, scope, signal) {
      const server = parts.gated.find(({ prefix }) => name.startsWith(prefix));
      const tools = await server?.tools(scope, signal).catch((error) => {
        const remedy = isFailure(error, "MCP_LOGIN") ? ` Call ${server.loginName} first.` : "";
        throw new Error(`MCP server "${server.name}": ${error.message}.${remedy}`);
      });
      // The pipeline denies one that is forbidden, and says by which rule.
      return tools?.find((tool) => tool.name === name && (isAllowed(tool) || policy.forbids(name)));
    },
    forbidden,
    offered,
    sections,
    prompt,
    tokens: estimateTokens(prompt + offered.map(specText).join("")),
    problems,
  };
}

const byName = (tools: Tool[]): Map<string, Tool> => new Map(tools.map((tool) => [tool.name, tool]));

const paragraphs = (texts: string[]): string => texts.filter(Boolean).join("\n\n");

/** A subagent's list can only narrow its parent's tools, and it cannot start subagents of its own. */
const isGranted = ({ tools, withheld = [] }: Subagent, tool: Tool): boolean =>
  !tool.delegates && isListed(tools, tool) && !isListed(withheld, tool);

/** Without a list, every tool is. */
function isListed(patterns: string[] | undefined, { name }: Tool): boolean {
  const matches = (pattern: string): boolean => {
    const rule = parseRule(pattern);
    return "tool" in rule && !rule.patterns && matchesTool(rule.tool, name);
  };
  return patterns?.some(matches) ?? true;
}

function serverSection({ instructions, missing }: ToolboxParts): string {
  const share = Math.ceil(MAX_SERVER_INSTRUCTIONS / instructions.length);
  const notes = instructions.map(
    ({ server, text }) => `# From the MCP server ${server}\n\n${clip(text, share)}`,
  );
  // Only names: an error's text may differ from one try to the next, and the prompt must not.
  const outage = `# Unavailable\n\nTell the user if the task needs these MCP servers: ${missing.join(", ")}`;
  return paragraphs(missing.length > 0 ? [...notes, outage] : notes);
}
