// One `session/prompt`: a turn's updates and questions go to the editor, and its end is the response.

import type {
  AgentContext,
  PermissionOption,
  SessionUpdate,
  StopReason,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { Owner } from "../../sandbox/types.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { newId } from "../../system/ids.ts";
import { whenAborted } from "../../system/waiting.ts";
import type { Prompt as PromptContent } from "../../wire/content.ts";
import { type Answer, describeStop, type Question, type Stop } from "../../wire/events.ts";
import { Failure } from "../../wire/failure.ts";
import type { TraceContext } from "../../wire/serving/trace.ts";
import { printable } from "../../wire/text.ts";
import { answerOf, formOf, questionText } from "../questions.ts";
import { describeCall, diffOf, shownText, Updates } from "./updates.ts";

/** The protocol has no word for the other ways to fall short, so those are errors. */
const STOP_REASONS: Partial<Record<Stop, StopReason>> = { length: "max_tokens", refusal: "refusal" };

export interface Prompt {
  sessions: Sessions;
  owner: Owner;
  cwd: string;
  client: AgentContext;
  showsForms: boolean;
  cancelled: AbortSignal;
  trace?: TraceContext;
}

export async function runPrompt(content: PromptContent, prompt: Prompt): Promise<StopReason> {
  const { sessions, owner, client, cancelled } = prompt;
  const updates = new Updates(prompt.cwd);
  const turn = await sessions.send(owner, content, {
    requestId: newId("acp"),
    attended: true,
    protocol: "acp",
    trace: prompt.trace,
  });
  whenAborted(cancelled, () => turn.interrupt());

  // A cancelled turn is still read to its end, because its last updates must come before the response.
  for await (const event of turn.subscribe()) {
    if (event.type === "question") putQuestion(event, prompt).catch(() => turn.interrupt());
    for (const update of updates.live(event)) {
      await client.notify("session/update", { sessionId: owner.sessionId, update });
    }
  }
  const end = await turn.ended;
  if (cancelled.aborted || end.type === "session.interrupted") return "cancelled";
  if (end.type === "assistant.final") {
    const reason = end.stop ? STOP_REASONS[end.stop] : "end_turn";
    if (reason) return reason;
    throw new Failure("INCOMPLETE", describeStop(end));
  }
  if (end.code === "MAX_TURNS") return "max_turn_requests";
  throw new Failure(end.code, end.message);
}

async function putQuestion(question: Question, prompt: Prompt): Promise<void> {
  const ask = question.questionType === "confirm" ? askPermission : askForText;
  const answer = await ask(question, prompt).catch(() => undefined);
  // A reply that is not bound to the question closes it unanswered.
  const binding = answer === undefined ? "" : question.binding;
  await prompt.sessions.answer(prompt.owner, {
    questionId: question.questionId,
    binding,
    answer: answer ?? false,
  });
}

async function askForText(
  question: Question,
  { client, owner, showsForms }: Prompt,
): Promise<Answer | undefined> {
  if (!showsForms) return undefined;
  return answerOf(
    await client.request("elicitation/create", { sessionId: owner.sessionId, ...formOf(question) }),
  );
}

async function askPermission(question: Question, { client, owner, cwd }: Prompt): Promise<Answer> {
  const { approval } = question;
  const option = (kind: PermissionOption["kind"], name: string): PermissionOption => ({
    optionId: kind,
    kind,
    name,
  });
  const always = approval?.rules.length
    ? [option("allow_always", printable(`Allow ${approval.rules.join(", ")} for this session`))]
    : [];
  const toolCall: ToolCallUpdate = approval
    ? {
        ...describeCall(cwd, approval.callId, approval.tool, approval.args),
        content: [approval.change ? diffOf(cwd, approval.change) : shownText(questionText(question))],
      }
    : { toolCallId: question.questionId, title: questionText(question) };
  const { outcome } = await client.request("session/request_permission", {
    sessionId: owner.sessionId,
    toolCall,
    options: [option("allow_once", "Allow"), ...always, option("reject_once", "Deny")],
  });
  const choice = outcome.outcome === "selected" && outcome.optionId;
  const answer = choice === "allow_always" ? "always" : choice === "allow_once";
  // No event of the session will settle a subagent's call, or a question that is about no call.
  if (!approval || question.agent) {
    const status = answer ? "completed" : "failed";
    const update: SessionUpdate = {
      sessionUpdate: "tool_call_update",
      toolCallId: toolCall.toolCallId,
      status,
    };
    await client.notify("session/update", { sessionId: owner.sessionId, update });
  }
  return answer;
}
