// Keeps the values of variables and credentials out of logs, errors and results.
import { isRecord } from "../wire/json.ts";

/** A shorter value, such as `1` or `dev`, is no secret, and masking it would only garble the text. */
export const MIN_MASKED_LENGTH = 4;

/** Of those that a `LearningMask` has been told of. Tokens that are older have long expired. */
const MAX_LEARNT = 64;

export type Mask = (text: string) => string;

/** The ways in which a value comes back: as it is, in JSON, in a URL, in base64, or line by line. */
function spellings(value: string): string[] {
  const inUrl = value.toWellFormed();
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(inUrl),
    encodeURI(inUrl),
    new URLSearchParams({ "": inUrl }).toString().slice(1),
    ...(value.length > 2 * MIN_MASKED_LENGTH
      ? [Buffer.from(value).toString("base64").replace(/=+$/, "")]
      : []),
    ...value.split(/\r?\n/),
  ];
}

/** Replaces each value with `${NAME}`. Undefined if there is nothing to hide. */
export function createMask(values: [name: string, value: string][]): Mask | undefined {
  const names = new Map<string, string>();
  for (const [name, value] of values) {
    for (const text of spellings(value))
      if (text.trim().length >= MIN_MASKED_LENGTH) names.set(text.trim(), name);
  }
  if (names.size === 0) return undefined;
  const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map((text) => RegExp.escape(text)).join("|"), "g");
  return (text) => text.replace(pattern, (found) => `\${${names.get(found)}}`);
}

/** For credentials, which become known or change while a connection or a process runs. */
export class LearningMask {
  readonly #names = new Map<string, string>();
  #mask?: Mask;

  readonly text: Mask = (text) => this.#mask?.(text) ?? text;

  get isEmpty(): boolean {
    return this.#mask === undefined;
  }

  learn(name: string, value: string | undefined): void {
    if (!value || this.#names.has(value)) return;
    this.#names.set(value, name);
    if (this.#names.size > MAX_LEARNT) this.#names.delete(this.#names.keys().next().value as string);
    this.#mask = createMask([...this.#names].map(([known, itsName]) => [itsName, known]));
  }
}

/** What it spells is masked, so that it still decodes. */
function maskBase64(data: string, mimeType: unknown, mask: Mask): string {
  if (/^(image|audio)\/(?!svg)/.test(String(mimeType))) return data;
  const text = Buffer.from(data, "base64").toString();
  const masked = mask(text);
  return masked === text ? data : Buffer.from(masked).toString("base64");
}

/** Masks every string in a JSON value, its keys included. */
export function maskAll<T>(value: T, mask: Mask): T {
  function replace(this: Record<string, unknown>, key: string, item: unknown): unknown {
    if (isRecord(item))
      return Object.fromEntries(Object.entries(item).map(([name, field]) => [mask(name), field]));
    // A secret of digits may come back as a number.
    if (typeof item === "number" && item > 1e7 && mask(`${item}`) !== `${item}`) return mask(`${item}`);
    if (typeof item !== "string") return item;
    const isBase64 = (key === "data" && "mimeType" in this) || (key === "blob" && "uri" in this);
    return isBase64 ? maskBase64(item, this.mimeType, mask) : mask(item);
  }
  return JSON.parse(JSON.stringify(value, replace));
}
