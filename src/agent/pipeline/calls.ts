// The tool calls of one model step.

import { ownToolName } from "../../bundle/plugin/tool-names.ts";
import type { Tool, ToolContext } from "../../tools/tool.ts";
import { errorResult, type ToolCall } from "../../wire/content.ts";
import { type Answer, type Approval, approves, type Denial, type DurableEvent } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { clip, didYouMean } from "../../wire/text.ts";
import { CALL_FOUND_TOOL } from "../../wire/tools/found-tools.ts";
import type { NewQuestion, TurnContext } from "../context.ts";
import { subagentContext } from "../subagent.ts";
import type { Toolbox } from "../toolbox/toolbox.ts";
import { policyOf } from "./command-rules.ts";
import { callTool, type Gate, type Outcome } from "./pipeline.ts";
import { secretAsker } from "./secrets.ts";
import { writesOf } from "./writes.ts";

const MAX_PARALLEL_CALLS = 16;

/** Runs a subagent to its answer. */
type Loop = (turn: TurnContext) => Promise<string>;

/**
 * Calls are checked one at a time in the model's order, so only one approval is ever open. Those that change
 * nothing then run side by side, while any other waits for the calls before it and holds up those after it.
 * Gives the reason if a hook has ended the turn.
 */
export async function runCalls(turn: TurnContext, toolbox: Toolbox, loop: Loop): Promise<string | undefined> {
  let halted: string | undefined;
  let running: Promise<void>[] = [];
  const settle = async (): Promise<void> => {
    await Promise.all(running);
    running = [];
  };
  for (const { call, started } of [...turn.conversation.openCalls.values()]) {
    const found = toolbox.tools.get(call.tool) ?? (await findGated(turn, call, toolbox));
    const tool = "run" in found ? found : undefined;
    if (!tool?.parallel || running.length === MAX_PARALLEL_CALLS) await settle();
    if (!started) {
      turn.emit({ type: "tool.call.started", callId: call.callId, tool: call.tool, args: call.args });
    }
    if (halted) {
      turn.emit(interruptedCall(call, false));
      continue;
    }
    // Otherwise nothing acts on the call before it is asked about or admitted, and one write then holds it all.
    if (turn.agent.hooks.has("tool/before")) await turn.flush();

    const admitted = Promise.withResolvers<void>();
    const outcome = turn.span
      .start("tool", { call, origin: tool?.origin })
      .around(async (span) =>
        "run" in found ? dispatch({ ...turn, span }, found, call, admitted.resolve, loop) : found,
      );
    const done = outcome.then(async ({ halt, result, denial }) => {
      halted ??= halt;
      withdrawQuestion(turn, call);
      turn.emit({
        type: "tool.call.completed",
        callId: call.callId,
        tool: call.tool,
        result,
        ...(denial && { denial }),
      });
      await turn.flush();
    });
    running.push(done);
    await Promise.race([admitted.promise, done]);
    if (!tool?.parallel) await settle();
  }
  await settle();
  const warning = turn.conversation.repeats.check();
  if (warning) turn.emit({ type: "context.added", text: warning });
  return halted;
}

/** The tool, or else the outcome of calling one that is not there. */
async function findGated(turn: TurnContext, call: ToolCall, toolbox: Toolbox): Promise<Tool | Outcome> {
  const { owner, workspace, signal } = turn;
  try {
    return (
      (await toolbox.findGated(call.tool, { ...owner, workspace }, signal)) ??
      unknownTool(call, toolbox, turn.agent.bundle.plugin)
    );
  } catch (error) {
    signal.throwIfAborted();
    return { result: errorResult(describeError(error)) };
  }
}

function unknownTool({ tool }: ToolCall, toolbox: Toolbox, plugin?: string): Outcome {
  if (tool === CALL_FOUND_TOOL.name) {
    return {
      result: errorResult(`${tool} takes only "name", the found tool's, and "input", its arguments.`),
    };
  }
  if (toolbox.forbidden.has(tool)) {
    return { result: errorResult(`Denied: a rule forbids ${tool}`), denial: "rule" };
  }
  // A plugin's prompts name tools as Claude Code does.
  const hint = didYouMean(plugin ? ownToolName(tool, plugin) : tool, [...toolbox.tools.keys()]);
  return { result: errorResult(`There is no tool named "${clip(tool, 100)}"${hint ? `; ${hint}` : "."}`) };
}

