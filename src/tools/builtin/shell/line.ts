// Finds everything that a line of bash would do, so that each part can be assessed.

import { basename } from "node:path";
import {
  type CommandArgument,
  forEachChild,
  parse,
  type Redirect,
  type SyntaxNode,
  type WordPart,
} from "unbash";
import { USES_SEATBELT } from "../../../sandbox/seatbelt/choice.ts";
import type { Needs } from "../../../sandbox/types.ts";
import { clip } from "../../../wire/text.ts";
import type { Assessment } from "../../tool.ts";
import { withGit } from "./git.ts";
import { isDestructive, launchesOf, withoutGitOptions } from "./programs.ts";
import { isReader } from "./readers.ts";

/** How many programs deep one may run another. */
const MAX_DEPTH = 8;

const HARMLESS_TARGETS = new Set(["/dev/null", "/dev/stdout", "/dev/stderr"]);

/** These evaluate `a[$(x)]` as an array element, however it is quoted. */
const EVALUATES_NAMES = new Set("[ test printf read let unset declare typeset local export wait".split(" "));

interface Findings {
  subjects: string[];
  aliases: string[];
  /** Why the subjects may be incomplete. */
  doubt?: string;
  danger?: string;
  /** Set unless every part is known only to read. */
  mayWrite?: boolean;
  needs: Needs;
  /** Files that it may run as scripts. */
  scripts: string[];
}

function isFixed(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isFixed);
  return part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted";
}

/** What the program will be given, if that is known before the line runs. */
function fixedValue(word: CommandArgument): string | undefined {
  return word.type === "Word" && (word.parts ?? []).every(isFixed) ? word.value : undefined;
}

const unquoted = (word: CommandArgument): string => (word.type === "Word" ? word.value : word.text);

function noteCommand(found: Findings, prefix: string[], words: CommandArgument[], depth: number): void {
  const subject = [...prefix, ...words.map((word) => word.text)].join(" ");
  if (subject) found.subjects.push(subject);
  const [name, ...args] = words;
  found.mayWrite ||= prefix.length > 0 || (!!name && !isReader(fixedValue(name), args.map(fixedValue)));
  if (!name) return;
  const program = basename(unquoted(name));
  const values = args.map(unquoted);
  const essential = program === "git" ? withoutGitOptions(values) : values;
  found.aliases.push([unquoted(name), ...values].join(" "), [program, ...values].join(" "));
  if (program === "git") found.aliases.push([program, ...essential].join(" "));
  if (program === "git") found.needs = withGit(found.needs, essential);
  if (unquoted(name).includes("/")) found.scripts.push(unquoted(name));
  if (/^(ba)?sh$/.test(program) && values[0]) found.scripts.push(values[0]);
  if (program === "setsid") found.needs.isLasting = true;
  if (isDestructive(program, essential)) found.danger ??= `\`${clip(subject, 80)}\` can destroy data`;

  const hidesCommand =
    EVALUATES_NAMES.has(program) && values.some((v) => v.includes("[") && /\$\(|`/.test(v));
  const isUnknown =
    fixedValue(name) === undefined || name.text.includes("{}") || hidesCommand || depth >= MAX_DEPTH;
  for (const launch of isUnknown ? (["unknown"] as const) : launchesOf(program, args.map(fixedValue))) {
    if (launch === "unknown") found.doubt ??= `what \`${clip(subject, 80)}\` runs is not known in advance`;
    else if ("script" in launch) noteScript(found, launch.script, depth + 1);
    else noteCommand(found, [], args.slice(launch.from, launch.to), depth + 1);
  }
}

/** A redirection reaches a file whatever the command is, so it is a subject of its own. */
function noteRedirect(found: Findings, { operator, target }: Redirect): void {
  const value = (target && fixedValue(target)) ?? "";
  // These open anew whatever the descriptor leads to, which `1<file` makes a file.
  found.mayWrite ||= value === "/dev/stdout" || value === "/dev/stderr";
  if (HARMLESS_TARGETS.has(value) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(value))) return;
  const plain = operator === "<" ? "<" : ">";
  found.mayWrite ||= plain === ">";
  found.subjects.push(`${plain} ${target?.text ?? ""}`);
  found.aliases.push(`${plain} ${target?.value ?? ""}`);
}

/** Whether a construct can set a variable such as PATH, or run what a variable holds, without any command. */
function actsByItself(node: SyntaxNode, text: () => string): boolean {
  switch (node.type) {
    case "ArithmeticExpansion":
      return /[a-z_]/i.test(text());
    case "ArithmeticCommand":
    case "ArithmeticFor":
    case "TestCommand":
    case "Coproc":
    case "FileDescriptorVariable":
      return true;
    case "For":
    case "Select":
      return /[A-Z]/.test(node.name.text);
    case "ParameterExpansion":
      return node.prefix === "!" || !!node.index || /^(:?=|:|@)$/.test(node.operation?.operator ?? "");
    default:
      return false;
  }
}

function noteScript(found: Findings, script: string, depth: number): void {
  function visit(node: SyntaxNode, outerSource: string): void {
    const source = (node.type === "Script" && node.source) || outerSource;
    const text = (): string => source.slice(node.pos, node.end).trim();
    const error = node.type === "Script" ? node.errors?.[0] : undefined;
    if (error) found.doubt ??= `the command could not be parsed (${error.message})`;
    if (node.type === "Statement" && node.background) found.needs.isLasting = true;
    if (node.type === "Redirect") noteRedirect(found, node);
    if (actsByItself(node, text)) {
      found.subjects.push(text());
      found.mayWrite = true;
    }
    if (node.type === "Command") {
      const prefix = node.prefix.flatMap((item) => (item.type === "Assignment" ? [item.text] : []));
      noteCommand(found, prefix, node.name ? [node.name, ...node.args] : [], depth);
    }
    forEachChild(node, (child) => visit(child, source));
  }
  visit(parse(script), script);
}

/** A line is read when it is assessed, and again when it runs. */
let latest: { command: string; found: Findings } | undefined;

export function readLine(command: string): Findings {
  if (latest?.command === command) return latest.found;
  const found: Findings = { subjects: [], aliases: [], needs: {}, scripts: [] };
  noteScript(found, command, 0);
  latest = { command, found };
  return found;
}

export function assessCommand(command: string, isSandboxed: boolean): Assessment {
  const { subjects, aliases, doubt, danger, mayWrite, needs } = readLine(command);
  // Only a rule that spells out the whole line can allow what could not be analysed.
  if (doubt) {
    return {
      risk: "high",
      reason: doubt,
      opaque: true,
      subjects: [command.trim()],
      aliases: [...subjects, ...aliases],
    };
  }
  const reason =
    danger ?? (isSandboxed ? undefined : `it runs without a ${USES_SEATBELT ? "tested " : ""}sandbox`);
  // With no subject, only a rule for all of bash could be offered.
  return {
    risk: reason ? "high" : "medium",
    reason,
    subjects: subjects.length > 0 ? subjects : [":"],
    aliases,
    readOnly: !mayWrite && !needs.isLasting,
  };
}
