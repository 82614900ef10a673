// A question as a card, and the ticket by which its answer finds the session, on any replica and at any time.
import { approvalLines } from "../../sessions/approval-text.ts";
import type { Answer, Question } from "../../wire/events.ts";
import { withoutLink } from "../../wire/serving/logins.ts";
import { clip, printable, showLineFeeds, spellInvisible } from "../../wire/text.ts";
import type { Outbox } from "./outbox.ts";
import type { Card, CloseCard } from "./platform.ts";

/** The person's own session, or a trigger's run. */
export interface Asker {
  kind: "session" | "run";
  id: string;
  name?: string;
}

/** It says which question is meant, and proves nothing about who may answer. */
export type Ticket = Asker & Pick<Question, "questionId" | "binding">;

export function readTicket(ticket: string): Ticket {
  const [kind, id = "", questionId = "", binding = ""] = ticket.split(" ");
  return { kind: kind === "run" ? kind : "session", id, questionId, binding };
}

function contentOf(question: Question, name: string): Omit<Card, "ticket" | "addressees"> {
  const { approval, agent, link, questionType } = question;
  const asker = agent ? `${name}, through the subagent ${agent},` : name;
  if (!approval) {
    const hasField = questionType === "input";
    const buttons = [
      ...(hasField ? [] : [{ label: "Yes", answer: true }]),
      { label: hasField ? "Decline" : "No", answer: false },
    ];
    return { title: `${asker} asks:`, details: printable(withoutLink(question)), link, hasField, buttons };
  }
  const { tool, risk, reason, rules } = approval;
  const mayAlways = rules.length > 0;
  const lines = [
    `${tool}: ${risk} risk${reason ? `, ${reason}` : ""}`,
    ...(mayAlways ? [`"Always allow" allows ${rules.join(", ")} in this session.`] : []),
    "",
    ...approvalLines(approval).map(([line]) => line),
  ];
  return {
    title: `${asker} wants to use ${clip(spellInvisible(tool), 200)}:`,
    details: lines.map((line) => printable(spellInvisible(showLineFeeds(line)))).join("\n"),
    hasField: false,
    buttons: [
      { label: "Allow", answer: true },
      ...(mayAlways ? [{ label: "Always allow", answer: "always" as const }] : []),
      { label: "Deny", answer: false },
    ],
  };
}

/** Nothing is cut: what does not fit goes first, as a file, and without that there are no buttons. */
export async function showQuestion(
  outbox: Outbox,
  { kind, id, name = "The agent" }: Asker,
  question: Question,
  addressees: string[],
): Promise<CloseCard> {
  const { questionId, binding } = question;
  const ticket = [kind, id, questionId, binding].join(" ");
  const card = { ...contentOf(question, name), ticket, addressees };
  if (outbox.platform.sizeOf(card.details) <= 1) return outbox.ask(questionId, card);
  const file = `request-${questionId}.txt`;
  if (!(await outbox.find(questionId))) await outbox.upload(file, new Blob([card.details]));
  return outbox.ask(questionId, {
    ...card,
    details: `It is too long to show here. Read all of it in ${file}.`,
  });
}

/** It never quotes a text, which may be a secret. */
export function outcomeOf(answer?: Answer): string {
  if (answer === undefined) return "No longer open.";
  return answer === false ? "Declined." : "Accepted.";
}
