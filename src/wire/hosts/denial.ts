// Why something was denied, for a record that may hold no payload.
import { clip } from "../text.ts";

const MAX_LENGTH = 200;
const BY_RULE = /the rule ".*" denies it/;
const PATH = /(?<![\w.])\/\S+/g;
const WORD = /[\p{L}\p{N}]{3,}/gu;

/** A rule is named whole. A hook's reason may quote what it was shown, so it loses the words of `payload`. */
export function denialNote(reason: string, payload: unknown): string {
  const [rule] = BY_RULE.exec(reason) ?? [];
  if (rule) return clip(rule, MAX_LENGTH);
  const shown = JSON.stringify(payload) ?? "";
  const start = reason.replace(/^Denied: /, "").slice(0, 4 * MAX_LENGTH);
  const own = start.replace(PATH, "…").replace(WORD, (word) => (shown.includes(word) ? "…" : word));
  return clip(own.toWellFormed(), MAX_LENGTH);
}
