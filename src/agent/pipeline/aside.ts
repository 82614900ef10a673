// A line of bash that no model has called for: the user's own, or one in a command's text.
import { newId } from "../../system/ids.ts";
import { bash } from "../../tools/builtin/shell/bash.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { TurnContext } from "../context.ts";
import { gateOf } from "./calls.ts";
import { callTool, type Outcome } from "./pipeline.ts";
import { writesOf } from "./writes.ts";

/** Unless it `asks`, it counts as approved. The sandbox, the bundle's own hooks and the deny rules hold either way. */
export async function runAside(turn: TurnContext, command: string, { asks = false } = {}): Promise<Outcome> {
  const { agent, owner, workspace, signal } = turn;
  const callId = asks ? newId("command") : "command";
  const call = { type: "tool-call", callId, tool: bash.name, args: { command } } as const;
  const context: ToolContext = {
    ...owner,
    callId,
    workspace,
    signal,
    // Only the user's own command has a place where its progress is shown.
    progress: (progress) => asks || turn.emit({ ...progress, type: "tool.call.progress", callId }),
    ask: async (question) => turn.ask?.(question, signal),
  };
  let endCheckpoint: (() => Promise<void>) | undefined;
  await turn.flush();
  return turn.span
    .start("tool", { call, origin: bash.origin })
    .around((span) =>
      callTool(bash, call.args, context, {
        ...gateOf({ ...turn, span }),
        // Claude Code's hooks never see a command's inline commands, and their notes must not enter its text.
        ...(asks ? { hooks: agent.hooks.own } : { approve: undefined, readOnly: false }),
        async admit({ args, subjects, by, writes: files }) {
          span.start("admission", { args, subjects, by: asks ? by : "user" }).end();
          await turn.flush();
          const writes = asks ? writesOf(bash, files, agent.hooks) : undefined;
          endCheckpoint = writes && (await turn.checkpoint?.(writes));
        },
      }),
    )
    .finally(() => endCheckpoint?.());
}
