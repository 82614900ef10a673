// Approval rules: `mcp__github__*` names tools, and `bash(git status*)` names some of a tool's calls.
import { BUILTIN_NAMES, builtinOf } from "../wire/tools/builtin-tools.ts";

/** The literal pieces between wildcards. One piece alone is an exact match. */
type Pattern = string[];

export interface Rule {
  /** As it was written. */
  text: string;
  /** The tool's name, which may hold wildcards. */
  tool: string;
  /** Any one of these must match the subject. Absent when the rule covers every call. */
  patterns?: Pattern[];
}

const SHAPE = /^([\w*.@/-]+)(?:\((.*)\))?$/s;

/** The spellings that a pattern of each sort stands for. */
const SPELLINGS = {
  text: (pattern: string): string[] => [pattern],
  path: (pattern: string): string[] => [pattern.replace(/^\.\//, "")],
  /** `ls *` covers a bare `ls` too, and Claude Code's `ls:*` means the same. */
  command: (pattern: string): string[] =>
    /[ :]\*$/.test(pattern) ? [pattern.slice(0, -2), `${pattern.slice(0, -2)} *`, pattern] : [pattern],
};

/** A backslash makes the star or backslash after it literal. */
function compile(pattern: string): Pattern {
  const pieces: Pattern = [];
  let piece = "";
  for (const [token, escaped] of pattern.matchAll(/\\([\\*])|./gs)) {
    if (token === "*") pieces.push(piece);
    piece = token === "*" ? "" : piece + (escaped ?? token);
  }
  return [...pieces, piece];
}

/** Takes each piece at its first place, which is never wrong, so nothing is tried twice. */
function matches([first = "", ...rest]: Pattern, text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

export function parseRule(text: string): Rule | { problem: string } {
  const [, name, written] = SHAPE.exec(text.trim()) ?? [];
  if (!name) {
    return { problem: 'a rule is a tool such as "mcp__github__*" or a call such as "bash(git status*)"' };
  }
  // Claude Code capitalises these names, and a pasted deny rule must not silently match nothing.
  const tool = builtinOf(name.toLowerCase())?.pattern ? name.toLowerCase() : name;
  const pattern = written?.trim();
  if (pattern === undefined || pattern === "*") return { text, tool };
  if (pattern === "") return { problem: `the parentheses are empty; "${tool}" alone covers every call` };
  const sort = builtinOf(tool)?.pattern;
  if (sort) return { text, tool, patterns: SPELLINGS[sort](pattern).map(compile) };
  const takers = BUILTIN_NAMES.filter((builtin) => builtinOf(builtin).pattern);
  return { problem: `only ${takers.join(", ")} take a pattern in parentheses` };
}

/** Whether a name such as `mcp__github__*` covers a tool. */
export const matchesTool = (name: string, tool: string): boolean => matches(name.split("*"), tool);

/** Whether a rule covers one subject of a call. With `exact`, its wildcards match nothing. */
export function matchesSubject(rule: Rule, subject: string, exact = false): boolean {
  return (
    rule.patterns?.some((pattern) => !(exact && pattern.length > 1) && matches(pattern, subject)) ?? true
  );
}

const folded = (path: string): string => path.normalize().toLowerCase();

/** For a deny or ask rule. It ignores a path's case and Unicode form, as some file systems do. */
export function stopsSubject(rule: Rule, subject: string): boolean {
  if (builtinOf(rule.tool)?.pattern !== "path") return matchesSubject(rule, subject);
  const path = folded(subject);
  return rule.patterns?.some((pattern) => matches(pattern.map(folded), path)) ?? true;
}

/** The rule that covers this subject and no other. */
export const exactRule = (tool: string, subject: string): string =>
  `${tool}(${subject.replace(/\*|\\(?=[\\*])/g, "\\$&")})`;
