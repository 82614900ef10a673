// Reads a chat completion request. Every parameter is honoured, changes nothing, or is refused by name.
import { type Static, Type } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import type { ValueError } from "@sinclair/typebox/errors";
import type { JsonSchema, KeptMessage, Prompt } from "../../wire/content.ts";
import type { TurnOptions } from "../../wire/events.ts";
import type { Effort, TurnSettings } from "../../wire/settings.ts";
import { clip } from "../../wire/text.ts";
import { schemaFaults } from "../../wire/tools/json-schema.ts";
import { ParameterError } from "./errors.ts";
import type { FileReader } from "./files.ts";
import { ChatMessage, readMessages, unset } from "./messages.ts";
import { areItsOwnTools, isBackgroundTask } from "./open-webui.ts";

const ResponseFormat = Type.Object({
  type: Type.String(),
  json_schema: unset(
    Type.Object({
      description: unset(Type.String()),
      schema: unset(Type.Record(Type.String(), Type.Unknown())),
    }),
  ),
});

const Body = Type.Object({
  model: Type.String(),
  messages: Type.Array(ChatMessage, { minItems: 1 }),
  stream: unset(Type.Boolean()),
  stream_options: unset(Type.Object({ include_usage: unset(Type.Boolean()) })),
  max_tokens: unset(Type.Integer({ minimum: 1 })),
  max_completion_tokens: unset(Type.Integer({ minimum: 1 })),
  temperature: unset(Type.Number({ minimum: 0, maximum: 2 })),
  top_p: unset(Type.Number({ minimum: 0, maximum: 1 })),
  reasoning_effort: unset(Type.String()),
  response_format: unset(ResponseFormat),
});

const checker = TypeCompiler.Compile(Body);

/** These label or tune a request, and promise nothing about its answer. */
const LABELS = ["user", "safety_identifier", "metadata", "prompt_cache_key", "parallel_tool_calls"];

/** Values that ask for what happens anyway. */
const DEFAULTS = new Map<string, unknown[]>(
  Object.entries({
    n: [1],
    frequency_penalty: [0],
    presence_penalty: [0],
    logit_bias: [{}],
    logprobs: [false],
    store: [false],
    stop: [[]],
    modalities: [["text"]],
    service_tier: ["auto", "default"],
    tools: [[]],
    tool_choice: ["auto", "none"],
  }),
);

export interface ChatRequest {
  model: string;
  history: KeptMessage[];
  prompt: Prompt;
  /** `instructions` are the client's system messages. */
  options: TurnOptions;
  stream: boolean;
  includeUsage: boolean;
}

/** `settingsOf` gives what an agent does unless the request says otherwise. */
export async function readChatRequest(
  body: unknown,
  headers: Headers,
  settingsOf: (model: string) => TurnSettings,
  readFile: FileReader,
): Promise<ChatRequest> {
  if (!checker.Check(body)) {
    const fault = causeOf(checker.Errors(body).First() as ValueError);
    const param = fault.path
      .slice(1)
      .replace(/\/(\d+)/g, "[$1]")
      .replaceAll("/", ".");
    throw new ParameterError(param || "body", `${fault.message}.`, "INVALID_VALUE");
  }
  for (const [name, value] of Object.entries(body)) {
    if (value === null || Object.hasOwn(Body.properties, name) || LABELS.includes(name)) continue;
    if (DEFAULTS.get(name)?.some((usual) => Bun.deepEquals(usual, value))) continue;
    if (name === "tools" && areItsOwnTools(value, headers)) continue;
    throw new ParameterError(
      clip(name, 100),
      "this cannot be honoured, because the agent has its own model settings and tools. Leave it out.",
    );
  }
  const { instructions, history, prompt } = await readMessages(body.messages, readFile);
  const own = settingsOf(body.model);
  // A 1 has to be sent if it stands against the bundle's own temperature.
  const temperature = own.sampling ? (body.temperature ?? undefined) : unlessOne(body.temperature);
  // A task quotes the chat, whose orders must not be carried out again. Its prompt says what shape it wants.
  const isTask = isBackgroundTask(headers, { instructions, history, prompt });
  const anyShape = isTask && own.outputSchema ? { type: "object" } : undefined;
  return {
    model: body.model,
    history,
    prompt,
    options: {
      instructions,
      maxOutputTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
      sampling: { temperature, top_p: unlessOne(body.top_p) },
      effort: readEffort(body.reasoning_effort),
      outputSchema: readFormat(body.response_format, own) ?? anyShape,
      tools: isTask ? [] : undefined,
    },
    stream: body.stream ?? false,
    includeUsage: body.stream_options?.include_usage ?? false,
  };
}

/** OpenAI has more levels. Each becomes the nearest. */
const EFFORTS = new Map<string, Effort>([
  ["none", "low"],
  ["minimal", "low"],
  ["low", "low"],
  ["medium", "medium"],
  ["high", "high"],
  ["xhigh", "max"],
  ["max", "max"],
]);

function readEffort(level?: string | null): Effort | undefined {
  if (level == null || EFFORTS.has(level)) return EFFORTS.get(level ?? "");
  throw new ParameterError(
    "reasoning_effort",
    `it must be one of ${[...EFFORTS.keys()].join(", ")}.`,
    "INVALID_VALUE",
  );
}

function readFormat(
  format: Static<typeof ResponseFormat> | null | undefined,
  own: TurnSettings,
): JsonSchema | undefined {
  const refuse = (part: string, problem: string): ParameterError =>
    new ParameterError(clip(`response_format.${part}`, 200), `${problem}.`, "INVALID_VALUE");
  if (!format || format.type === "text") return undefined;
  if (format.type === "json_object") return { ...own.outputSchema, type: "object" };
  if (format.type !== "json_schema") throw refuse("type", "it must be text, json_object or json_schema");
  const { schema, description } = format.json_schema ?? {};
  if (!schema) throw refuse("json_schema.schema", "it is missing");
  respellPatterns(schema);
  const [fault] = schemaFaults(schema);
  if (fault) throw refuse(["json_schema.schema", ...fault.path].join("."), fault.message);
  return description ? { description, ...schema } : schema;
}

/** Pydantic passes on Python's spellings, such as `\-` and `(?P<name>`, which JSON Schema does not have. */
function respellPatterns(schema: JsonSchema): void {
  for (const { path } of schemaFaults(schema)) {
    if (path.at(-1) !== "pattern") continue;
    const holder = path.slice(0, -1).reduce((inner, key) => inner[key] as JsonSchema, schema);
    if (typeof holder.pattern !== "string") continue;
    holder.pattern = holder.pattern.replace(/\\(.)|\(\?P</g, (whole, escaped?: string) => {
      if (!escaped) return "(?<";
      return /[ !"#%&',:;<=>@_`~-]/.test(escaped) ? `\\x${escaped.charCodeAt(0).toString(16)}` : whole;
    });
  }
}

/** A union says only that nothing fits. The alternative that got furthest into the value says why. */
function causeOf(fault: ValueError): ValueError {
  const causes = fault.errors.flatMap((alternative) => alternative.First() ?? []).map(causeOf);
  return causes.sort((a, b) => b.path.length - a.path.length)[0] ?? fault;
}

/** 1 is OpenAI's default. Some models refuse the parameter whatever its value, and some refuse the two together. */
const unlessOne = (value?: number | null): number | undefined =>
  value === 1 ? undefined : (value ?? undefined);
