import { describeError, Failure } from "../../../../wire/failure.ts";

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Takes the `(?i)` of other dialects. The `u` flag would refuse common escapes, so only `\p` turns it on. */
export function readPattern(pattern: string): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  try {
    return new RegExp(source, (source === pattern ? "" : "i") + (/\\[pP]\{/.test(source) ? "u" : ""));
  } catch (error) {
    const hint = `To find this very text, use ${escaped(source)}`;
    throw new Failure("SEARCH", describeError(error), { hint });
  }
}

function isValid(pattern: string): boolean {
  try {
    return Boolean(readPattern(pattern));
  } catch {
    return false;
  }
}

/** What a pattern that finds nothing may have been meant as, each as `grep` takes it. */
export function nearPatterns(pattern: string): string[] {
  const source = pattern.replace(/^\(\?i\)/, "");
  const prefix = source === pattern ? "" : "(?i)";
  const asText = prefix + escaped(source);
  // In grep's basic syntax, these have their meaning only after a backslash.
  const asBasic = source.includes("\\|") ? prefix + source.replaceAll("\\|", "|") : pattern;
  return [
    ...new Set([`(?i)${source}`, asText, asBasic, pattern.normalize("NFD"), pattern.normalize("NFC")]),
  ].filter((near) => near !== pattern && isValid(near));
}
