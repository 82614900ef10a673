// What a person is asked to approve: all of it, however long, with nothing invisible.

import { approvalLines, type Line } from "../../sessions/approval-text.ts";
import type { Question, Risk } from "../../wire/events.ts";
import { withoutLink } from "../../wire/serving/logins.ts";
import { showLineFeeds } from "../../wire/text.ts";
import type { Style } from "../output.ts";
import { type Block, fold, oneLine, paint, paragraph, revealed } from "./lines.ts";

const RISKS: Record<Risk, Style> = { low: "green", medium: "yellow", high: "red" };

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
  const body = approvalLines(approval);
  const always = rules.map((rule) => showLineFeeds(revealed(rule))).join(", ");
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
