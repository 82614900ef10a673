import { builtinOf } from "../../wire/builtin-tools.ts";
import { EFFORTS, type Effort } from "../../wire/settings.ts";
import { didYouMean } from "../../wire/text.ts";
import { BUNDLE_FILES } from "../files.ts";
import { type Document, readDocument, textField } from "../read/frontmatter.ts";
import { firstLine } from "../read/markdown.ts";
import type { Reader } from "../read/reader.ts";
import { checkToolName, type KnownNames } from "../tool-names.ts";
import type { Subagent } from "../types.ts";

const { SUBAGENTS_DIR } = BUNDLE_FILES;
const KEYS = ["name", "description", "model", "effort", "tools"];

export function readSubagents(reader: Reader, known: KnownNames): Subagent[] {
  if (!reader.find(SUBAGENTS_DIR, "folder")) return [];
  return reader.list(SUBAGENTS_DIR).flatMap((listed) => {
    if (/^[_.]|^README\.md$/.test(listed.name)) return [];
    const file = `${SUBAGENTS_DIR}/${listed.name}`;
    if (!file.endsWith(".md")) {
      reader.report("unused-file", { file }, "this is not loaded", "a subagent is subagents/<name>.md");
      return [];
    }
    const entry = reader.follow(SUBAGENTS_DIR, listed);
    const document = entry && readDocument(reader, entry);
    if (!document) return [];
    const name = listed.name.slice(0, -".md".length).normalize();
    return [{ name, file, ...readFields(reader, document, known) }];
  });
}

function readFields(reader: Reader, document: Document, known: KnownNames): Omit<Subagent, "name" | "file"> {
  for (const key of Object.keys(document.fields).filter((key) => !KEYS.includes(key))) {
    // Without `tools`, or with another tool's way of narrowing them, the subagent would get them all.
    const hint = didYouMean(/tools/i.test(key) ? "tools" : key, KEYS);
    const kind = hint?.includes('"tools"') ? "unknown-restriction" : "unknown-key";
    reader.report(kind, document.at(key, "key"), `unknown key "${key}"`, hint);
  }
  const instructions = document.text.slice(document.bodyStart).trim();
  const description = textField(reader, document, "description");
  if (!description) {
    const message = 'this subagent has no "description", so its first line stands in';
    reader.report("missing-field", document.at("description"), message, "say when to hand it a task");
  }
  const model = textField(reader, document, "model");
  const effort = readEffort(reader, document);
  return {
    description: description ?? firstLine(instructions),
    instructions,
    // "inherit" is Claude Code's word for the parent's model.
    ...(model && model !== "inherit" && { model }),
    ...(effort && { effort }),
    ...("tools" in document.fields && { tools: readToolList(reader, document, known) }),
  };
}

/** Only a warning, because Claude Code, for which most subagents are written, has more levels. */
function readEffort(reader: Reader, { fields, at }: Document): Effort | undefined {
  const effort = EFFORTS.find((level) => level === fields.effort);
  if (effort || fields.effort === undefined) return effort;
  const message = `"effort" is ignored, because it is not one of ${EFFORTS.join(", ")}`;
  reader.report("suspect-value", at("effort"), message, didYouMean(String(fields.effort), EFFORTS));
  return undefined;
}

/** A YAML list, or names separated by commas or spaces. */
export function readToolList(reader: Reader, document: Document, known: KnownNames): string[] {
  const value = document.fields.tools ?? [];
  const place = document.at("tools");
  const names: unknown = typeof value === "string" ? (value.match(/[^\s,]+/g) ?? []) : value;
  if (!Array.isArray(names) || names.some((name) => typeof name !== "string")) {
    reader.report("invalid-value", place, '"tools" must be a list of names');
    return [];
  }
  return names.map((written: string) => {
    // Claude Code capitalises the built-in ones.
    const name =
      !known.tools.includes(written) && builtinOf(written.toLowerCase()) ? written.toLowerCase() : written;
    checkToolName(reader, place, name, known);
    return name;
  });
}
