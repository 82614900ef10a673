// The part of a tool's result that a recording compares: what is left once `ab`'s own words are taken out, since an upgrade may change those.
import { inputProblem, meantInput } from "../agent/pipeline/input-check.ts";
import { readSkill } from "../bundle/parts/skills.ts";
import type { ResolvedBundle, Skill } from "../bundle/types.ts";
import { plainLine } from "../tools/builtin/files/read.ts";
import { skillText } from "../tools/builtin/skill.ts";
import { withoutCapNote } from "../tools/output-cap.ts";
import type { ToolSpec } from "../wire/content.ts";
import { type BuiltinRecord, builtinOf } from "../wire/tools/builtin-tools.ts";
import type { RecordedCall } from "./transcript.ts";

/** A built-in tool puts a remark of its own on a line by itself, in square brackets. */
const REMARK = /^\[.*\]$/;

export const hasRemark = (text: string): boolean => text.split("\n").some((line) => REMARK.test(line));

const dataLines = (text: string): string[] => text.split("\n").filter((line) => !REMARK.test(line));

/** The skill whose instructions a call of the `skill` tool reads. Undefined if it reads another file. */
export function skillOf({ skills }: ResolvedBundle, args: unknown): Skill | undefined {
  const { name, file } = Object(args);
  return file ? undefined : skills.find((skill) => skill.name === name);
}

type Extract = (text: string, args: unknown, bundle: ResolvedBundle) => string;

/** Each leaves in what hooks have added at the end. */
const EXTRACTS: Record<NonNullable<BuiltinRecord["result"]>, Extract> = {
  lines: (text) => dataLines(text).map(plainLine).join("\n"),
  matches: (text) => dataLines(text).join("\n"),
  // ab's own sentence follows the last passage, or stands alone if there is none.
  passages: (text) => text.replace(/^No document matches\..*|\n\nThese paths start from .*/, ""),
  skill(text, args, bundle) {
    const skill = skillOf(bundle, args);
    if (!skill) return EXTRACTS.lines(text, args, bundle);
    return text.replace(skillText(bundle.root, skill), () => readSkill(bundle.root, skill));
  },
  confirmation: (text) => text.split("\n").slice(1).join("\n"),
  answer: (text) => text,
};

/** Whether only the tool can have written this error. `ab` words a bad call, a throw and whatever a hook causes. */
async function isToolsError(call: RecordedCall, bundle: ResolvedBundle, spec?: ToolSpec): Promise<boolean> {
  if (!spec || bundle.hooks.some(({ event }) => event.startsWith("tool/"))) return false;
  if (bundle.tools.some(({ file }) => call.result.includes(file))) return false;
  return !(await inputProblem(spec.input, await meantInput(spec.input, call.args)));
}

/** Undefined if all of the result is `ab`'s wording, or varies from run to run. `spec` is what the model was offered. */
export async function comparableText(
  call: RecordedCall,
  bundle: ResolvedBundle,
  spec?: ToolSpec,
): Promise<string | undefined> {
  const builtin = bundle.tools.some(({ name }) => name === call.tool) ? undefined : builtinOf(call.tool);
  const text = withoutCapNote(call.result);
  if (call.outcome === "ok") {
    return builtin ? builtin.result && EXTRACTS[builtin.result](text, call.args, bundle) : text;
  }
  return call.outcome === "error" && !builtin && (await isToolsError(call, bundle, spec)) ? text : undefined;
}
