// The format of evals/*.toml.

import { type Static, Type } from "@sinclair/typebox";
import { oneOf } from "../wire/schema.ts";

const TABLE = { additionalProperties: false, expected: "a table" };

const text = Type.String({ minLength: 1 });
const texts = Type.Union([text, Type.Array(text)], {
  expected: "a string or a list of strings, none of them empty",
});

const TextChecks = Type.Partial(
  Type.Object({ contains: texts, excludes: texts, matches: text, equals: Type.String() }),
);

const ExpectedCall = Type.Object(
  {
    tool: text,
    args: Type.Optional(Type.Record(Type.String(), Type.Unknown(), { expected: "a table" })),
    argsContain: Type.Optional(texts),
    outcome: Type.Optional(oneOf(["ok", "error", "denied"])),
    result: Type.Optional(texts),
  },
  TABLE,
);

const ExpectedFile = Type.Object(
  { path: text, exists: Type.Optional(Type.Boolean()), ...TextChecks.properties },
  TABLE,
);

const Expectations = Type.Partial(
  Type.Object({
    ...TextChecks.properties,
    error: text,
    output: Type.Unknown(),
    calls: Type.Array(ExpectedCall, { expected: "a list of tables, each under [[expect.calls]]" }),
    notCalled: texts,
    files: Type.Array(ExpectedFile, { expected: "a list of tables, each under [[expect.files]]" }),
    maxTokens: Type.Integer({ minimum: 1 }),
    rubric: text,
  }),
  TABLE,
);

export const CaseFile = Type.Object({
  description: Type.Optional(Type.String()),
  prompt: Type.Optional(text),
  prompts: Type.Optional(Type.Array(text, { minItems: 1 })),
  trigger: Type.Optional(text),
  payload: Type.Optional(
    Type.Union([Type.String(), Type.Record(Type.String(), Type.Unknown())], { expected: "a table, or text" }),
  ),
  files: Type.Optional(
    Type.Record(Type.String(), Type.String(), {
      expected: 'a table of texts, with each name in quotes: "notes.txt" = "…"',
    }),
  ),
  approve: Type.Optional(texts),
  answers: Type.Optional(Type.Array(Type.Union([Type.String(), Type.Boolean()]))),
  volatile: Type.Optional(texts),
  expect: Expectations,
});

export type CaseFile = Static<typeof CaseFile>;
export type Expectations = Static<typeof Expectations>;
export type ExpectedCall = Static<typeof ExpectedCall>;
export type ExpectedFile = Static<typeof ExpectedFile>;
export type TextChecks = Static<typeof TextChecks>;

export const listOf = (value: string | string[] = []): string[] => [value].flat();
