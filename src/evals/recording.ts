// A recording holds only while the model would be shown what it was shown then, so a digest of each part is kept.
// What `ab` itself says and offers is left out, or an upgrade would spoil every recording.

import { matchesTool } from "../bundle/rules.ts";
import { builtinNames } from "../bundle/tool-names.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Script } from "../models/script-file.ts";
import { sha256 } from "../system/ids.ts";
import type { JsonSchema } from "../wire/content.ts";
import { clip } from "../wire/text.ts";
import { listOf } from "./case-file.ts";
import type { Case } from "./cases.ts";
import type { Scrub } from "./scrub.ts";
import { comparableText } from "./substance.ts";
import type { RecordedCall, Transcript } from "./transcript.ts";
import { TOOLS_OF_VERSION_1, wordedAsInVersion1 } from "./version-1.ts";

export const RECORDING_VERSION = 2;

/** By a label such as "AGENTS.md". A call's value lists `outcome:digest` for each time that it was made. */
export type Digests = Record<string, string>;

export type ModelInput = Pick<Transcript, "context" | "tools" | "calls">;

/** One run of a case. */
export interface CaseRun {
  bundle: ResolvedBundle;
  test: Pick<Case, "prompts" | "expect" | "files" | "volatile">;
  transcript: ModelInput;
  scrub: Scrub;
  outputSchema?: JsonSchema;
}

/** These stand in place of a built-in tool's digest. */
const OFFERED = "built in";
const LEFT_OUT = "left out";

const CONTEXT = "the context from hooks";
const RESULT = /^the result of (\S+)/;

export const resultLabel = ({ tool, args }: Pick<RecordedCall, "tool" | "args">): string =>
  `the result of ${tool} ${clip(JSON.stringify(args), 80)}`;

export async function digestsOf(
  run: CaseRun,
  version: Script["version"] = RECORDING_VERSION,
): Promise<Digests> {
  const { bundle, test, transcript, scrub } = run;
  const digest = (value: unknown): string => sha256(JSON.stringify(scrub([value]))).slice(0, 12);
  const digests: Digests = {
    "the case's prompts": digest(test.prompts),
    "the case's rubric": digest(test.expect.rubric),
    "AGENTS.md": digest(bundle.systemPrompt),
    "USER.md": digest(bundle.memorySeed),
    [CONTEXT]: `:${digest(transcript.context)}`,
  };
  if (run.outputSchema) digests["the output schema"] = digest(run.outputSchema);
  for (const [name, text] of Object.entries(test.files ?? {})) {
    digests[`the starting file ${name}`] = digest(text);
  }
  for (const { name, description } of bundle.skills) digests[`the skill ${name}`] = digest(description);
  for (const subagent of bundle.subagents) digests[`the subagent ${subagent.name}`] = digest(subagent);
  for (const { name, description, input } of transcript.tools.values()) {
    digests[`the tool ${name}`] = digest([description, input]);
  }
  for (const name of builtinNames(bundle.tools))
    digests[`the tool ${name}`] = transcript.tools.has(name) ? OFFERED : LEFT_OUT;

  async function entryOf(call: RecordedCall): Promise<string> {
    let text = await comparableText(call, bundle, transcript.tools.get(call.tool));
    if (version === 1 && text !== undefined) text = wordedAsInVersion1(call, text, bundle);
    return text === undefined ? call.outcome : `${call.outcome}:${digest(text)}`;
  }
  const byCall = Map.groupBy(transcript.calls, ({ tool, args }) => resultLabel({ tool, args: scrub(args) }));
  for (const [label, calls] of byCall) {
    // Sorted, because subagents finish in any order.
    digests[label] = (await Promise.all(calls.map(entryOf))).sort().join(" ");
  }
  return digests;
}

/** A sentence for each difference between a recording and this run of it. */
export async function findChanges({ version, recorded }: Script, run: CaseRun): Promise<string[]> {
  if (!recorded) return [];
  const then = { ...recorded.saw };
  for (const name of version === 1 ? TOOLS_OF_VERSION_1 : []) {
    then[`the tool ${name}`] = then[`the tool ${name}`] ? OFFERED : LEFT_OUT;
  }
  const now = await digestsOf(run, version);
  const volatile = listOf(run.test.volatile);
  return Object.keys({ ...then, ...now }).flatMap(
    (label) => changeOf(label, then[label], now[label], volatile) ?? [],
  );
}

function changeOf(
  label: string,
  before: string | undefined,
  after: string | undefined,
  volatile: string[],
): string | undefined {
  // A built-in tool that only one side knows of has come or gone with an upgrade.
  const isUpgrade = !(before && after) && [OFFERED, LEFT_OUT].includes(before ?? after ?? "");
  if (before === after || isUpgrade) return undefined;
  if (before === undefined || before === LEFT_OUT) return `${label} is new`;
  if (after === undefined || after === LEFT_OUT) return `${label} is gone`;
  const source = label === CONTEXT ? "hooks" : RESULT.exec(label)?.[1];
  if (!source) return `${label} has changed`;
  const [was, is] = [before, after].map((entries) => entries.replace(/:\w+/g, ""));
  if (was !== is) return `${label} was ${was} and is now ${is}`;
  if (isAmong(after, before) || volatile.some((pattern) => matchesTool(pattern, source))) return undefined;
  return `${label} has changed (if it always does, add "${source}" to volatile)`;
}

/** Whether each digest of today's has one of its own in the recording. An entry without a digest needs none. */
function isAmong(now: string, then: string): boolean {
  const unmatched = then.split(" ");
  for (const entry of now.split(" ").filter((entry) => entry.includes(":"))) {
    if (!unmatched.includes(entry)) return false;
    unmatched.splice(unmatched.indexOf(entry), 1);
  }
  return true;
}
