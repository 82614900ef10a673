// A recording holds only while the model would be shown what it was shown then, so a digest of each part is kept.

import { matchesTool } from "../bundle/rules.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { sha256 } from "../system/ids.ts";
import { BUILTIN_NAMES, builtinOf } from "../wire/builtin-tools.ts";
import { clip } from "../wire/text.ts";
import { listOf } from "./case-file.ts";
import type { Case } from "./cases.ts";
import type { Scrub } from "./scrub.ts";
import type { Transcript } from "./transcript.ts";

/** Digests, by the words for what each is of. */
export type Sights = Record<string, string>;

/** Their results hold times, ids or details of the machine, so only their outcomes are compared. */
const ALWAYS_VOLATILE = BUILTIN_NAMES.filter((name) => !builtinOf(name).result);

const CONTEXT = "the context from hooks";
const RESULT = /^the result of (\S+)/;

export function sightsOf(bundle: ResolvedBundle, test: Case, transcript: Transcript, scrub: Scrub): Sights {
  const digest = (value: unknown): string => sha256(JSON.stringify(scrub([value]))).slice(0, 12);
  const sights: Sights = {
    "the case's prompts": digest(test.prompts),
    "the case's rubric": digest(test.expect.rubric),
    "AGENTS.md": digest(bundle.systemPrompt),
    "USER.md": digest(bundle.memorySeed),
    [CONTEXT]: `:${digest(transcript.context)}`,
  };
  for (const [name, text] of Object.entries(test.files ?? {})) {
    sights[`the starting file ${name}`] = digest(text);
  }
  for (const { name, description } of bundle.skills) sights[`the skill ${name}`] = digest(description);
  for (const subagent of bundle.subagents) sights[`the subagent ${subagent.name}`] = digest(subagent);
  for (const { name, description, input } of transcript.tools.values()) {
    // The wording of these belongs to `ab`, and an upgrade must not spoil every recording.
    sights[`the tool ${name}`] =
      builtinOf(name)?.implied === undefined && builtinOf(name) ? "built in" : digest([description, input]);
  }
  const byCall = Map.groupBy(transcript.calls, ({ tool, args }) => {
    return `the result of ${tool} ${clip(JSON.stringify(scrub(args)), 80)}`;
  });
  for (const [label, calls] of byCall) {
    // Sorted, because subagents finish in any order.
    sights[label] = calls
      .map(({ outcome, result }) => `${outcome}:${digest(result)}`)
      .sort()
      .join(" ");
  }
  return sights;
}

/** A sentence for each difference. */
export function findChanges(then: Sights, now: Sights, { volatile }: Case): string[] {
  const patterns = [...ALWAYS_VOLATILE, ...listOf(volatile)];
  return Object.keys({ ...then, ...now }).flatMap((label) => {
    const before = then[label];
    const after = now[label];
    if (before === after) return [];
    if (before === undefined) return `${label} is new`;
    if (after === undefined) return `${label} is gone`;
    const source = label === CONTEXT ? "hooks" : RESULT.exec(label)?.[1];
    if (!source) return `${label} has changed`;
    const [was, is] = [before, after].map((digests) => digests.replace(/:\w+/g, ""));
    if (was !== is) return `${label} was ${was} and is now ${is}`;
    if (patterns.some((pattern) => matchesTool(pattern, source))) return [];
    return `${label} has changed (if it always does, add "${source}" to volatile)`;
  });
}
