// The body of a command or a skill, with Claude Code's placeholders.
import { dirname, join } from "node:path";
import { newId } from "../system/ids.ts";
import { Failure } from "../wire/failure.ts";
import { findFrontmatter } from "./read/frontmatter.ts";
import { readText } from "./read/reader.ts";
import type { Argument } from "./shell-text.ts";
import type { Command } from "./types.ts";

/** Text, or a line of bash whose output takes its place. */
export type Piece = { text: string } | { command: string };

/** What `${CLAUDE_PLUGIN_DATA}` is to a command in a sandbox, where the operator's folder is out of sight. */
export const SANDBOX_DATA = "/tmp/plugin-data";

const INLINE_COMMAND = /```!\s*\n?([\s\S]*?)\n?```|(?<=^|\s)!`([^`]+)`/g;
const PLACEHOLDER = /\$\{(\w+)\}|(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?!\w|\.\d)|([A-Za-z_]\w*))/g;

export function readBody(root: string, { name, file }: Pick<Command, "name" | "file">): string {
  const path = join(root, file);
  try {
    const text = readText(path);
    return text.slice(findFrontmatter(text).bodyStart).trim();
  } catch (cause) {
    throw new Failure("SKILL_UNREADABLE", `"${name}" can no longer be read from ${path}`, { cause });
  }
}

export function pathVariables(root: string, { file }: Pick<Command, "file">): Record<string, string> {
  return { CLAUDE_PLUGIN_ROOT: root, BUNDLE_ROOT: root, CLAUDE_SKILL_DIR: dirname(join(root, file)) };
}

export function fillVariables(text: string, variables: Record<string, string>): string {
  return text.replace(/\$\{([A-Z_]+)\}/g, (whole, name) => variables[name] ?? whole);
}

export const hasInlineCommands = (text: string): boolean => text.search(INLINE_COMMAND) >= 0;

export const RUN_THEM =
  "[Each !`command` or ```! block above stands for its output. Run them with bash first.]";

/** For a model whose host fills in nothing. */
export function notesOnPlaceholders(body: string, { argumentNames = [] }: Command): string {
  const names = argumentNames.map((name, index) => ` $${name} is $${index}.`).join("");
  const takesInput = names || /\$ARGUMENTS|(?<!\\)\$\d(?!\w|\.\d)/.test(body);
  const notes = [
    takesInput &&
      `[$ARGUMENTS above is what the user wrote after this skill's name. $0 is its first word, $1 the second, and so on.${names}]`,
    body.includes("${CLAUDE_PROJECT_DIR}") && "[${CLAUDE_PROJECT_DIR} above is the working folder.]",
    hasInlineCommands(body) && RUN_THEM,
  ];
  return notes.map((note) => (note ? `\n\n${note}` : "")).join("");
}

/** Quotes keep words together, as in a shell. */
function wordsOf(input: string): string[] {
  const words = input.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export interface Filling {
  /** What the user typed after the name. */
  input: string;
  argumentNames?: string[];
  variables: Record<string, string>;
}

/** The commands are found first, and each placeholder is filled once, so that the input can add neither. */
export async function fillTemplate(
  body: string,
  { input, argumentNames = [], variables }: Filling,
): Promise<Piece[]> {
  const words = wordsOf(input);
  let usesInput = false;

  function argument(index?: string, name = ""): string | undefined {
    if (index !== undefined) return words[Number(index)];
    if (name === "ARGUMENTS") return input;
    return argumentNames.includes(name) ? (words[argumentNames.indexOf(name)] ?? "") : undefined;
  }

  const fill = (text: string, marked?: Map<string, Argument>): string =>
    text.replace(PLACEHOLDER, (whole, variable, backslash, index, position, name) => {
      if (variable) return fillVariables(whole, variables);
      const value = argument(index ?? position, name);
      if (backslash) return value === undefined && name ? whole : whole.slice(1);
      if (value === undefined) return whole;
      usesInput = true;
      if (!marked || !value) return value;
      const mark = newId("argument");
      marked.set(mark, { text: value, words: name === "ARGUMENTS" ? words : [value] });
      return mark;
    });

  async function fillCommand(written: string): Promise<string> {
    const marked = new Map<string, Argument>();
    const line = fill(written, marked).trim();
    return marked.size > 0 ? (await import("./shell-text.ts")).withArguments(line, marked) : line;
  }

  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: whole, 1: block, 2: inline, index } of body.matchAll(INLINE_COMMAND)) {
    pieces.push(
      { text: fill(body.slice(end, index)) },
      { command: await fillCommand(block ?? inline ?? "") },
    );
    end = index + whole.length;
  }
  pieces.push({ text: fill(body.slice(end)) });
  return usesInput || !input ? pieces : [...pieces, { text: `\n\nARGUMENTS: ${input}` }];
}

/** For a reader that is outside any turn, where nothing can be approved. */
export const withoutRunning = (pieces: Piece[]): string =>
  pieces.map((piece) => ("text" in piece ? piece.text : `(the output of \`${piece.command}\`)`)).join("");
