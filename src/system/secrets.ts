// Keeps the operator's secrets out of text that is shown to others.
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
