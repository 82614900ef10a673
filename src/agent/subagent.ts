import { textContent, textOf } from "../wire/content.ts";
import { type AgentEvent, isDurable, type SubagentStep } from "../wire/events.ts";
import { clip } from "../wire/text.ts";
import type { TurnContext } from "./context.ts";
import { Conversation } from "./conversation.ts";

const MAX_RESULT_LENGTH = 2000;

/** What whoever watches the parent is shown of an event, if anything. */
function stepOf(event: AgentEvent): SubagentStep | undefined {
  if (event.type === "tool.call.started") return event;
  if (event.type === "tool.call.completed") {
    const { content, isError } = event.result;
    return { ...event, result: { content: textContent(clip(textOf(content), MAX_RESULT_LENGTH)), isError } };
  }
  // Its last message comes as the call's result.
  const isRemark =
    event.type === "assistant.message" &&
    event.content.some(({ type }) => type === "tool-call") &&
    textOf(event.content).trim();
  return isRemark
    ? { ...event, content: event.content.filter(({ type }) => type !== "reasoning") }
    : undefined;
}

/** A subagent has a conversation of its own. Its parent's log gets its model calls, and its steps in short. */
export function subagentContext(
  parent: TurnContext,
  callId: string,
  agent: string,
  prompt: string,
): TurnContext {
  const conversation = new Conversation();
  conversation.apply({ type: "turn.started", content: textContent(prompt) });
  const { ask, options } = parent;
  return {
    ...parent,
    conversation,
    options: parent.agent.options({
      subagent: agent,
      command: options.command,
      effort: options.effort,
      limits: options.limits,
      readOnly: options.readOnly,
      tools: options.tools,
      writesNoMemory: options.writesNoMemory,
      audience: options.audience,
    }),
    ask: ask && ((question, signal) => ask({ ...question, agent }, signal)),
    emit(event: AgentEvent) {
      if (isDurable(event)) conversation.apply(event);
      if (event.type === "model.called" || event.type === "approval.unavailable") parent.emit(event);
      if (event.type === "file.sent") parent.emit({ ...event, callId });
      const step = stepOf(event);
      if (step) parent.emit({ type: "subagent.step", callId, agent, step });
      if (event.type === "tool.call.started") {
        parent.emit({ type: "tool.call.progress", callId, message: `${agent}: ${event.tool}` });
      }
    },
  };
}
