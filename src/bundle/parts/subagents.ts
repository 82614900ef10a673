import { familyOf, parseModelName } from "../../wire/model-names.ts";
import { EFFORTS, type Effort } from "../../wire/settings.ts";
import { didYouMean } from "../../wire/text.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { BUNDLE_FILES, PLUGIN_AGENTS } from "../files.ts";
import type { Plugin } from "../plugin/plugin.ts";
import { listField, ownRules, reportLostTools } from "../plugin/tool-names.ts";
import { readDocuments } from "../read/documents.ts";
import { type Document, textField } from "../read/frontmatter.ts";
import { firstLine } from "../read/markdown.ts";
import type { Reader } from "../read/reader.ts";
import { checkToolName, type KnownNames } from "../tool-names.ts";
import type { ResolvedBundle, Subagent } from "../types.ts";

const KEYS = ["name", "description", "model", "effort", "tools", "disallowedTools"];

/** Claude Code's keys that change how it runs the subagent. */
const LEFT_OUT = [
  "hooks",
  "mcpServers",
  "permissionMode",
  "skills",
  "memory",
  "maxTurns",
  "isolation",
  "background",
];

export function readSubagents(reader: Reader, known: KnownNames, plugin?: Plugin): Subagent[] {
  const places = plugin ? (plugin.paths("agents") ?? [PLUGIN_AGENTS]) : [BUNDLE_FILES.SUBAGENTS_DIR];
  const reportOther = (file: string): void =>
    reader.report("unused-file", { file }, "this is not loaded", "a subagent is a file <name>.md");
  const subagents = new Map<string, Subagent>();
  for (const { name: path, file, document } of readDocuments(reader, places, reportOther)) {
    const written = textField(reader, document, "name")?.normalize() ?? path;
    const rival = subagents.get(written);
    const name = rival ? file : written;
    if (rival) {
      const message = `${rival.file} is named "${written}" too, so this subagent is "${name}"`;
      reader.report("suspect-value", document.at("name"), message, "give it a name of its own");
    }
    checkKeys(reader, document);
    subagents.set(name, { name, file, ...readFields(reader, document, known, plugin) });
  }
  return [...subagents.values()];
}

/** With the one that Claude Code always has, which prompts that were written for it call on. */
export function callableSubagents({ subagents, plugin, systemPrompt }: ResolvedBundle): Subagent[] {
  const name = "general-purpose";
  if ((!plugin && subagents.length === 0) || subagents.some((each) => each.name === name)) return subagents;
  const description = "Any job that no other subagent is meant for";
  const task = "Another agent has handed you a job. Do all of it, and answer with a short report.";
  return [...subagents, { name, file: "", description, instructions: `${systemPrompt}\n\n${task}`.trim() }];
}

function checkKeys(reader: Reader, { fields, at }: Document): void {
  for (const key of Object.keys(fields).filter((key) => !KEYS.includes(key) && key !== "color")) {
    if (LEFT_OUT.includes(key)) {
      reader.report("not-carried-over", at(key, "key"), `"${key}" has an effect only in Claude Code`);
      continue;
    }
    // Without `tools`, or with another tool's way of narrowing them, the subagent would get them all.
    const hint = didYouMean(/tools/i.test(key) ? "tools" : key, KEYS);
    const kind = hint?.includes('"tools"') && !("tools" in fields) ? "unknown-restriction" : "unknown-key";
    reader.report(kind, at(key, "key"), `unknown key "${key}"`, hint);
  }
}

function readFields(
  reader: Reader,
  document: Document,
  known: KnownNames,
  plugin?: Plugin,
): Omit<Subagent, "name" | "file"> {
  const instructions = document.text.slice(document.bodyStart).trim();
  const description = textField(reader, document, "description");
  if (!description) {
    const message = 'this subagent has no "description", so its first line stands in';
    reader.report("missing-field", document.at("description"), message, "say when to hand it a task");
  }
  const model = readModel(reader, document);
  const effort = readEffort(reader, document);
  const list = (key: string): string[] | undefined =>
    key in document.fields ? readToolList(reader, document, known, key, plugin) : undefined;
  const [tools, withheld] = [list("tools"), list("disallowedTools")];
  return {
    description: description ?? firstLine(instructions),
    instructions,
    ...(model && { model }),
    ...(effort && { effort }),
    ...(tools && { tools }),
    ...(withheld && { withheld }),
  };
}

function readModel(reader: Reader, document: Document): string | undefined {
  const model = textField(reader, document, "model");
  // "inherit" is Claude Code's word for the parent's model.
  if (!model || model === "inherit") return undefined;
  const parsed = parseModelName(model);
  if (familyOf(model) || "provider" in parsed) return model;
  reader.report(
    "suspect-value",
    document.at("model"),
    `${parsed.problem}, so the main one is used`,
    parsed.hint,
  );
  return undefined;
}

/** Only a warning, because Claude Code, for which most subagents are written, has more levels. */
function readEffort(reader: Reader, { fields, at }: Document): Effort | undefined {
  const effort = EFFORTS.find((level) => level === fields.effort);
  if (effort || fields.effort === undefined) return effort;
  const message = `"effort" is ignored, because it is not one of ${EFFORTS.join(", ")}`;
  reader.report("suspect-value", at("effort"), message, didYouMean(String(fields.effort), EFFORTS));
  return undefined;
}

/** A rule such as `Bash(git:*)` grants nothing, and withholds all of its tool: neither gives more than was meant. */
export function readToolList(
  reader: Reader,
  document: Document,
  known: KnownNames,
  key = "tools",
  plugin?: Plugin,
): string[] {
  const place = document.at(key);
  const entries = listField(reader, document, key, "invalid-value") ?? [];
  const lost: string[] = [];
  const names = entries.flatMap((entry) => {
    const written = key === "tools" ? entry : entry.replace(/\(.*/s, "");
    if (known.tools.includes(written)) return written;
    if (builtinOf(written.toLowerCase())) return written.toLowerCase();
    const own = ownRules(written, plugin?.name);
    if (own && !own.some((rule) => rule.includes("("))) return own;
    lost.push(written);
    return [];
  });
  for (const name of names) checkToolName(reader, place, name, known);
  if (key === "tools") reportLostTools(reader, place, lost);
  return [...new Set(names)];
}
