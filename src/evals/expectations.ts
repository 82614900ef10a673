// Compares what happened with what a case expects. Each check yields a sentence for each way in which it fails.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { matchesTool } from "../bundle/rules.ts";
import { isRecord } from "../wire/json.ts";
import { clip } from "../wire/text.ts";
import {
  type Expectations,
  type ExpectedCall,
  type ExpectedFile,
  listOf,
  type TextChecks,
} from "./case-file.ts";
import type { RecordedCall } from "./transcript.ts";

export interface Observed {
  /** The answer to the last prompt. */
  answer: string;
  /** The answer as a value, if there is an output schema. */
  output?: unknown;
  /** What ended the conversation early. */
  error?: string;
  calls: RecordedCall[];
  /** A real path. */
  workspace: string;
}

export const quote = (value: unknown): string => clip(JSON.stringify(value), 300);

const has = (text: string, part: string): boolean => text.toLowerCase().includes(part.toLowerCase());

export function* findFailures(
  expect: Expectations,
  { answer, output, error, calls, workspace }: Observed,
): Generator<string> {
  if (error && !(expect.error && has(error, expect.error))) {
    // All else would fail only because of this.
    yield error;
    return;
  }
  if (expect.error && !error) {
    yield `the turn should have failed with ${quote(expect.error)}, but it answered ${quote(answer)}`;
  }
  yield* textFailures("the answer", answer, expect);
  if (expect.output !== undefined) yield* outputFailures(expect.output, output);
  for (const expected of expect.calls ?? []) yield* callFailures(expected, calls);
  for (const { tool, args } of calls) {
    if (listOf(expect.notCalled).some((name) => matchesTool(name, tool))) {
      yield `${tool} should not have been called, but was with ${quote(args)}`;
    }
  }
  for (const expected of expect.files ?? []) yield* fileFailures(expected, workspace);
}

function* textFailures(subject: string, text: string, checks: TextChecks): Generator<string> {
  const { contains, excludes, matches, equals } = checks;
  const unmet = [
    ...listOf(contains).flatMap((part) => (has(text, part) ? [] : `contain ${quote(part)}`)),
    ...listOf(excludes).flatMap((part) => (has(text, part) ? `not contain ${quote(part)}` : [])),
  ];
  if (matches && !new RegExp(matches).test(text)) unmet.push(`match /${matches}/`);
  if (equals !== undefined && text !== equals) unmet.push(`be ${quote(equals)}`);
  if (unmet.length > 0) yield `${subject} should ${unmet.join(" and ")}, but it is ${quote(text)}`;
}

function* outputFailures(expected: unknown, output: unknown): Generator<string> {
  if (output === undefined) yield "the case expects an output, but there is none: that takes an outputSchema";
  else if (!includes(output, expected)) {
    yield `the output should include ${quote(expected)}, but it is ${quote(output)}`;
  }
}

/** An object may have more keys, and a list more entries in any order. Only an empty list matches an empty one. */
function includes(value: unknown, expected: unknown): boolean {
  if (isRecord(expected)) {
    return isRecord(value) && Object.entries(expected).every(([key, part]) => includes(value[key], part));
  }
  if (!Array.isArray(expected) || !Array.isArray(value)) return value === expected;
  if (expected.length === 0) return value.length === 0;
  return expected.every((part) => value.some((entry) => includes(entry, part)));
}

const stringsIn = (value: unknown): string[] =>
  typeof value === "object" && value ? Object.values(value).flatMap(stringsIn) : [String(value)];

function differences(
  { args = {}, argsContain, outcome = "ok", result }: ExpectedCall,
  call: RecordedCall,
): string[] {
  const found = [
    ...textFailures("its arguments", stringsIn(call.args).join("\n"), { contains: argsContain }),
    ...textFailures("its result", call.result, { contains: result }),
  ];
  if (!Bun.deepMatch(args, Object(call.args))) found.push(`its arguments should include ${quote(args)}`);
  if (call.outcome !== outcome) {
    return [`its outcome should be ${outcome}, but it is ${call.outcome}: ${quote(call.result)}`];
  }
  return found;
}

function* callFailures(expected: ExpectedCall, calls: RecordedCall[]): Generator<string> {
  const [closest] = calls
    .filter(({ tool }) => matchesTool(expected.tool, tool))
    .map((call) => ({ call, found: differences(expected, call) }))
    .sort((a, b) => a.found.length - b.found.length);
  if (!closest) {
    const called = [...new Set(calls.map(({ tool }) => tool))].join(", ");
    yield `${expected.tool} should have been called; ${called ? `the calls were to ${called}` : "no tool was"}`;
  } else if (closest.found.length > 0) {
    yield `${closest.call.tool} was called with ${quote(closest.call.args)}, and ${closest.found.join("; ")}`;
  }
}

function* fileFailures(
  { path, exists = true, ...checks }: ExpectedFile,
  workspace: string,
): Generator<string> {
  const file = join(workspace, path);
  if (existsSync(file) !== exists) yield `${path} should ${exists ? "" : "not "}exist`;
  else if (Object.keys(checks).length === 0) return;
  // A link that the model made must not bring another file into the report.
  else if (!statSync(file).isFile() || !isWithin(workspace, realpathSync(file))) {
    yield `${path} should be a file in the workspace`;
  } else yield* textFailures(path, readFileSync(file, "utf8"), checks);
}
