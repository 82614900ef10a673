// Finds a bundle's cases, and reports all that is wrong with them in one pass.

import { win32 } from "node:path";
import type { Path } from "../bundle/read/config.ts";
import { readNested } from "../bundle/read/nested.ts";
import { Reader } from "../bundle/read/reader.ts";
import { checkToolName, type KnownNames, knownNames } from "../bundle/tool-names.ts";
import type { ResolvedBundle, Trigger } from "../bundle/types.ts";
import { Script } from "../models/script-file.ts";
import { optionsOf, promptOf } from "../triggers/prompt.ts";
import type { Diagnostic } from "../wire/diagnostic.ts";
import type { TurnOptions } from "../wire/events.ts";
import { describeError } from "../wire/failure.ts";
import { didYouMean } from "../wire/text.ts";
import { CaseFile, listOf, type TextChecks } from "./case-file.ts";

export interface Case extends Omit<CaseFile, "prompt"> {
  name: string;
  /** Relative to the bundle, as `scriptFile` is. */
  file: string;
  prompts: string[];
  /** What its trigger's runs are limited to. */
  options?: TurnOptions;
  scriptFile: string;
  script?: Script;
}

type Fault = [path: Path, message: string];

const FOLDER = "evals";
const SCRIPT_ENDING = ".script.json";

export const filesOfCase = (name: string): [file: string, scriptFile: string] => [
  `${FOLDER}/${name}.toml`,
  `${FOLDER}/${name}${SCRIPT_ENDING}`,
];

const isToolPattern = (name: string): boolean => /^[\w*-]+$/.test(name);

export function loadCases(bundle: ResolvedBundle): { cases: Case[]; diagnostics: Diagnostic[] } {
  const reader = new Reader(bundle.root);
  const known = knownNames(bundle.tools, bundle.mcpServers);
  const listing = reader.find(FOLDER, "folder") ? reader.list(FOLDER) : [];
  const cases: Case[] = [];
  for (const { name } of listing.filter((entry) => !/^\.|\.md$/.test(entry.name))) {
    const file = `${FOLDER}/${name}`;
    if (name.endsWith(".toml")) cases.push(...readCase(reader, file, known, bundle.triggers));
    else if (!name.endsWith(SCRIPT_ENDING) || !reader.has(`${file.slice(0, -SCRIPT_ENDING.length)}.toml`)) {
      const hint = `a case is ${FOLDER}/NAME.toml, and its script is ${FOLDER}/NAME${SCRIPT_ENDING}`;
      reader.report("unused-file", { file }, "this is neither a case nor the script of one", hint);
    }
  }
  return { cases, diagnostics: reader.diagnostics };
}

function readCase(reader: Reader, file: string, known: KnownNames, triggers: Trigger[]): Case[] {
  const stem = file.slice(0, -".toml".length);
  const scriptFile = stem + SCRIPT_ENDING;
  const config = readNested(reader, file, CaseFile);
  const script = readNested(reader, scriptFile, Script)?.value;
  if (!config) return [];
  for (const [path, message] of findFaults(config.value)) {
    reader.report("invalid-value", config.at(path), message);
  }
  const trigger = triggers.find(({ name }) => name === config.value.trigger);
  if (config.value.trigger && !trigger) {
    const hint = didYouMean(
      config.value.trigger,
      triggers.map(({ name }) => name),
    );
    reader.report(
      "invalid-value",
      config.at(["trigger"]),
      `there is no trigger "${config.value.trigger}"`,
      hint,
    );
  } else if (config.value.payload !== undefined && trigger?.kind !== "webhook") {
    reader.report(
      "invalid-value",
      config.at(["payload"]),
      '"payload" is for a case whose "trigger" is a webhook',
    );
  }
  // A misspelt tool is never called, so the case could never fail.
  for (const name of listOf(config.value.expect.notCalled).filter(isToolPattern)) {
    checkToolName(reader, config.at(["expect", "notCalled"]), name, known, "unknown-restriction");
  }
  // Through JSON, a TOML date becomes the text that a model would send.
  const { prompt, prompts, ...rest }: CaseFile = JSON.parse(JSON.stringify(config.value));
  const payload = typeof rest.payload === "object" ? JSON.stringify(rest.payload) : rest.payload;
  return [
    {
      ...rest,
      name: stem.slice(FOLDER.length + 1),
      file,
      prompts: trigger ? [promptOf(trigger, payload)] : (prompts ?? listOf(prompt)),
      options: trigger && optionsOf(trigger),
      scriptFile,
      script,
    },
  ];
}

/** What a schema cannot say. */
function* findFaults({ prompt, prompts, trigger, files = {}, approve, expect }: CaseFile): Generator<Fault> {
  if ([prompt, prompts, trigger].filter(Boolean).length !== 1) {
    yield [["prompts"], 'a case needs either "prompt" or "prompts", or else a "trigger"'];
  }
  if (
    !("output" in expect) &&
    Object.values(expect).every((value) => Array.isArray(value) && value.length === 0)
  ) {
    yield [["expect"], "this case expects nothing, so it could never fail"];
  }
  for (const [path, names] of [
    [["approve"], approve],
    [["expect", "notCalled"], expect.notCalled],
  ] as const) {
    const odd = listOf(names).find((name) => !isToolPattern(name));
    if (odd) yield [[...path], `"${odd}" is not a tool's name, or a pattern such as mcp__github__*`];
  }
  for (const name of Object.keys(files)) yield* pathFaults(name, ["files", name]);
  yield* patternFaults(expect, ["expect"]);
  for (const [index, { path, exists, ...checks }] of expect.files?.entries() ?? []) {
    const place = ["expect", "files", index];
    yield* pathFaults(path, [...place, "path"]);
    yield* patternFaults(checks, place);
    if (exists === false && Object.keys(checks).length > 0) {
      yield [[...place, "exists"], "a file that must not exist has no text to check"];
    }
  }
}

function* pathFaults(name: string, path: Path): Generator<Fault> {
  if (win32.isAbsolute(name) || name.split(/[\\/]/).some((part) => part === ".." || part === "")) {
    yield [path, `"${name}" must be the path of a file inside the workspace`];
  }
}

function* patternFaults({ matches = "" }: TextChecks, path: Path): Generator<Fault> {
  try {
    new RegExp(matches);
  } catch (error) {
    yield [[...path, "matches"], describeError(error)];
  }
}
