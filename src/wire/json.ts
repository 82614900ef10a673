/** A JSON object, as opposed to a list, a scalar or null. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const mapValues = <From, To>(
  record: Record<string, From>,
  map: (value: From) => To,
): Record<string, To> => Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));

/** A copy of a JSON value with each string in it changed. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change)) as T;
  if (!isRecord(value)) return value;
  return mapValues(value, (each) => mapTexts(each, change)) as T;
}

/** The value that `text` spells, or undefined if it is not JSON. */
export function tryParse(text: string, reviver?: Parameters<JSON["parse"]>[1]): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return undefined;
  }
}

/** A reviver that gives an integer as the string of its digits, if a number would change them. */
export const keepDigits = (_: string, value: unknown, { source = "" } = {}): unknown =>
  /^-?\d{16,}$/.test(source) && source !== `${value}` ? source : value;

/** The value that `text` spells, or the text itself if it is not JSON. */
export function parseOrKeep(text: string): unknown {
  const value = tryParse(text);
  return value === undefined ? text : value;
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
