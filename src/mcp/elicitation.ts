// A server's form, put to the user as a series of plain questions.

import type {
  ElicitRequest,
  ElicitRequestFormParams,
  ElicitResult,
  PrimitiveSchemaDefinition,
} from "@modelcontextprotocol/client";
import { approves } from "../wire/events.ts";
import type { Caller } from "./types.ts";

const TRIES = 3;

type Ask = NonNullable<Caller["ask"]>;
type Value = NonNullable<ElicitResult["content"]>[string];

interface Choices {
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title: string }[];
  anyOf?: { const: string; title: string }[];
}

function choicesOf(field: PrimitiveSchemaDefinition): { const: string; title: string }[] | undefined {
  const { enum: values, enumNames, oneOf, anyOf } = (field.type === "array" ? field.items : field) as Choices;
  return (
    oneOf ?? anyOf ?? values?.map((value, index) => ({ const: value, title: enumNames?.[index] ?? value }))
  );
}

/** Typed text as the field's type. What does not convert stays text, which the schema then refuses. */
function convert(field: PrimitiveSchemaDefinition, text: string): Value {
  const choose = (word: string): string => {
    const isMeant = (name: string): boolean => name.toLowerCase() === word.trim().toLowerCase();
    const choices = choicesOf(field) ?? [];
    const choice =
      choices.find((c) => c.const === word.trim()) ?? choices.find((c) => [c.title, c.const].some(isMeant));
    return choice?.const ?? word;
  };
  if (field.type === "array") return text.split(",").map(choose);
  if (field.type === "string") return choose(text);
  if (field.type !== "boolean") return Number.isFinite(Number(text)) ? Number(text) : text;
  if (/^\s*(y|yes|true)\s*$/i.test(text)) return true;
  return /^\s*(n|no|false)\s*$/i.test(text) ? false : text;
}

function describe(name: string, field: PrimitiveSchemaDefinition, isRequired: boolean): string {
  const titles = choicesOf(field)?.map((choice) => choice.title);
  const notes = [
    titles && `${field.type === "array" ? "any of" : "one of"}: ${titles.join(", ")}`,
    field.type === "boolean" && "yes or no",
    field.default !== undefined ? `default: ${field.default}` : !isRequired && "optional",
  ].filter(Boolean);
  const label = [field.title ?? name, field.description].filter(Boolean).join(": ");
  return notes.length > 0 ? `${label} (${notes.join("; ")})` : label;
}

/** Undefined if the user gives up; no `value` if an optional field is left empty. */
async function askField(
  label: string,
  field: PrimitiveSchemaDefinition,
  isRequired: boolean,
  ask: Ask,
): Promise<{ value?: Value } | undefined> {
  const { Validator } = await import("@cfworker/json-schema");
  const validator = new Validator(structuredClone(field));
  let complaint = "";
  for (let tries = 0; tries < TRIES; tries++) {
    const answer = await ask({ questionType: "input", question: complaint + label });
    if (answer === undefined || (answer === false && field.type !== "boolean")) return undefined;
    const text = String(answer);
    const value = text.trim() === "" ? field.default : convert(field, text);
    if (value === undefined && !isRequired) return {};
    const error = value === undefined ? "An answer is needed." : validator.validate(value).errors[0]?.error;
    if (!error) return { value };
    complaint = `${error}\n`;
  }
  return undefined;
}

async function fillForm(server: string, form: ElicitRequestFormParams, ask: Ask): Promise<ElicitResult> {
  const { properties, required = [] } = form.requestedSchema;
  const content: Record<string, Value> = {};
  for (const [name, field] of Object.entries(properties)) {
    const isRequired = required.includes(name);
    const answer = await askField(`[${server}] ${describe(name, field, isRequired)}`, field, isRequired, ask);
    if (!answer) return { action: "cancel" };
    if (answer.value !== undefined) content[name] = answer.value;
  }
  return { action: "accept", content };
}

export async function elicit(
  server: string,
  params: ElicitRequest["params"],
  ask: Ask,
): Promise<ElicitResult> {
  const link = params.mode === "url" ? `\nOpen this address yourself, then confirm: ${params.url}` : "";
  const question = `The MCP server "${server}" asks: ${params.message}${link}`;
  const answer = await ask({ questionType: "confirm", question, ...(link && { isPersonal: true }) });
  if (answer === undefined) return { action: "cancel" };
  if (!approves(answer)) return { action: "decline" };
  return params.mode === "url" ? { action: "accept" } : fillForm(server, params, ask);
}
