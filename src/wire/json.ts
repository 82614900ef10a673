/** A JSON object, as opposed to a list, a scalar or null. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The value that `text` spells, or the text itself if it is not JSON. */
export function parseOrKeep(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const { rawJSON } = JSON as JSON & { rawJSON(text: string): unknown };

/**
 * For JSON that is only shown. A number that would be written differently, such as `10.50` or one of 19 digits,
 * becomes a value that `JSON.stringify` writes as it was.
 */
export const parseAsWritten = (text: string): unknown =>
  JSON.parse(text, (_, value, { source }: { source?: string } = {}) =>
    typeof value === "number" && source && source !== `${value}` ? rawJSON(source) : value,
  );
