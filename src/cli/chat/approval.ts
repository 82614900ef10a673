// What a person is asked to approve: all of it, however long, with nothing invisible.

import { structuredPatch } from "diff";
import type { Approval, FileChange, Question, Risk } from "../../wire/events.ts";
import { isRecord } from "../../wire/json.ts";
import { withoutLink } from "../../wire/logins.ts";
import type { Style } from "../output.ts";
import { type Block, fold, oneLine, paint, paragraph, revealed } from "./lines.ts";

const DIFF_TIMEOUT_MS = 500;

const RISKS: Record<Risk, Style> = { low: "green", medium: "yellow", high: "red" };
const SIGNS: Record<string, Style> = { "+": "green", "-": "red", "@": "dim", "\\": "dim" };

type Line = [text: string, style?: Style];

export function describeQuestion(asked: Question): Block {
  const { approval, agent, link } = asked;
  const asker = agent ? `The subagent ${oneLine(agent)}` : "The agent";
  if (!approval) {
    const question = withoutLink(asked);
    const text = paragraph(agent ? `${asker} asks: ${question}` : question, "bold", paint("cyan", "? "));
    // Unindented, so that it can be copied.
    return link ? (width) => [...text(width), ...fold(revealed(link), width)] : text;
  }

  const { tool, risk, reason, rules } = approval;
  const header = [
    paragraph(`${asker} wants to use ${revealed(tool)}`, "bold", paint(RISKS[risk], "? ")),
    paragraph(`${risk} risk${reason ? `: ${oneLine(reason)}` : ""}`, RISKS[risk], "  "),
  ];
  const body = details(approval);
  const always = rules.map((rule) => revealed(rule).replaceAll("\n", "␊")).join(", ");
  const footer = always ? [paragraph(`"always" allows ${always} in this session`, "dim", "  ")] : [];
  return (width) => [...header, ...body.map(quoted), ...footer].flatMap((block) => block(width));
}

/** The bar keeps the text from passing for the chat's own, and tells a new line from a folded one. */
export function quoted([text, style]: Line): Block {
  return (width) =>
    fold(revealed(text), width - 4).map(
      (row, at) => paint("dim", at === 0 ? "  │ " : "  ┆ ") + (style ? paint(style, row) : row),
    );
}

function details({ tool, args, change }: Approval): Line[] {
  if (change) return diffLines(change);
  const fields: [string, unknown][] = isRecord(args) ? Object.entries(args) : [["input", args]];
  return fields.flatMap(([name, value]): Line[] => {
    const lines = (typeof value === "string" ? value : JSON.stringify(value, null, 2)).split("\n");
    if (tool === "bash" && name === "command") return lines.map((line, at) => [`${at ? " " : "$"} ${line}`]);
    const label = `${name.replaceAll("\n", "␊")}:`;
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
    [path.replaceAll("\n", "␊") + note, "bold"],
    ...lines.map((line): Line => [`${line.charAt(0)} ${line.slice(1)}`, SIGNS[line.charAt(0)]]),
  ];
}
