// Reads TOML and JSON, and remembers where each key and value stands.

import { printParseErrorCode, visit } from "jsonc-parser";
import { parse, type TomlError } from "smol-toml";
import { isRecord } from "../../wire/json.ts";
import { type Kind, locator, type Place } from "../diagnostics/codes.ts";
import { LIMITS } from "../limits.ts";
import type { Reader } from "./reader.ts";

export type Path = (string | number)[];
export type Table = Record<string, unknown>;

export interface Config {
  value: Table;
  text: string;
  /** Where the value at `path` starts, or its key. Falls back on the nearest thing around it. */
  at(path: Path, part?: "key" | "value"): Place;
}

/** A tree of places in the shape of the file's value. */
interface Spot {
  key?: Place;
  value: Place;
  children?: Map<string | number, Spot>;
}

/** What makes a line fail to parse although it looks right, with the remedy. */
const SYNTAX_HINTS: [RegExp, string][] = [
  [/^\s*```/, "remove the Markdown fence around the text"],
  [/[“”‘’]/, 'use straight quotes ("), not curly ones'],
  [/[\u00a0\u3000]/, "this line has a non-breaking or full-width space; use a plain one"],
  [/^[^"]*=\s*[^\s"'[{]|'[^"]*$/, 'text needs "double quotes" around it'],
  [/[A-Z]:\\[^\\]/, "write each backslash twice, or use forward slashes"],
];

/** Ends a parse at its first syntax error; those after it are usually echoes. */
const STOPPED = Symbol("stopped");

/** Undefined if the file is absent, or is broken and has been reported. */
export function readConfig(reader: Reader, file: string): Config | undefined {
  const text = reader.text(file);
  if (text === undefined) return undefined;
  return (file.endsWith(".toml") ? parseToml : parseJson)(reader, file, text);
}

function syntaxHint(text: string, line = 1): string | undefined {
  if (!text.trim()) return "the file is empty; write {} or delete it";
  const source = text.split("\n")[line - 1]?.slice(0, 500) ?? "";
  return SYNTAX_HINTS.find(([pattern]) => pattern.test(source))?.[1];
}

function addSpot(parent: Spot, step: string | number, spot: Spot): Spot {
  parent.children ??= new Map();
  parent.children.set(step, spot);
  return spot;
}

function placeIn(spot: Spot, [step, ...rest]: Path, part: "key" | "value" = "value"): Place {
  if (step === undefined) return spot[part] ?? spot.value;
  const child = spot.children?.get(step);
  return child ? placeIn(child, rest, part) : spot.value;
}

function parseToml(reader: Reader, file: string, text: string): Config | undefined {
  let root: Spot | undefined;
  const at: Config["at"] = (path, part) => {
    root ??= locateToml(file, text);
    return placeIn(root, path, part);
  };
  try {
    return { value: parse(text, { maxDepth: LIMITS.depth }), text, at };
  } catch (error) {
    const { line, column, message } = error as TomlError;
    const reason = message.replace(/^Invalid TOML document: |\n.*/gs, "");
    reader.report("syntax-error", { file, line, column }, `invalid TOML: ${reason}`, syntaxHint(text, line));
    return undefined;
  }
}

/** A multi-line string, which is passed over; a [table] or [[list]] header; or a key up to its value. */
const TOML_ITEM = /("""|''')[\s\S]*?\1|^([ \t]*)(?:(\[\[?)([^[\]\n,]+)\]|([^\s=#[{][^=\n#]*)=[ \t]*)/gm;

/** The parser keeps no positions. The text is valid by now, so a scan for headers and keys finds them. */
function locateToml(file: string, text: string): Spot {
  const root: Spot = { value: { file } };
  const locate = locator(file, text);
  let table = root;
  for (const { 0: whole, 2: indent, 3: brackets, 4: header, 5: key, index } of text.matchAll(TOML_ITEM)) {
    if (indent === undefined) continue;
    const start = locate(index + indent.length);
    const names = (header ?? key ?? "").match(/"[^"]*"|'[^']*'|[^.\s]+/g) ?? [];
    let spot = header ? root : table;
    for (const name of names.map((quoted) => quoted.replace(/^["']|["']$/g, ""))) {
      // A path through a list of tables means its latest table.
      const parent = spot.children?.get(spot.children.size - 1) ?? spot;
      spot = parent.children?.get(name) ?? addSpot(parent, name, { key: start, value: start });
    }
    if (brackets === "[[") table = addSpot(spot, spot.children?.size ?? 0, { value: start });
    else if (header) table = spot;
    else spot.value = locate(index + whole.length);
  }
  return root;
}

/** Takes comments and trailing commas. A repeated key is an error, since either value may be the one meant. */
function parseJson(reader: Reader, file: string, text: string): Config | undefined {
  type Level = { container: Table | unknown[]; spot: Spot; outer?: Level; depth: number };
  const document: unknown[] = [];
  const root: Spot = { value: { file } };
  let level: Level = { container: document, spot: root, depth: 0 };
  let key = { name: "", place: root.value };

  const placeAt = (line: number, column: number): Place => ({ file, line: line + 1, column: column + 1 });
  const stop = (kind: Kind, place: Place, message: string): never => {
    reader.report(kind, place, message, syntaxHint(text, place.line));
    throw STOPPED;
  };
  const add = (value: unknown, place: Place): Spot => {
    const { container, spot } = level;
    if (Array.isArray(container)) return addSpot(spot, container.push(value) - 1, { value: place });
    container[key.name] = value;
    return addSpot(spot, key.name, { key: key.place, value: place });
  };
  const begin = (container: Level["container"], place: Place): void => {
    level = { container, spot: add(container, place), outer: level, depth: level.depth + 1 };
    if (level.depth <= LIMITS.depth) return;
    stop("over-limit", place, `values nest deeper than the limit of ${LIMITS.depth} levels`);
  };
  const end = (): void => {
    level = level.outer ?? level;
  };

  try {
    visit(
      text,
      {
        // Without a prototype, "__proto__" is a key like any other.
        onObjectBegin: (_offset, _length, line, column) => begin(Object.create(null), placeAt(line, column)),
        onArrayBegin: (_offset, _length, line, column) => begin([], placeAt(line, column)),
        onObjectEnd: end,
        onArrayEnd: end,
        onLiteralValue: (value, _offset, _length, line, column) => add(value, placeAt(line, column)),
        onObjectProperty(name, _offset, _length, line, column) {
          key = { name, place: placeAt(line, column) };
          if (name in level.container) {
            reader.report("duplicate-key", key.place, `"${name}" is set twice`, "keep one");
          }
        },
        onError(error, _offset, _length, line, column) {
          const reason = printParseErrorCode(error).replace(/\B[A-Z](?=[a-z])/g, " $&");
          stop("syntax-error", placeAt(line, column), `invalid JSON: ${reason.toLowerCase()}`);
        },
      },
      { allowTrailingComma: true },
    );
  } catch (error) {
    if (error === STOPPED) return undefined;
    throw error;
  }

  const at: Config["at"] = (path, part) => placeIn(root, [0, ...path], part);
  const [value] = document;
  if (isRecord(value)) return { value, text, at };
  reader.report("invalid-value", at([]), "this file must hold an object in { }");
  return undefined;
}
