import { canDeny, type HookName } from "../../wire/hooks.ts";
import type { TraceDraft } from "./trace.ts";

export interface HookEnd {
  outcome: string;
  tool?: string;
  reason?: string;
}

/** How the end of a hook reads in the trace, whether it ran in `ab` or in a host. */
export function hookOutcome(
  name: HookName,
  { outcome, tool, reason }: HookEnd,
): Pick<TraceDraft, "summary" | "status" | "details"> {
  if (outcome !== "deny") return { summary: outcome, status: "ok", details: { outcome } };
  if (!canDeny(name)) return { summary: "deny, which has no effect", status: "ok", details: { outcome } };
  const summary = `denied${tool ? ` ${tool}` : ""}${reason ? `: ${reason}` : ""}`;
  return { summary, status: "error", details: { outcome, tool, reason } };
}
