import { clip } from "./text.ts";

const MAX_PROBLEMS = 20;

/** Sentences on what is wrong with an input, as one text of bounded length. */
export function listProblems(problems: string[]): string {
  const lines = [...new Set(problems)];
  const shown = lines.slice(0, MAX_PROBLEMS).map((line) => clip(line, 1000));
  if (lines.length > shown.length) shown.push(`And ${lines.length - shown.length} more.`);
  return shown.join(" ");
}
