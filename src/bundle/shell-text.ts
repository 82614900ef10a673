// Puts a user's text into a line of bash so that it stays text, wherever the author has placed it.
import { shellWord } from "../wire/text.ts";

/** Its body runs to the delimiter, or to the end of the line if it is still open. */
const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*(['"\\]?)(\w+)['"]?[^\n]*\n(?:[\s\S]*?(?<=\n)(\t*\2\n)|[\s\S]*$)/g;

/** Wildcards keep their meaning, as in `/lint src/*.ts`. */
const PLAIN = /^[\w@%+=:,./*?~-]+$/;

/** The innermost of `'`, `"`, `(` and `#` that is open at the end of `line`. */
function openMark(line: string): string | undefined {
  const open: string[] = [];
  const closers: Record<string, string> = { "'": "'", '"': '"', "(": ")", "#": "\n" };
  for (let at = 0; at < line.length; at++) {
    const [char, mark] = [line.charAt(at), open.at(-1)];
    if (mark && char === closers[mark]) open.pop();
    else if (mark === "'" || mark === "#") continue;
    else if (char === "\\") at++;
    else if (line.startsWith("$(", at)) open.push(line.charAt(++at));
    else if (mark === '"') continue;
    else if (char === "#" ? /^\s?$/.test(line.charAt(at - 1)) : char in closers) open.push(char);
  }
  return open.at(-1);
}

/** What to write after `before`: `text` where it is quoted already, and its `words` where it is not. */
export function shellText(before: string, text: string, words: string[]): string {
  const [, quote, delimiter] = [...before.matchAll(HERE_DOCUMENT)].find(([, , , end]) => !end) ?? [];
  if (delimiter) {
    const body = text.replace(new RegExp(`^(?=\\t*${delimiter}$)`, "gm"), " ");
    return quote ? body : body.replace(/[\\$`]/g, "\\$&");
  }
  const mark = openMark(before.replace(HERE_DOCUMENT, "\n"));
  if (mark === "#") return "";
  if (mark === "'") return text.replaceAll("'", "'\\''");
  if (mark === '"') return text.replace(/[\\$`"]/g, "\\$&");
  return words.map((word) => (PLAIN.test(word) ? word : shellWord(word))).join(" ");
}
