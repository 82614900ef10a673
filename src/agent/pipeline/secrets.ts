// How a tool asks its user for a login or a secret.
import type { AskSecret } from "../../wire/events.ts";
import { ANONYMOUS } from "../../wire/users.ts";
import type { TurnContext } from "../context.ts";

/** Undefined where that cannot be done safely. No question outlives `ended`. */
export function secretAsker(
  { ask, agent, owner, options, signal, span }: TurnContext,
  ended: AbortSignal,
): AskSecret | undefined {
  if (!ask || options.audience !== "private" || owner.user === ANONYMOUS) return undefined;
  return async ({ question, link }, withdrawn = ended) => {
    const text = link ? `${question}\n${link}` : question;
    const asked = { questionType: "input", question: text, secret: true, link } as const;
    const asking = span.start("question", { questionType: "input", question });
    const answer = await ask(asked, AbortSignal.any([signal, ended, withdrawn]));
    // Observers learn only whether there was an answer.
    asking.end({ answer: typeof answer === "string" || answer });
    return typeof answer === "string" ? agent.sealer.unseal(answer, [owner.sessionId]) : undefined;
  };
}