/** What the turn brings to each of its calls. */
export function gateOf(turn: TurnContext): Gate {
  return {
    turn,
    policy: policyOf(turn),
    hooks: turn.agent.hooks,
    granted: turn.granted,
    isPublic: turn.options.audience === "public",
    readOnly: turn.options.readOnly,
    span: turn.span,
    approve: (approval, { precheck }) => approve(turn, approval, precheck),
  };
}

function dispatch(
  turn: TurnContext,
  tool: Tool,
  call: ToolCall,
  admitted: () => void,
  loop: Loop,
): Promise<Outcome> {
  const { callId } = call;
  // A question that the tool asks must not outlive its call.
  const ended = new AbortController();
  const common = gateOf(turn);
  const context: ToolContext = {
    ...turn.owner,
    callId,
    workspace: turn.workspace,
    signal: turn.signal,
    trace: turn.span.trace,
    progress: (progress) => turn.emit({ ...progress, type: "tool.call.progress", callId }),
    onSent: (file, location) => turn.emit({ type: "file.sent", callId, file, location }),
    ask: async ({ isPersonal, ...question }) =>
      isPersonal && common.isPublic
        ? undefined
        : ask(turn, question, AbortSignal.any([turn.signal, ended.signal])),
    askSecret: secretAsker(turn, ended.signal),
    delegate: (subagent, prompt) => loop(subagentContext(turn, callId, subagent, prompt)),
    conversation: () => (turn.agent.models.choose().isBlind ? undefined : turn.conversation.messages),
  };
  let endCheckpoint: (() => Promise<void>) | undefined;
  const gate: Gate = {
    ...common,
    async admit({ change, args, subjects, by, writes: files }) {
      // A "no" to an approval from before a restart holds, even if today's policy would not have asked.
      if (turn.conversation.openCalls.get(callId)?.refused) return "user";
      withdrawQuestion(turn, call);
      turn.span.start("admission", { args, subjects, by }).end();
      turn.emit({ type: "tool.call.admitted", callId, change });
      await turn.flush();
      const writes = writesOf(tool, files, turn.agent.hooks);
      endCheckpoint = writes && (await turn.checkpoint?.(writes));
      admitted();
    },
  };
  return callTool(tool, call.args, context, gate).finally(() => {
    ended.abort();
    return endCheckpoint?.();
  });
}

/** An approval from before a restart may no longer be needed. Left open, it would say that the call has not run. */
function withdrawQuestion(turn: TurnContext, { callId }: ToolCall): void {
  const { question, heldCall } = turn.conversation;
  if (question && heldCall === callId)
    turn.emit({ type: "question.closed", questionId: question.questionId });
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
    interrupted: mayHaveRun ? "running" : "waiting",
  };
}

async function ask(
  turn: TurnContext,
  question: NewQuestion,
  signal: AbortSignal,
): Promise<Answer | undefined> {
  const { ask, span } = turn;
  if (!ask) return undefined;
  const asked = span.start("question", question);
  const outcome = await asked.around(async () => {
    const answer = await ask(question, signal);
    return answer === undefined && signal.aborted ? undefined : { answer };
  });
  return outcome?.answer;
}

async function approve(
  turn: TurnContext,
  approval: Approval,
  precheck?: () => void,
): Promise<Denial | undefined> {
  if (!turn.ask) {
    turn.emit({ type: "approval.unavailable", tool: approval.tool, rules: approval.rules });
    return "unattended";
  }
  precheck?.();
  const question = `Allow ${approval.tool} with ${JSON.stringify(approval.args)}?`;
  const answer = await ask(turn, { questionType: "confirm", question, approval }, turn.signal);
  if (answer === undefined) return "timeout";
  return approves(answer) ? undefined : "user";
}
