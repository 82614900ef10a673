// What a call is about to do, as lines of text: all of it, however long.
import { structuredPatch } from "diff";
import type { Approval, FileChange } from "../wire/events.ts";
import { isRecord } from "../wire/json.ts";
import { showLineFeeds } from "../wire/text.ts";

const DIFF_TIMEOUT_MS = 500;

type Style = "bold" | "dim" | "green" | "red";
export type Line = [text: string, style?: Style];

const SIGNS: Record<string, Style> = { "+": "green", "-": "red", "@": "dim", "\\": "dim" };

export function approvalLines({ tool, args, change }: Approval): Line[] {
  if (change) return diffLines(change);
  const fields: [string, unknown][] = isRecord(args) ? Object.entries(args) : [["input", args]];
  return fields.flatMap(([name, value]): Line[] => {
    const lines = (typeof value === "string" ? value : JSON.stringify(value, null, 2)).split("\n");
    if (tool === "bash" && name === "command") return lines.map((line, at) => [`${at ? " " : "$"} ${line}`]);
    const label = `${showLineFeeds(name)}:`;
    if (lines.length === 1) return [[`${label} ${lines[0]}`]];
    return [[label], ...lines.map((line): Line => [`  ${line}`])];
  });
}

export function diffLines({ path, before, after }: FileChange): Line[] {
  const patch = structuredPatch("", "", before ?? "", after, "", "", {
    context: 3,
    timeout: DIFF_TIMEOUT_MS,
  });
  const signed = (sign: string, text = ""): string[] => text.split("\n").map((line) => sign + line);
  const lines = patch
    ? patch.hunks.flatMap((hunk) => [...(before ? [`@line ${hunk.oldStart}`] : []), ...hunk.lines])
    : [...signed("-", before), ...signed("+", after)];
  const unchanged = before === after ? " (no change)" : "";
  const note = before === undefined ? " (new file)" : unchanged;
  return [
    [showLineFeeds(path) + note, "bold"],
    ...lines.map((line): Line => [`${line.charAt(0)} ${line.slice(1)}`, SIGNS[line.charAt(0)]]),
  ];
}
