// Plan mode. The model keeps the same tools, so that its prompt stays cached, and the pipeline refuses the calls.
import { GIT_READERS, READERS } from "../../tools/builtin/shell/readers.ts";
import type { Assessment, Tool } from "../../tools/tool.ts";

export const PLAN_RULES = `Only tools that read will run, and in bash only ${READERS.join(", ")} and git ${GIT_READERS.join("/")}.`;

/** No policy, rule or approval widens this. */
export const onlyReads = (tool: Tool, { risk, readOnly }: Assessment): boolean =>
  readOnly ?? (tool.parallel || risk === "none");
