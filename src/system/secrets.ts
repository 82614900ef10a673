// Keeps the operator's secrets out of text that is shown to others.
import { clip } from "../wire/text.ts";
import type { Environment } from "./environment.ts";

/** A pattern for the words that mark a name as a secret's. */
export const SECRET_NAME = "(?:key|token|secret|passw[a-z]{0,4}|credentials?|authorization|cookie)";

/** A shorter value, such as `true`, would mask ordinary words. */
const MIN_LENGTH = 8;

/** The lines of a variable that holds request headers. */
export const headerLines = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || []);

/** The values of the headers, each also without a scheme such as `Bearer`. */
export function headerSecrets(text = ""): string[] {
  const values = headerLines(text).map((line) => line.replace(/^[^:]*:\s*/, ""));
  return values.flatMap((value) => [value, value.replace(/^\w+ +/, "")]);
}

/** The values of the variables that are named like secrets or hold a gateway's headers, and of those in `also`. */
export function secretsIn(env: Environment, also: string[] = []): string[] {
  const pattern = new RegExp(SECRET_NAME, "i");
  return Object.entries(env).flatMap(([name, value]) => {
    if (/^AB_\w+_HEADERS$/.test(name)) return headerSecrets(value);
    return value && (also.includes(name) || pattern.test(name)) ? value.trim() : [];
  });
}

/** Gives a function that puts `mask` in the place of each secret. */
export function secretMasker(secrets: string[], mask: string): (text: string) => string {
  // So that a secret which holds another is masked whole.
  const longestFirst = secrets
    .filter(({ length }) => length >= MIN_LENGTH)
    .sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, secret) => rest.replaceAll(secret, mask), text);
}

export const REDACTED = "[redacted]";

const SHAPES: [RegExp, string][] = [
  [/\b(Bearer|Basic) +[\w.~+/=-]{8,}/g, `$1 ${REDACTED}`],
  [/\b(?:sk-|ghp_|gho_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{12,}/g, REDACTED],
  [new RegExp(`(${SECRET_NAME}["']? ?[=:] ?["']?)(?!Bearer |Basic )[^\\s"'&,;]{6,}`, "gi"), `$1${REDACTED}`],
  [/(:\/\/)[^\s/@]{1,256}@/g, `$1${REDACTED}@`],
];

/** A plain "key" is more often an issue's or a map's than a secret. */
const SECRET_FIELD = new RegExp(`(?:(?:api|access|private|secret)[_-]?key|${SECRET_NAME}(?<!key))$`, "i");

/** Masks what looks like a secret, whoever's it is. `field` is the name that the text stands under, if any. */
export function maskSecretShapes(text: string, field = ""): string {
  if (SECRET_FIELD.test(field)) return REDACTED;
  return SHAPES.reduce((rest, [shape, mask]) => rest.replace(shape, mask), text);
}

/** Gives text as text and any other value as JSON. */
export type Redact = (value: unknown) => string;

/** For content that is kept or sent on: masks these secrets and what looks like one, and cuts each text to size. */
export function redactor(secrets: string[], maxLength: number): Redact {
  const mask = secretMasker(secrets, REDACTED);
  // The first cut is generous, so that neither a huge text is searched nor half a secret left.
  const safe = (text: string, field?: string): string =>
    clip(maskSecretShapes(mask(clip(text, maxLength * 4)), field), maxLength);
  return (value) =>
    typeof value === "string"
      ? safe(value)
      : JSON.stringify(value, (field, item) => (typeof item === "string" ? safe(item, field) : item));
}
