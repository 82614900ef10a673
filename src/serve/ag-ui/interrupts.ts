// A question ends its run as an interrupt, and the next run brings the answer. The turn waits meanwhile.
import type { Interrupt, ResumeEntry } from "@ag-ui/core";
import { HttpError } from "../../http/error.ts";
import type { SessionStore } from "../../store/types.ts";
import type { Answer, StoredEvent } from "../../wire/events.ts";
import { questionText } from "../questions.ts";

export type Asked = Extract<StoredEvent, { type: "question" }>;

/** It holds the question's place in the log, from which any replica can go on. */
const idOf = ({ questionId, sequence }: Asked): string => `${questionId}.${sequence}`;

export function interruptOf(asked: Asked): Interrupt {
  const { questionType, approval, agent } = asked;
  const common = { id: idOf(asked), message: questionText(asked) };
  if (questionType === "input") {
    const responseSchema = {
      type: "object",
      properties: { answer: { type: "string" } },
      required: ["answer"],
    };
    return { ...common, reason: "input_required", responseSchema };
  }
  const always = approval?.rules.length
    ? { type: "boolean", description: `For the rest of the thread, allow ${approval.rules.join(", ")}` }
    : undefined;
  // The client is not shown a subagent's calls, so none can be named.
  const toolCallId = agent ? undefined : approval?.callId;
  return {
    ...common,
    reason: toolCallId ? "tool_call" : "confirmation",
    toolCallId,
    responseSchema: {
      type: "object",
      properties: { approved: { type: "boolean" }, always },
      required: ["approved"],
    },
    metadata: approval && { ab: approval },
  };
}

/** The question that an entry is about, open or not. */
export async function findAsked(
  store: SessionStore,
  sessionId: string,
  { interruptId }: ResumeEntry,
): Promise<Asked | undefined> {
  const through = Number(/\.(\d{1,15})$/.exec(interruptId)?.[1] ?? 0);
  if (through === 0) return undefined;
  for await (const event of store.read(sessionId, { after: through - 1, through })) {
    if (event.type === "question" && idOf(event) === interruptId) return event;
  }
  return undefined;
}

/** An unclear answer is refused, and the question stays open. */
export function answerOf({ status, payload }: ResumeEntry, { questionType }: Asked): Answer {
  if (status === "cancelled") return false;
  const refusal = (message: string): HttpError => new HttpError(400, "INVALID_RESUME", message);
  if (questionType === "input") {
    if (typeof payload?.answer === "string") return payload.answer;
    throw refusal('The payload must be {"answer": "…"}.');
  }
  if (typeof payload?.approved !== "boolean")
    throw refusal('The payload must have "approved": true or false.');
  // The call would run as it was, which is not what the user approved.
  if (payload.approved && payload.editedArgs !== undefined) throw refusal("A call cannot be edited.");
  return payload.approved && (payload.always === true ? "always" : true);
}
