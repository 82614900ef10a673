import { type Static, Type } from "@sinclair/typebox";
import { Failure } from "../../../wire/failure.ts";
import { closed } from "../../../wire/schema.ts";
import { counted } from "../../../wire/text.ts";
import type { ToolContext } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { change, type Plan, preview } from "./change.ts";
import { decode } from "./files.ts";
import { keptFromReading, mayHoldSecrets, type Reached, reach } from "./place.ts";
import { type Replacement, replaceEach } from "./replace-text.ts";
import { mustExist } from "./search/searcher.ts";
import { knowledgeOf } from "./seen.ts";

const MAX_EDITS = 100;

const Input = closed({
  path: PATH_INPUT,
  old: Type.Optional(Type.String({ minLength: 1, description: "The text to replace, without line numbers" })),
  new: Type.Optional(Type.String({ description: "What to put in its place" })),
  all: Type.Optional(Type.Boolean({ description: "Replace every occurrence" })),
  edits: Type.Optional(
    Type.Array(
      closed({ old: Type.String({ minLength: 1 }), new: Type.String(), all: Type.Optional(Type.Boolean()) }),
      {
        maxItems: MAX_EDITS,
        description: "Or several changes, made in order, all or none",
      },
    ),
  ),
});

function replacementsOf({ old, new: text, all, edits = [] }: Static<typeof Input>): Replacement[] {
  if (old !== undefined && text !== undefined) return [{ old, new: text, all }, ...edits];
  if (old === undefined && !text && edits.length > 0) return edits.map((edit) => ({ all, ...edit }));
  throw new Failure("EDIT", "Invalid input for edit: give `old` and `new`, or `edits`.");
}

function planEdit(place: Reached, input: Static<typeof Input>, context: ToolContext): Plan {
  const replacements = replacementsOf(input);
  const { deny, ask } = context.workspace.policies.approval;
  const messages = context.conversation?.();
  const leeway = {
    mayRespell: messages !== undefined,
    mayQuote: !mayHoldSecrets(place) && !keptFromReading(place.layout.root, [...deny, ...ask])(place.real),
  };
  return (before) => {
    if (!before) throw new Failure("FILE", `${place.shown} does not exist.`);
    const { text, count, isRespelled } = replaceEach(decode(place, before), replacements, leeway);
    const note = isRespelled ? ", with indentation or accents converted to the file's" : "";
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
