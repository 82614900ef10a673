// Servers that copy a format do not always copy its types.
import { isRecord, parseOrKeep } from "../../wire/json.ts";

/** A number of tokens. Anything that is not one counts as none. */
export function tokens(value: unknown): number {
  const count = Math.round(Number(value));
  return Number.isSafeInteger(count) && count > 0 ? count : 0;
}

/** A value that should be text. An object in its place would otherwise be printed as `[object Object]`. */
export function asText(value: unknown): string {
  if (typeof value === "string") return value;
  if (value == null) return "";
  if (typeof value === "number") return String(value);
  throw new Error(`expected text, but got ${JSON.stringify(value)}`);
}

/** A call's id or name. */
export const asName = (value: unknown): string => asText(value).trim();

/** The arguments of a tool call, which may come parsed, or encoded twice. Text that is not JSON stays text. */
export function parseArguments(value: unknown): unknown {
  if (typeof value !== "string") return value ?? {};
  const parsed = value.trim() ? parseOrKeep(value) : null;
  const inner = typeof parsed === "string" && parseOrKeep(parsed);
  return isRecord(inner) ? inner : (parsed ?? {});
}
