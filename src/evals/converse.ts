// Plays the user's part in a case: its prompts, its approvals and its answers.

import { allowFlags, createPolicy } from "../agent/pipeline/policy.ts";
import { matchesTool } from "../bundle/rules.ts";
import type { Registry } from "../sessions/registry.ts";
import { Sessions } from "../sessions/sessions.ts";
import { OPERATOR } from "../store/types.ts";
import { whenAborted } from "../system/waiting.ts";
import { textContent } from "../wire/content.ts";
import { type Answer, type Approval, describeStop, type Question } from "../wire/events.ts";
import { listOf } from "./case-file.ts";
import type { Case } from "./cases.ts";
import { quote } from "./expectations.ts";
import type { Transcript } from "./transcript.ts";

export interface Ending {
  answer: string;
  output?: unknown;
  error?: string;
  /** The questions that got no yes and no answer, which may explain a failure. */
  refusals: string[];
}

export async function converse(
  test: Case,
  agents: Registry,
  transcript: Transcript,
  signal: AbortSignal,
): Promise<Ending> {
  const { policy } = agents.runtime;
  const sessions = new Sessions(agents);
  const owner = { user: OPERATOR, sessionId: (await sessions.create(OPERATOR)).id };
  const answers = [...(test.answers ?? [])];
  const ending: Ending = { answer: "", refusals: [] };
  // A case is part of the bundle, so it may approve only what the bundle's own policy could allow.
  const ceiling = createPolicy(
    { policy: "autopilot", allow: [], ask: [], deny: [] },
    { maxApproval: policy.maxApproval, allow: [] },
  );

  function objection({ tool, risk, reason, rules }: Approval): string | undefined {
    const asked = `${tool} needed approval${reason ? ` (${reason})` : ""}`;
    const flags = allowFlags(rules);
    if (ceiling.decide(tool, { risk }, []).decision !== "allow") {
      return `${asked}, which a case cannot give under --max-approval ${policy.maxApproval}${flags && `; pass ${flags}`}`;
    }
    const isListed = listOf(test.approve).some((name) => matchesTool(name, tool));
    return isListed ? undefined : `${asked}, and is not in the case's "approve" list`;
  }

  function reply({ approval, question }: Question): Answer {
    if (!approval && answers.length > 0) return answers.shift() as Answer;
    const refusal = approval ? objection(approval) : `the case has no answer left for ${quote(question)}`;
    if (refusal) ending.refusals.push(refusal);
    return !refusal;
  }

  for (const [index, prompt] of test.prompts.entries()) {
    const turn = await sessions.send(owner, textContent(prompt), {
      requestId: index,
      attended: true,
      protocol: "eval",
      options: test.options,
    });
    whenAborted(signal, () => turn.interrupt());
    for await (const event of turn.subscribe()) {
      if (event.type === "context.added" && !event.isCorrection) transcript.context.push(event.text);
      // If the answer cannot be stored, the turn ends with that error.
      if (event.type === "question")
        await sessions.answer(owner, { ...event, answer: reply(event) }).catch(() => false);
    }
    const end = await turn.ended;
    signal.throwIfAborted();
    const final = end.type === "assistant.final" ? end : undefined;
    ending.answer = final?.content ?? "";
    ending.output = final?.output;
    if (final?.stop) ending.error = describeStop(final);
    if (end.type === "error") ending.error = end.message;
    if (ending.error) break;
  }
  await sessions.end(owner);
  return ending;
}
