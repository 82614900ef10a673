// What the chat finds out in the background, while the user can already type.
import type { Agent, Runtime } from "../../agent/agent.ts";
import type { Toolbox } from "../../agent/toolbox/toolbox.ts";
import { riskWarning } from "../../sandbox/probe.ts";
import type { Workspace } from "../../sandbox/types.ts";
import { OPERATOR } from "../../store/types.ts";
import { PROMPTS_TOOL } from "../../tools/mcp/library.ts";
import { describeError } from "../../wire/failure.ts";
import { log } from "../output.ts";
import type { Command } from "./commands/command.ts";
import { promptCommands } from "./commands/templates.ts";

export async function checkSandbox(agent: Agent, runtime: Runtime, workspace: Workspace): Promise<void> {
  const hasShell = agent.bundle.manifest.tools?.includes("bash") ?? true;
  if (!hasShell || (await workspace.isSandboxed())) return;
  const byChoice = "Commands have no sandbox, so each is high-risk: --no-sandbox is set.";
  log("warn", runtime.noSandbox ? byChoice : await riskWarning());
}

export async function serverPrompts(
  agent: Agent,
  workspace: Workspace,
  { tools }: Toolbox,
): Promise<Command[]> {
  const offers = [...tools.values()].filter(({ origin }) => origin.name === PROMPTS_TOOL.name);
  const lists = offers.map(({ origin: { server } }) =>
    promptCommands(agent.servers, server, { user: OPERATOR, workspace }).catch((error) => {
      log("warn", `the prompts of "${server}" cannot be listed: ${describeError(error)}`);
      return [];
    }),
  );
  return (await Promise.all(lists)).flat();
}
