// The YAML at the top of a skill or subagent, read as leniently as the tools that people wrote it for.

import { describeError } from "../../wire/failure.ts";
import { isRecord } from "../../wire/json.ts";
import type { Place } from "../diagnostics/codes.ts";
import type { Table } from "./config.ts";
import type { Entry, Reader } from "./reader.ts";

export interface Document {
  /** The whole file. */
  text: string;
  fields: Table;
  /** The offset at which the body starts. */
  bodyStart: number;
  /** Where a field's value starts, or its key; the first line if it is absent. */
  at(key: string, part?: "key" | "value"): Place;
}

/** A top-level key, with the lines that continue its value. */
interface Field {
  key: string;
  line: number;
  /** The key, the colon and the spaces after it. */
  prefix: string;
  source: string;
}

const OPENING = /^\s*---[ \t]*\n/;
const KEY = /^["']?([\w.-]+)["']?[ \t]*:(?:\s+|$)/;
/** The keys that `ab` acts on. Public skills repeat others, and their authors expect them to load. */
const DECISIVE =
  /^(name|description|model|effort|tools|disallowedTools|allowed-tools|disable-model-invocation|cron|timezone|verify|secret|events|conversation|deliver|approvers)$/;
const CLOSERS: Record<string, string> = { "[": "]", "{": "}", '"': '"', "'": "'" };

/** Where the YAML starts and ends, and where the body starts. `end` is -1 if the closing line is missing. */
export function findFrontmatter(text: string): { start: number; end: number; bodyStart: number } {
  const start = OPENING.exec(text)?.[0].length ?? 0;
  if (start === 0) return { start, end: 0, bodyStart: 0 };
  const closing = /(?<=\n)---[ \t]*(\n|$)/g;
  closing.lastIndex = start;
  const end = closing.exec(text)?.index ?? -1;
  return { start, end, bodyStart: closing.lastIndex };
}

/** Undefined if the file or its frontmatter cannot be read, which has then been reported. */
export function readDocument(reader: Reader, entry: Entry): Document | undefined {
  const { file } = entry;
  const text = reader.read(entry);
  if (text === undefined) return undefined;
  const { start, end, bodyStart } = findFrontmatter(text);
  if (end < 0) {
    const place = { file, line: 1, column: 1 };
    reader.report("syntax-error", place, "the frontmatter never ends", 'close it with a line of "---"');
    return undefined;
  }
  const yaml = text.slice(start, end);
  const written = splitFields(yaml, text.slice(0, start).split("\n").length);
  const placeOf = (field?: Field, part = "value"): Place => ({
    file,
    line: field?.line ?? 1,
    column: field && part === "value" ? field.prefix.length + 1 : 1,
  });

  const byKey = new Map<string, Field>();
  for (const field of written) {
    if (byKey.has(field.key)) {
      const kind = DECISIVE.test(field.key) ? "duplicate-key" : "loose-yaml";
      reader.report(kind, placeOf(field, "key"), `"${field.key}" is set twice`, "keep one");
    }
    if (field.key) byKey.set(field.key, field);
  }
  const description = byKey.get("description");
  if (description && /^[^"'|>#\n][^\n]* #\S/.test(description.source.slice(description.prefix.length))) {
    const message = 'YAML takes " #" as the start of a comment, so the description is cut short';
    reader.report("loose-yaml", placeOf(description), message, "put the text in double quotes");
  }

  const whole = parseYaml(yaml);
  const fields = typeof whole === "string" ? salvage(reader, written, placeOf) : whole;
  return fields && { text, fields, bodyStart, at: (key, part) => placeOf(byKey.get(key), part) };
}

/** The fields, or why there are none. */
function parseYaml(yaml: string): Table | string {
  try {
    const value = Bun.YAML.parse(yaml) ?? {};
    return isRecord(value) ? value : 'expected "key: value"';
  } catch (error) {
    return describeError(error).replace(/^YAML Parse error: /, "");
  }
}

function splitFields(yaml: string, firstLine: number): Field[] {
  const fields: Field[] = [];
  for (const [index, source] of yaml.split("\n").entries()) {
    const [prefix = "", key = ""] = KEY.exec(source) ?? [];
    const last = fields.at(-1);
    if (last && !key) last.source += `\n${source}`;
    else fields.push({ key, line: firstLine + index, prefix, source });
  }
  return fields;
}

/** Parses each field alone, and takes a value that only lacks its quotes as text. */
function salvage(reader: Reader, written: Field[], placeOf: (field: Field) => Place): Table | undefined {
  const fields: Table = Object.create(null);
  let isSound = true;
  for (const field of written) {
    const parsed = parseYaml(field.source);
    const value = field.source.slice(field.prefix.length);
    if (typeof parsed !== "string") Object.assign(fields, parsed);
    else if (field.key && isUnquotedText(value)) {
      fields[field.key] = value.trim().split(/\s+/).join(" ");
      const message = `"${field.key}" is not valid YAML without quotes, so it is read as plain text`;
      reader.report("loose-yaml", placeOf(field), message, "put the text in double quotes");
    } else {
      reader.report("syntax-error", placeOf(field), `invalid YAML: ${parsed}`);
      isSound = false;
    }
  }
  return isSound ? fields : undefined;
}

/** Not a block, not an unclosed bracket or quote, and not followed by a line that may be a mistyped key. */
function isUnquotedText(value: string): boolean {
  const closer = CLOSERS[value.charAt(0)];
  return /^[^\n|>]/.test(value) && !/\n[^\s]/.test(value) && (!closer || value.includes(closer, 1));
}

/** A field that should be text. YAML reads `name: 2048` as a number. */
export function textField(reader: Reader, document: Document, key: string): string | undefined {
  const value = document.fields[key] ?? "";
  if (typeof value !== "object") return String(value).trim() || undefined;
  reader.report("suspect-value", document.at(key), `"${key}" must be text`, "put it in double quotes");
  return undefined;
}
