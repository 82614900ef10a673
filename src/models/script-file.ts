// The format of `script:FILE`, which is written by hand or recorded by `ab eval`.

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { isError } from "../bundle/diagnostics/codes.ts";
import { briefly } from "../bundle/diagnostics/frame.ts";
import { readNested } from "../bundle/read/nested.ts";
import { Reader } from "../bundle/read/reader.ts";
import { Failure } from "../wire/failure.ts";
import { oneOf } from "../wire/schema.ts";

const OBJECT = { additionalProperties: false, expected: "an object" };
const tokens = Type.Integer({ minimum: 0, expected: "a whole number" });

const ScriptCall = Type.Object({ tool: Type.String(), args: Type.Optional(Type.Unknown()) }, OBJECT);

const Reply = Type.Partial(
  Type.Object({
    text: Type.String(),
    calls: Type.Array(ScriptCall, { expected: 'a list of objects such as {"tool": "read", "args": {}}' }),
    stop: oneOf(["length", "refusal"]),
    usage: Type.Object({ input: tokens, output: tokens }, OBJECT),
  }),
  OBJECT,
);

const Turn = Type.Object(
  {
    prompt: Type.Optional(Type.String()),
    purpose: Type.Optional(
      Type.String({
        pattern: "^(turn|compaction|judge|subagent:.+)$",
        expected: "turn, compaction, judge or subagent:NAME",
      }),
    ),
    replies: Type.Array(Reply, { minItems: 1, expected: 'a list of objects such as {"text": "Hello"}' }),
  },
  OBJECT,
);

export const Script = Type.Object({
  /** The two differ in what the digests of a recording are of, and in `Model.isBlind`. */
  version: Type.Union([Type.Literal(1), Type.Literal(2)], {
    expected: "1 or 2; a newer script needs a newer ab",
  }),
  /** Present if a model wrote the replies. `saw` has a digest of each thing that it was shown. */
  recorded: Type.Optional(
    Type.Object({ model: Type.String(), saw: Type.Record(Type.String(), Type.String()) }, OBJECT),
  ),
  turns: Type.Array(Turn, { expected: "a list of objects" }),
});

export type Script = Static<typeof Script>;
export type ScriptTurn = Static<typeof Turn>;
export type ScriptReply = Static<typeof Reply>;

export function readScript(path: string): Script {
  if (!existsSync(path)) throw new Failure("SCRIPT_INVALID", `there is no script at ${path}`);
  const real = realpathSync(path);
  const reader = new Reader(dirname(real));
  const script = readNested(reader, basename(real), Script);
  if (script) return script.value;
  const faults = reader.diagnostics.filter(isError).map((fault) => briefly({ ...fault, file: path }));
  throw new Failure("SCRIPT_INVALID", ["the script cannot be played", ...faults].join("\n"));
}
