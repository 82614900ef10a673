// Keeps a bundle with hundreds of skills or tools from filling the context: past a budget, the model searches.

import { Type } from "@sinclair/typebox";
import type { Skill } from "../../bundle/types.ts";
import { defineBuiltin } from "../../tools/builtin/define.ts";
import type { Tool } from "../../tools/tool.ts";
import { type ToolSpec, textResult } from "../../wire/content.ts";
import { clip } from "../../wire/text.ts";
import { CALL_FOUND_TOOL, specLine } from "../../wire/tools/found-tools.ts";

/** Characters. */
const SKILL_BUDGET = 24_000;
const TOOL_BUDGET = 60_000;
/** Of one search, whose whole result must stay under the cap on a tool's output. */
const FOUND_BUDGET = 24_000;
/** With the built-in tools, this stays under the 128 that OpenAI accepts. */
const MAX_TOOLS = 80;
const MAX_MATCHES = 8;

export const SEARCH_TOOL = "search_catalogue";

const line = ({ name, description }: { name: string; description: string }): string =>
  `- ${name}: ${clip(description.replace(/\s+/g, " "), 1024)}`;

export const specText = ({ name, description, input }: ToolSpec): string =>
  name + description + JSON.stringify(input);

function fits<T>(items: T[], render: (item: T) => string, budget: number): boolean {
  let room = budget;
  return items.every((item) => {
    room -= render(item).length;
    return room >= 0;
  });
}

export const skillsFit = (skills: Skill[]): boolean => fits(skills, line, SKILL_BUDGET);

export const toolsFit = (tools: Tool[]): boolean =>
  tools.length <= MAX_TOOLS && fits(tools, specText, TOOL_BUDGET);

export function skillSection(skills: Skill[], isListed: boolean): string {
  if (skills.length === 0) return "";
  const heading = "# Skills\n\nWhen a task fits a skill, read it with the `skill` tool first, and follow it.";
  if (isListed) return `${heading}\n\n${skills.map(line).join("\n")}`;
  const names = clip(skills.map(({ name }) => name).join(", "), SKILL_BUDGET / 4);
  return `${heading} There are ${skills.length}: find the right one with \`${SEARCH_TOOL}\`.\n\n${names}`;
}

export function hiddenToolSection(tools: Tool[]): string {
  if (tools.length === 0) return "";
  const sources = [...Map.groupBy(tools, (tool) => tool.origin.server)];
  const lines = sources.map(
    ([server, own]) => `- ${server}: ${clip(own.map((t) => t.origin.name).join(", "), 200)}`,
  );
  const list = clip(lines.join("\n"), SKILL_BUDGET / 2);
  return `# More tools\n\n${tools.length} more tools can be found with \`${SEARCH_TOOL}\`, and then called with \`${CALL_FOUND_TOOL.name}\`.\n\n${list}`;
}

/** The entries that share the most, and the rarest, words with the query. */
export function rank<T extends { name: string; description: string }>(entries: T[], query: string): T[] {
  const segments = new Intl.Segmenter("en", { granularity: "word" }).segment(
    query.toLowerCase().replaceAll("_", " "),
  );
  const words = new Set([...segments].flatMap(({ segment, isWordLike }) => (isWordLike ? [segment] : [])));
  const scored = entries.map((entry) => ({
    entry,
    name: entry.name.toLowerCase(),
    text: `${entry.name} ${entry.description}`.toLowerCase(),
    score: entry.name === query.trim() ? Number.MAX_SAFE_INTEGER : 0,
  }));
  for (const word of words) {
    const hits = scored.filter(({ text }) => text.includes(word));
    const rarity = Math.log(1 + entries.length / hits.length);
    for (const hit of hits) hit.score += hit.name.includes(word) ? 2 * rarity : rarity;
  }
  const best = scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  return best.slice(0, MAX_MATCHES).map(({ entry }) => entry);
}

/** The best match comes whole, however large it is. */
export function foundLines(tools: Tool[], how = "Search for its name"): string[] {
  return tools.map((tool, at) =>
    at === 0 || fits(tools.slice(0, at + 1), specLine, FOUND_BUDGET)
      ? specLine(tool)
      : `${line(tool)} (${how} to get its schema.)`,
  );
}

export function searchTool(skills: Skill[], tools: Tool[]): Tool {
  return defineBuiltin({
    name: SEARCH_TOOL,
    description: "Find skills and tools by keywords. A tool comes with its input schema.",
    input: Type.Object({ query: Type.String({ maxLength: 500 }) }),
    parallel: true,
    async run({ query }) {
      const found = Object.entries({
        Skills: rank(skills, query).map(line),
        [`Tools, to call with ${CALL_FOUND_TOOL.name}`]: foundLines(rank(tools, query)),
      });
      const sections = found.flatMap(([title, lines]) => (lines.length > 0 ? [`${title}:`, ...lines] : []));
      return textResult(sections.join("\n") || "Nothing matches. Try other words.");
    },
  });
}
