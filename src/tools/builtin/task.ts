import { Type } from "@sinclair/typebox";
import type { Subagent } from "../../bundle/types.ts";
import { textResult } from "../../wire/content.ts";
import type { Tool } from "../tool.ts";
import { defineBuiltin } from "./define.ts";

/** Starting a subagent is no action in itself: each call that it makes is checked like its parent's. */
export function taskTool(subagents: Subagent[]): Tool {
  const list = subagents.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return defineBuiltin({
    name: "task",
    description: `Hand a job to a subagent and get its answer. It sees only your prompt, so say all it needs.\n${list}`,
    input: Type.Object({
      agent: Type.String({ enum: subagents.map(({ name }) => name) }),
      prompt: Type.String({ minLength: 1 }),
    }),
    parallel: true,
    delegates: true,
    assess: ({ agent }) => ({ subjects: [agent] }),
    async run({ agent, prompt }, { delegate }) {
      if (!delegate) throw new Error("A task can only be started from a conversation.");
      return textResult(await delegate(agent, prompt));
    },
  });
}
