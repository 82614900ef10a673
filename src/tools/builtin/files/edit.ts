import { type Static, Type } from "@sinclair/typebox";
import { Failure } from "../../../wire/failure.ts";
import { closed } from "../../../wire/schema.ts";
import { counted } from "../../../wire/text.ts";
import type { ToolContext } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { change, type Plan, preview } from "./change.ts";
import { decode } from "./files.ts";
import { keptFromReading, mayHoldSecrets, type Reached, reach } from "./place.ts";
import { replaceText } from "./replace-text.ts";
import { mustExist } from "./searcher.ts";
import { knowledgeOf } from "./seen.ts";

const Input = closed({
  path: PATH_INPUT,
  old: Type.String({ minLength: 1, description: "The text to replace, without line numbers" }),
  new: Type.String({ description: "What to put in its place" }),
  all: Type.Optional(Type.Boolean({ description: "Replace every occurrence" })),
});

function planEdit(place: Reached, input: Static<typeof Input>, context: ToolContext): Plan {
  const { deny, ask } = context.workspace.policies.approval;
  const messages = context.conversation?.();
  const leeway = {
    mayReindent: messages !== undefined,
    mayQuote: !mayHoldSecrets(place) && !keptFromReading(place.layout.root, [...deny, ...ask])(place.real),
  };
  return (before) => {
    if (!before) throw new Failure("FILE", `${place.shown} does not exist.`);
    const { text, count, isReindented } = replaceText(decode(place, before), input, leeway);
    const note = isReindented ? ", with the indentation converted to the file's" : "";
    return {
      text,
      report: `Replaced ${counted(count, "occurrence")} in ${place.shown}${note}.`,
      isKnown: knowledgeOf(messages ?? [], place.shown, before) === "all",
    };
  };
}

export const edit = defineBuiltin({
  name: "edit",
  description: "Replace exact text in a file. `old` must occur once, unless `all` is set.",
  input: Input,
  assess(input, context) {
    const place = reach(context.workspace, input, input.path, "write");
    return { ...place.assessment, change: preview(place, planEdit(place, input, context)) };
  },
  async run(input, context) {
    const place = reach(context.workspace, input, input.path, "write");
    await mustExist(place, context);
    return change(place, planEdit(place, input, context), context);
  },
});
