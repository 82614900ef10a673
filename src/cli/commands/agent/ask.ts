import { createInterface } from "node:readline/promises";
import type { Answer, Question } from "../../../wire/events.ts";
import { tell } from "../../output.ts";

/** Undefined if the user presses Ctrl-C or Ctrl-D. */
export async function askInTerminal(question: Question): Promise<Answer | undefined> {
  const { questionType, approval } = question;
  const { describeQuestion } = await import("../../chat/approval.ts");
  tell(describeQuestion(question)(process.stderr.columns || 80).join("\n"));
  const always = approval?.rules.length ? ", [a]lways" : "";
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => lines.once("close", () => resolve(undefined)));
  const asked = lines.question(questionType === "input" ? "> " : `[y]es, [N]o${always}: `);
  const text = await Promise.race([asked.catch(() => undefined), closed]);
  lines.close();
  if (text === undefined || questionType === "input") return text;
  return always && /^a(lways)?$/i.test(text.trim()) ? "always" : /^y(es)?$/i.test(text.trim());
}
