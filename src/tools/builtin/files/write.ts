import { isUtf8 } from "node:buffer";
import { Type } from "@sinclair/typebox";
import { Failure } from "../../../wire/failure.ts";
import { closed } from "../../../wire/schema.ts";
import type { ToolContext } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { change, type Plan, preview } from "./change.ts";
import { notText, readIfPresent } from "./files.ts";
import { isBinary } from "./lines.ts";
import { type Place, reach } from "./place.ts";
import { knowledgeOf } from "./seen.ts";

const UNSEEN = {
  none: ["exists and you have not read it", "Read it first, or use edit to change a part of it."],
  part: ["has lines that you have not read", "Read the rest first, or use edit to change a part of it."],
  outdated: ["has changed since you read it", "Read it again, and keep what is new."],
};

/** Why the file may not be replaced, if the model has not seen all that would be lost. */
function objection(place: Place, before: Buffer | undefined, context: ToolContext): Failure | undefined {
  const messages = context.conversation?.();
  const knowledge = before && messages ? knowledgeOf(messages, place.shown, before) : "all";
  if (!before || knowledge === "all") return undefined;
  if (isBinary(before) || !isUtf8(before)) return notText(place);
  const [problem, hint] = UNSEEN[knowledge];
  return new Failure("FILE", `${place.shown} ${problem}, so it was left as it is.`, { hint });
}

function planWrite(place: Place, text: string, context: ToolContext): Plan {
  return (before) => {
    const failure = objection(place, before, context);
    if (failure) throw failure;
    return { text, report: `Wrote ${Buffer.byteLength(text)} bytes to ${place.shown}.`, isKnown: true };
  };
}

export const write = defineBuiltin({
  name: "write",
  description:
    "Create a file, with its folders, or replace one that you have read. Use edit to change a part.",
  input: closed({ path: PATH_INPUT, content: Type.String() }),
  assess(input, context) {
    const place = reach(context.workspace, input, input.path, "write");
    const plan = planWrite(place, input.content, context);
    return {
      ...place.assessment,
      change: preview(place, plan),
      precheck: () => void plan(readIfPresent(place)),
    };
  },
  async run(input, context) {
    const place = reach(context.workspace, input, input.path, "write");
    return change(place, planWrite(place, input.content, context), context);
  },
});
