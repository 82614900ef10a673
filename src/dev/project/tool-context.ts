import { OPERATOR } from "../../store/types.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Epoch } from "./epoch.ts";

/** For a call that is part of no conversation. Nobody is there to answer a tool's question. */
export function toolContext(
  { agent }: Epoch,
  run: { id: string } & Pick<ToolContext, "signal" | "progress">,
): ToolContext {
  const owner = { user: OPERATOR, sessionId: run.id };
  return {
    ...owner,
    callId: run.id,
    workspace: agent.workspaces.open(owner),
    signal: run.signal,
    progress: (progress) => run.progress(progress),
    ask: async () => undefined,
  };
}
