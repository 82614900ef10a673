import { Type } from "@sinclair/typebox";
import type { Subagent } from "../bundle/types.ts";
import { defineBuiltin } from "../tools/builtin/define.ts";
import type { ToolContext } from "../tools/tool.ts";
import { textContent, textResult } from "../wire/content.ts";
import { type AgentEvent, isDurable } from "../wire/events.ts";
import { Conversation } from "./conversation.ts";
import { runLoop } from "./loop.ts";
import type { Run } from "./run.ts";
import type { StepTool } from "./toolbox/toolbox.ts";

/** Starting a subagent is no action in itself: each call that it makes is checked like its parent's. */
export function taskTool(subagents: Subagent[]): StepTool {
  const list = subagents.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  const tool = defineBuiltin({
    name: "task",
    description: `Hand a job to a subagent and get its answer. It sees only your prompt, so say all it needs.\n${list}`,
    input: Type.Object({
      agent: Type.String({ enum: subagents.map(({ name }) => name) }),
      prompt: Type.String({ minLength: 1 }),
    }),
    parallel: true,
    assess: ({ agent }) => ({ subjects: [agent] }),
    run: () => Promise.reject(new Error("A task can only be started from a conversation.")),
  });
  const within = (parent: Run): typeof tool => ({
    ...tool,
    run: async ({ agent, prompt }, context) => textResult(await delegate(parent, agent, prompt, context)),
  });
  return { ...tool, within };
}

function delegate(parent: Run, agent: string, prompt: string, context: ToolContext): Promise<string> {
  const conversation = new Conversation();
  conversation.apply({ type: "turn.started", content: textContent(prompt) });
  const { ask } = parent;
  return runLoop({
    ...parent,
    subagent: parent.agent.bundle.subagents.find(({ name }) => name === agent),
    conversation,
    maxOutputTokens: undefined,
    sampling: undefined,
    instructions: undefined,
    ask: ask && ((question, signal) => ask({ ...question, agent }, signal)),
    emit(event: AgentEvent) {
      if (isDurable(event)) conversation.apply(event);
      if (event.type === "assistant.message") parent.spend(event.usage);
      if (event.type === "tool.call.started") context.progress({ message: `${agent}: ${event.tool}` });
      if (event.type === "approval.unavailable") parent.emit(event);
    },
  });
}
