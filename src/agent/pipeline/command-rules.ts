// What a turn that began with `/name` takes from that command.
import { findCommand } from "../../bundle/parts/commands.ts";
import { fillVariables, pathVariables, SANDBOX_DATA } from "../../bundle/template.ts";
import type { Command } from "../../bundle/types.ts";
import type { TurnContext } from "../context.ts";
import type { Policy } from "./policy.ts";

export function variablesOf(
  { agent, owner, workspace, options }: TurnContext,
  command: Command,
): Record<string, string> {
  return {
    ...pathVariables(agent.bundle.root, command),
    CLAUDE_PROJECT_DIR: workspace.root,
    CLAUDE_SESSION_ID: owner.sessionId,
    CLAUDE_PLUGIN_DATA: SANDBOX_DATA,
    CLAUDE_EFFORT: options.effort ?? "medium",
  };
}

/** The agent's policy, with the command's `allowed-tools`. */
export function policyOf(turn: TurnContext): Policy {
  const { agent, options } = turn;
  const { command } = (options.command && findCommand(agent.bundle, `/${options.command}`)) || {};
  if (!command?.allow) return agent.policy;
  return agent.policy.allowing(command.allow.map((rule) => fillVariables(rule, variablesOf(turn, command))));
}
