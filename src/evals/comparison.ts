// Compares a run with the script of its case, step by step.
import type { Script } from "../models/script-file.ts";
import type { EvalStep } from "../wire/dev/evals.ts";
import { clip } from "../wire/text.ts";
import { resultLabel } from "./recording.ts";
import type { Trial } from "./trial.ts";

const MAX_TEXT_LENGTH = 4000;

type Called = { tool: string; args?: unknown };

const titleOf = ({ tool, args = {} }: Called): string => `${tool} ${clip(JSON.stringify(args), 300)}`;

/** Calls are paired by what they ask and not by their place, since subagents run side by side. */
export function compareWithScript({ turns }: Script, { calls, answer, changes = [] }: Trial): EvalStep[] {
  const unmatched: Called[] = turns.flatMap(({ replies }) => replies.flatMap((reply) => reply.calls ?? []));
  const made = calls.map((call): EvalStep => {
    const step = { title: titleOf(call), text: clip(call.result, MAX_TEXT_LENGTH) };
    const at = unmatched.findIndex(
      ({ tool, args = {} }) => tool === call.tool && Bun.deepEquals(args, call.args),
    );
    if (at < 0) return { ...step, state: "new" };
    unmatched.splice(at, 1);
    const change = changes.find((sentence) => sentence.startsWith(`${resultLabel(call)} `));
    return { ...step, state: change ? "changed" : "same", change };
  });
  const missing = unmatched.map((call): EvalStep => ({ title: titleOf(call), state: "missing" }));
  const recorded = turns.findLast(({ purpose = "turn" }) => purpose === "turn")?.replies.at(-1)?.text ?? "";
  const state = recorded === answer ? "same" : "changed";
  return [...made, ...missing, { title: "The last answer", state, text: answer, recorded }];
}
