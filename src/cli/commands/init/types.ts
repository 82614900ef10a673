// The ab.d.ts that `ab init` writes. It imports nothing, so that it needs no package.
import { HOOK_EVENTS, HOST_NAMES } from "../../../wire/hooks.ts";

export const TYPES_FILE = "ab.d.ts";

export const TYPES = `// Types for tools/, hooks/ and their tests. Only your editor reads this file; \`ab init --types\` renews it.

/**
 * The default export of tools/<name>.ts. Give it \`typeof input\`, for a Standard Schema or for a JSON Schema that
 * is \`as const\`, or else the type that \`run\` takes.
 */
export interface Tool<Input = Record<string, unknown>> {
  description: string;
  /** A JSON Schema, or a Standard Schema such as Zod's. Calls that do not fit it never reach \`run\`. */
  input: Input extends StandardSchema ? Input : { type: "object"; [keyword: string]: unknown } | StandardSchema;
  /** "medium" if absent. The trusted policy asks before "high". */
  risk?: "low" | "medium" | "high";
  /** Text goes to the model as it is, and anything else as JSON. */
  run(input: InputOf<Input>, context: ToolContext): unknown;
}

export interface ToolContext {
  /** Aborts when the call is cancelled. */
  signal: AbortSignal;
  /** Tells the user how the call is going, and restarts its timeout. */
  progress(update: Progress): void;
  /** The folder that the agent works in. */
  workspace: string;
  user: string;
  /** A secret of this user's, who is asked for it once. It is masked in all that the tool returns or prints. */
  secret(name: string): Promise<string>;
  /** What the bundle's tools keep for this user. */
  state: State;
  /** What they keep for all users together. */
  sharedState: State;
}

export type Progress = string | { message?: string; completed?: number; total?: number };

/** JSON values by key, in the store. */
export interface State {
  get<Value = unknown>(key: string): Promise<Value | undefined>;
  set(key: string, value: unknown): Promise<void>;
  /** Gives whether there was a value. */
  delete(key: string): Promise<boolean>;
  /** Stores and gives what \`change\` returns. If another call wrote meanwhile, \`change\` runs again. */
  update<Value>(key: string, change: (value: Value | undefined) => Value | Promise<Value>): Promise<Value>;
}

/** The default export of hooks/<event>.ts. \`Hook<"stop">\` knows which fields that event has. */
export type Hook<Name extends HookName = never> = (
  event: [Name] extends [never] ? HookEvent : HookEvent & Required<Pick<HookEvent, FieldsOf<Name>>>,
) => HookResult | void | Promise<HookResult | void>;

export type HookName =
${HOOK_EVENTS.map((name) => `  | "${name}"`).join("\n")};

export interface HookEvent {
  sessionId: string;
  cwd: string;
  host: ${["ab", ...HOST_NAMES].map((name) => `"${name}"`).join(" | ")};
  user: string;
  prompt?: string;
  toolName?: string;
  toolInput?: Record<string, unknown>;
  toolResponse?: string;
  /** The reply that the turn would end with. */
  answer?: string;
}

export type HookResult =
  | { outcome: "continue"; additionalContext?: string; updatedInput?: Record<string, unknown> }
  | { outcome: "deny"; reason: string };

// For tests. These exist only under \`ab test\`.

/** A new, empty workspace and state. */
export function createHarness(defaults?: CallOptions): Harness;
export function describe(name: string, body: () => void): void;
export function test(name: string, body: () => unknown, timeoutMs?: number): void;
export function beforeEach(body: () => unknown): void;
export function afterEach(body: () => unknown): void;
export function expect(
  value: unknown,
): Matchers<void> & { not: Matchers<void> } & Record<"resolves" | "rejects", Matchers<Promise<void>>>;

export interface Harness {
  /** Checks the input, runs the tool in the workspace, and gives what it returned. */
  call<Result>(
    tool: { run(input: never, context: ToolContext): Result },
    input?: unknown,
    options?: CallOptions,
  ): Promise<Awaited<Result>>;
  workspace: string;
  /** Each update so far. */
  progress: Progress[];
  state: State;
  sharedState: State;
}

export interface CallOptions {
  /** "operator" if absent. */
  user?: string;
  /** What \`ctx.secret\` gives. */
  secrets?: Record<string, string>;
  signal?: AbortSignal;
}

/** The usual ones. All of bun:test's work. */
type Matchers<Done> = Record<"toBe" | "toEqual" | "toContain" | "toMatchObject", (expected: unknown) => Done> &
  Record<"toHaveLength" | "toBeGreaterThan" | "toBeLessThan", (expected: number) => Done> &
  Record<"toBeDefined" | "toBeUndefined" | "toBeNull" | "toBeTruthy" | "toBeFalsy", () => Done> &
  Record<"toMatch" | "toThrow", (expected?: string | RegExp) => Done>;

// Inference.

type FieldsOf<Name> =
  | (Name extends "prompt/submit" ? "prompt" : never)
  | (Name extends "tool/before" | "tool/after" ? "toolName" | "toolInput" : never)
  | (Name extends "tool/after" ? "toolResponse" : never)
  | (Name extends "stop" ? "answer" : never);

interface StandardSchema<Output = unknown> {
  readonly "~standard": { readonly types?: { readonly output: Output } | undefined };
}

type InputOf<Input> =
  Input extends StandardSchema<infer Output>
    ? Output
    : Input extends { type: "object"; properties: object }
      ? FromJsonSchema<Input>
      : Input;

type FromJsonSchema<Schema> = Schema extends { const: infer Value }
  ? Value
  : Schema extends { enum: readonly (infer Value)[] }
    ? Value
    : Schema extends { type: infer Name }
      ? FromType<Name extends readonly (infer Each)[] ? Each : Name, Schema>
      : Schema extends { anyOf: readonly (infer Option)[] } | { oneOf: readonly (infer Option)[] }
        ? FromJsonSchema<Option>
        : unknown;

type FromType<Name, Schema> = Name extends keyof Scalars
  ? Scalars[Name]
  : Name extends "array"
    ? FromJsonSchema<Schema extends { items: infer Item } ? Item : unknown>[]
    : Schema extends { properties: infer Fields }
      ? FromFields<Fields, Schema extends { required: readonly (infer Key)[] } ? Key : never>
      : Record<string, unknown>;

type FromFields<Fields, Needed> = { [Key in Extract<keyof Fields, Needed>]: FromJsonSchema<Fields[Key]> } & {
  [Key in Exclude<keyof Fields, Needed>]?: FromJsonSchema<Fields[Key]>;
};

type Scalars = { string: string; number: number; integer: number; boolean: boolean; null: null };

export {};
`;
