import { textContent } from "../wire/content.ts";
import { type AgentEvent, isDurable } from "../wire/events.ts";
import type { TurnContext } from "./context.ts";
import { Conversation } from "./conversation.ts";

/** A subagent has a conversation of its own, which is not stored. Its parent's log gets only its model calls. */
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
    options: parent.agent.options({ subagent: agent, effort: options.effort, limits: options.limits }),
    ask: ask && ((question, signal) => ask({ ...question, agent }, signal)),
    emit(event: AgentEvent) {
      if (isDurable(event)) conversation.apply(event);
      if (event.type === "model.called" || event.type === "approval.unavailable") parent.emit(event);
      if (event.type === "file.sent") parent.emit({ ...event, callId });
      if (event.type === "tool.call.started") {
        parent.emit({ type: "tool.call.progress", callId, message: `${agent}: ${event.tool}` });
      }
    },
  };
}
