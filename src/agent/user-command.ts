// A command that the user runs in the conversation. No model is called, but it reads the output with the next prompt.
import { bash } from "../tools/builtin/shell/bash.ts";
import type { ToolContext } from "../tools/tool.ts";
import { textContent, textOf } from "../wire/content.ts";
import { callTool } from "./pipeline/pipeline.ts";
import { answerPrompt, type Work } from "./work.ts";

const PREFACE = "The user runs this command themselves. Its output follows, unless they stop it.";

/** Typing it is approving it. The sandbox, the hooks and the deny rules hold, since the model sees what it prints. */
export function runCommand(command: string): Work {
  return answerPrompt(textContent(`!${command}`), [], async (turn) => {
    const { agent, owner, workspace, signal } = turn;
    turn.emit({ type: "context.added", text: PREFACE });
    await turn.flush();
    const call = { type: "tool-call", callId: "command", tool: bash.name, args: { command } } as const;
    const context: ToolContext = {
      ...owner,
      callId: call.callId,
      workspace,
      signal,
      progress: (progress) => turn.emit({ ...progress, type: "tool.call.progress", callId: call.callId }),
      ask: async (question) => turn.ask?.(question, signal),
    };
    const { result } = await turn.span.start("tool", { call, origin: bash.origin }).around((span) =>
      callTool(bash, call.args, context, {
        policy: agent.policy,
        hooks: agent.hooks,
        span,
        async admit({ args, subjects }) {
          span.start("admission", { args, subjects, by: "user" }).end();
          await turn.flush();
        },
      }),
    );
    const output = textOf(result.content);
    turn.emit({ type: "context.added", text: `<command-output>\n${output}\n</command-output>` });
    return { content: output };
  });
}
