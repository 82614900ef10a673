// Applies the bundle's policy to a host's call, as far as that host can be made to follow it.

import { allowFlags, type Policy, type Verdict } from "../../agent/pipeline/policy.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { limits } from "../plugin/gaps.ts";
import { policyOf, ruleFor } from "../plugin/plugin.ts";
import { callsOf, type HostCall, nativeTool, type Occasion } from "./calls.ts";
import type { Ruling } from "./output.ts";

/** These put a question to the user themselves, which "allow" would skip. */
const isDialog = (call: HostCall, { host }: Occasion): boolean =>
  call.tool === "ask" || host.harmless.includes(call.tool);

/** An installed plugin is one among others, so it says who is speaking. */
const denied = ({ plugin }: Occasion, reason = ""): Ruling => ({
  outcome: "deny",
  reason: `Denied${plugin.attachment ? "" : ` by the ${plugin.name} plugin`}: ${reason}`,
});

function canAsk({ host, plugin, payload, run }: Occasion, isStrict: boolean): boolean {
  if (host.denyOnly.includes(payload.hook_event_name)) return false;
  if (host.hookDecides) return true;
  if (!plugin.attachment || payload.permission_mode === "bypassPermissions") return false;
  return host.asksAnyway?.(payload.tool_name ?? "", isStrict, run) ?? false;
}

function cannotAsk(occasion: Occasion, { reason, rules }: Verdict): Ruling {
  const { host, plugin, payload, run } = occasion;
  const remedies = [
    host.asksAnyway?.(payload.tool_name ?? "", true, run) &&
      `\`ab agent --host ${host.name} --approval strict\`, where ${host.title} asks first`,
    plugin.attachment && allowFlags(rules),
  ].filter(Boolean);
  const restart = remedies.length > 0 ? `, or start again with ${remedies.join(", or with ")}` : "";
  const need = `this call needs approval${reason ? ` (${reason})` : ""}`;
  return denied(
    occasion,
    `${need}, and ${host.title} cannot be made to ask for it. The user can do it by hand${restart}.`,
  );
}

/** Why the agent may not do this kind of work at all, if it may not. */
function whyAbsent(
  { tool, reaches = [] }: HostCall,
  { plugin, payload }: Occasion,
  policy: Policy,
): string | undefined {
  if (plugin.withheld.includes(tool)) return `this agent has no "${tool}" tool`;
  const isAbsent = (name: string): boolean => plugin.withheld.includes(name) || policy.forbids(name);
  // A skill, for one, can start a subagent with no call that says so.
  if (payload.agent_id && isAbsent("task")) return "this agent has no subagents";
  const absent = reaches.find(isAbsent);
  return absent && `this agent has no "${absent}" tool, and ${tool} may do the same`;
}

async function decide(call: HostCall, occasion: Occasion, policy: Policy): Promise<Verdict> {
  const { host, plugin, payload, run } = occasion;
  // Where no hook decides, a request to leave the sandbox looks like any other.
  const mayLeave = !host.hookDecides && payload.hook_event_name === "PermissionRequest";
  const isSandboxed = (run.isSandboxed ?? host.alwaysSandboxed) && !mayLeave;
  const assessment = await (await import("./assess.ts")).assess(call, occasion, isSandboxed);
  if (assessment.refusal) return { decision: "deny", reason: assessment.refusal, rules: [] };
  const verdict = policy.decide(call.tool, assessment, []);
  const unchecked = verdict.decision !== "deny" && ruleFor(plugin, call.reaches ?? []);
  if (!unchecked) return verdict;
  const reason = `${assessment.reason}, so the rule "${unchecked.text}" cannot be checked`;
  return { decision: "ask", reason, rules: [] };
}

/** `input` is the call's input if a hook has changed it. */
export async function applyPolicy(
  occasion: Occasion,
  input = occasion.payload.tool_input ?? {},
): Promise<Ruling> {
  const { host, plugin, payload } = occasion;
  const calls = callsOf(occasion, input);
  if (!plugin.attachment && limits(plugin).length === 0) return { outcome: "continue" };
  if (host.leavesSession?.(payload.tool_name ?? "", input)) {
    return denied(occasion, "this would go on outside the session, where the agent's rules do not hold");
  }
  const policy = policyOf(plugin);
  const absence = calls.map((call) => whyAbsent(call, occasion, policy)).find(Boolean);
  if (absence) return denied(occasion, absence);

  const verdicts = await Promise.all(calls.map((call) => decide(call, occasion, policy)));
  const denial = verdicts.find(({ decision }) => decision === "deny");
  if (denial) return denied(occasion, denial.reason);

  const isRequest = payload.hook_event_name === "PermissionRequest";
  const isStrict = policy.effective.policy === "strict";
  const question = verdicts.find(({ decision }) => decision === "ask");
  if (question) {
    const rules = verdicts.flatMap((verdict) => (verdict.decision === "ask" ? verdict.rules : []));
    const needsUser = { tool: calls[verdicts.indexOf(question)]?.tool ?? "", rules };
    if (!isRequest && !canAsk(occasion, isStrict)) return { ...cannotAsk(occasion, question), needsUser };
    const reason = question.reason ?? `the ${plugin.name} agent's policy is ${policy.effective.policy}`;
    const approval = { decision: "ask", reason } as const;
    // Whether Codex asks shows only when it sends its request.
    return { outcome: "continue", approval, ...((host.hookDecides || isRequest) && { needsUser }) };
  }

  // Unless Codex asks about everything, it asks about a command or a patch only to let it out of its sandbox.
  const isEscape =
    isRequest && !host.hookDecides && !isStrict && nativeTool(host, payload.tool_name) !== undefined;
  const isPlanning =
    payload.permission_mode === "plan" && calls.some(({ tool }) => builtinOf(tool)?.kind !== "read");
  const isHostsChoice = isEscape || isPlanning || calls.some((call) => isDialog(call, occasion));
  return {
    outcome: "continue",
    ...(plugin.attachment && !isHostsChoice && { approval: { decision: "allow" } }),
  };
}
