// Reads a request's body and query, or refuses it.
import type { Static, TSchema } from "@sinclair/typebox";
import { Errors, type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import { Check } from "@sinclair/typebox/value";
import { readBody as readBytes } from "../../http/body.ts";
import { HttpError } from "../../http/error.ts";
import type { DevErrorName } from "../../wire/dev/errors.ts";
import { clip, didYouMean } from "../../wire/text.ts";
import { DevError } from "../error.ts";
import type { ApiCall } from "./router.ts";

export interface BodyLimit {
  maxBytes: number;
  tooLarge: DevErrorName;
}

const USUAL_LIMIT: BodyLimit = { maxBytes: 64 * 1024, tooLarge: "bodyTooLarge" };

/** For a body that carries an MCP message or result, which may hold an image. */
export const MESSAGE_LIMIT: BodyLimit = { maxBytes: 8 * 1024 * 1024, tooLarge: "bodyTooLarge" };

export async function readUnchecked({ request, notJson }: ApiCall, limit = USUAL_LIMIT): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new DevError("wrongMediaType", "The body must be sent as application/json.");
  }
  try {
    return JSON.parse(
      new TextDecoder("utf-8", { fatal: true }).decode(await readBytes(request, limit.maxBytes)),
    );
  } catch (error) {
    if (error instanceof HttpError) throw new DevError(limit.tooLarge, error.message);
    throw new DevError(notJson, "The body is not JSON in UTF-8.");
  }
}

export function checked<S extends TSchema>(call: ApiCall, schema: S, value: unknown): Static<S> {
  if (Check(schema, value)) return value;
  throw call.malformed(explain(Errors(schema, value).First() as ValueError));
}

export async function readBody<S extends TSchema>(
  call: ApiCall,
  schema: S,
  limit?: BodyLimit,
): Promise<Static<S>> {
  return checked(call, schema, await readUnchecked(call, limit));
}

/** For an action without arguments, which takes `{}` or no body at all. */
export async function readOptionalBody<S extends TSchema>(call: ApiCall, schema: S): Promise<Static<S>> {
  const { headers } = call.request;
  const isAbsent = !Number(headers.get("content-length")) && !headers.has("transfer-encoding");
  return isAbsent ? checked(call, schema, {}) : readBody(call, schema);
}

function explain({ type, path, schema, message }: ValueError): string {
  const name = clip(path.slice(1), 80);
  if (!name) return "The body must be a JSON object.";
  if (type === ValueErrorType.ObjectRequiredProperty) return `"${name}" is required.`;
  if (type === ValueErrorType.ObjectAdditionalProperties) {
    const hint = didYouMean(name, Object.keys(schema.properties));
    return `Unknown key "${name}"${hint ? `; ${hint}` : "."}`;
  }
  const choices = (schema.anyOf as TSchema[] | undefined)?.flatMap((option) => option.const ?? []);
  return `"${name}": ${choices?.length ? `expected one of ${choices.join(", ")}` : message.toLowerCase()}.`;
}

/** A non-negative safe integer, in digits. */
export function wholeNumber(call: ApiCall, name: string, text: string): number {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw call.malformed(`"${name}" must be a whole number, not "${clip(text, 40)}".`);
}

export function numberParameter(call: ApiCall, name: string, fallback: number): number {
  const text = call.url.searchParams.get(name);
  return text === null ? fallback : wholeNumber(call, name, text);
}

export function requiredParameter(call: ApiCall, name: string): string {
  const text = call.url.searchParams.get(name);
  if (!text) throw call.malformed(`The query parameter "${name}" is required.`);
  return text;
}
