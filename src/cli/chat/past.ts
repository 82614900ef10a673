// What the chat shows of a session that it resumes.
import { type History, readHistory } from "../../sessions/history.ts";
import { currentEvents } from "../../sessions/rewinds.ts";
import type { SessionStore } from "../../store/types.ts";
import { textOf } from "../../wire/content.ts";
import type { SubagentStep } from "../../wire/events.ts";

const MESSAGES_SHOWN = 100;

export interface Past extends History {
  /** By the id of the call that started the subagent. */
  steps: Map<string, SubagentStep[]>;
  /** Of the user's `!` commands, by the sequence number of each. */
  outputs: Map<number | undefined, string>;
}

export async function readPast(log: SessionStore, sessionId: string, through: number): Promise<Past> {
  const history = await readHistory(log, sessionId, { before: through + 1, limit: MESSAGES_SHOWN });
  const past: Past = { ...history, steps: new Map(), outputs: new Map() };
  let command: number | undefined;
  for await (const event of currentEvents(log, sessionId, {
    after: history.before && history.before - 1,
    through,
  })) {
    if (event.type === "subagent.step") past.steps.getOrInsert(event.callId, []).push(event.step);
    if (event.type === "turn.started")
      command = textOf(event.content).startsWith("!") ? event.sequence : undefined;
    // A line that the model answered was an ordinary message.
    if (event.type === "assistant.message") command = undefined;
    if (event.type === "assistant.final" && command) past.outputs.set(command, event.content);
  }
  return past;
}
