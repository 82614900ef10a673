// The tool calls of one model step.

import type { ToolContext } from "../../tools/tool.ts";
import { errorResult, type ToolCall } from "../../wire/content.ts";
import { type Approval, approves, type Denial, type DurableEvent } from "../../wire/events.ts";
import { clip, didYouMean } from "../../wire/text.ts";
import type { Run } from "../run.ts";
import type { StepTool, Toolbox } from "../toolbox/toolbox.ts";
import { callTool, type Gate, type Outcome } from "./pipeline.ts";

const MAX_PARALLEL_CALLS = 16;

/**
 * Calls are checked one at a time in the model's order, so only one approval is ever open. Those that change
 * nothing then run side by side, while any other waits for the calls before it and holds up those after it.
 */
export async function runCalls(run: Run, toolbox: Toolbox): Promise<void> {
  let running: Promise<void>[] = [];
  const settle = async (): Promise<void> => {
    await Promise.all(running);
    running = [];
  };
  for (const { call, started } of [...run.conversation.openCalls.values()]) {
    const tool = toolbox.tools.get(call.tool);
    if (!tool?.parallel || running.length === MAX_PARALLEL_CALLS) await settle();
    if (!started) {
      run.emit({ type: "tool.call.started", callId: call.callId, tool: call.tool, args: call.args });
    }
    await run.flush();

    const admitted = Promise.withResolvers<void>();
    const outcome = tool ? dispatch(run, tool, call, admitted.resolve) : unknownTool(call, toolbox);
    const done = outcome.then(async (completed) => {
      withdrawQuestion(run, call);
      run.emit({ type: "tool.call.completed", callId: call.callId, tool: call.tool, ...completed });
      await run.flush();
    });
    running.push(done);
    await Promise.race([admitted.promise, done]);
    if (!tool?.parallel) await settle();
  }
  await settle();
}

async function unknownTool({ tool }: ToolCall, toolbox: Toolbox): Promise<Outcome> {
  if (toolbox.forbidden.has(tool)) {
    return { result: errorResult(`Denied: a rule forbids ${tool}`), denial: "rule" };
  }
  const hint = didYouMean(tool, [...toolbox.tools.keys()]);
  return { result: errorResult(`There is no tool named "${clip(tool, 100)}"${hint ? `; ${hint}` : "."}`) };
}

function dispatch(run: Run, tool: StepTool, call: ToolCall, admitted: () => void): Promise<Outcome> {
  const { callId } = call;
  // A question that the tool asks must not outlive its call.
  const ended = new AbortController();
  const context: ToolContext = {
    ...run.owner,
    callId,
    workspace: run.workspace,
    signal: run.signal,
    progress: (progress) => run.emit({ ...progress, type: "tool.call.progress", callId }),
    ask: async (question) => run.ask?.(question, AbortSignal.any([run.signal, ended.signal])),
  };
  const gate: Gate = {
    policy: run.agent.policy,
    hooks: run.agent.hooks,
    granted: run.granted,
    approve: (approval) => approve(run, approval),
    async admit({ change }) {
      // A "no" to an approval from before a restart holds, even if today's policy would not have asked.
      if (run.conversation.openCalls.get(callId)?.refused) return "user";
      withdrawQuestion(run, call);
      run.emit({ type: "tool.call.admitted", callId, change });
      await run.flush();
      admitted();
    },
  };
  return callTool(tool.within?.(run) ?? tool, call.args, context, gate).finally(() => ended.abort());
}

/** An approval from before a restart may no longer be needed. Left open, it would say that the call has not run. */
function withdrawQuestion(run: Run, { callId }: ToolCall): void {
  const { question, heldCall } = run.conversation;
  if (question && heldCall === callId) run.emit({ type: "question.closed", questionId: question.questionId });
}

export function interruptedCall({ callId, tool }: ToolCall, mayHaveRun: boolean): DurableEvent {
  const text = mayHaveRun
    ? "It may have run in part or in full: check before repeating it."
    : "It did not run.";
  return {
    type: "tool.call.completed",
    callId,
    tool,
    result: errorResult(`The call was interrupted. ${text}`),
  };
}

async function approve(run: Run, approval: Approval): Promise<Denial | undefined> {
  if (!run.ask) {
    run.emit({ type: "approval.unavailable", tool: approval.tool, rules: approval.rules });
    return "unattended";
  }
  const question = `Allow ${approval.tool} with ${JSON.stringify(approval.args)}?`;
  const answer = await run.ask({ questionType: "confirm", question, approval }, run.signal);
  return approves(answer) ? undefined : "user";
}
