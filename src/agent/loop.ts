// Ask the model, run what it calls for, and go round until it answers.

import { callableSubagents } from "../bundle/parts/subagents.ts";
import type { Subagent } from "../bundle/types.ts";
import { describeStop, type Final } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import { answerCheck, record } from "./answer.ts";
import type { Briefed } from "./briefing.ts";
import { addContext, runCommandHooks, type TurnContext } from "./context.ts";
import { outOfSteps } from "./model/budget.ts";
import { runCalls } from "./pipeline/calls.ts";
import { takeSteers } from "./steers.ts";
import { stepper } from "./step.ts";
import type { Toolbox } from "./toolbox/toolbox.ts";

/** For the agent and for each subagent, unless the turn has a limit of its own. */
const DEFAULT_MAX_STEPS = 200;

/** Calls that the conversation has open are run first. */
export async function runLoop(turn: TurnContext, briefed?: Briefed): Promise<Final> {
  const { agent, conversation, options } = turn;
  const subagent = subagentOf(turn);
  const step = stepper(turn, subagent, briefed);
  const check = answerCheck(turn);
  const loadTools = (): Promise<Toolbox> => agent.toolbox(turn.owner, turn.workspace, subagent, options);
  let toolbox = await loadTools();
  for (const message of toolbox.problems) turn.emit({ type: "notice", level: "warn", message });

  for (;;) {
    if (conversation.openCalls.size > 0) {
      turn.budget.check();
      const halted = await runCalls(turn, toolbox, runSubagent);
      if (halted) return { content: "", stop: "hook", reason: halted };
      toolbox = await loadTools();
    }
    if (!options.limits?.steps && conversation.steps >= DEFAULT_MAX_STEPS)
      throw outOfSteps(conversation.steps);
    const notice = turn.workspace.takeNotice();
    if (notice) turn.emit({ type: "context.added", text: notice });
    takeSteers(turn);

    const { reply, model } = await step(toolbox);
    record(turn, reply);
    if (conversation.openCalls.size > 0) continue;

    turn.budget.check();
    const final = await check(reply);
    if (final) return { ...final, model };
  }
}

/** An incomplete answer fails the call, so that the parent does not take it for a whole one. */
async function runSubagent(turn: TurnContext): Promise<string> {
  addContext(turn, await runCommandHooks(turn, "SubagentStart"));
  const final = await runLoop(turn);
  if (!final.stop) return final.content;
  const partial = final.content && `\nAll that it wrote:\n${final.content}`;
  throw new Failure("INCOMPLETE", `The subagent did not finish. ${describeStop(final)}${partial}`);
}

/** A turn that is taken up after a restart may meet another version of the bundle. */
function subagentOf({ agent, options }: TurnContext): Subagent | undefined {
  const subagent = callableSubagents(agent.bundle).find(({ name }) => name === options.subagent);
  if (subagent || options.subagent === undefined) return subagent;
  throw new Failure("AGENT_ERROR", `The bundle no longer has the subagent "${options.subagent}".`);
}
