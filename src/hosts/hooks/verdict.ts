// Applies the bundle's policy to a host's call, as far as that host can be made to follow it.

import { allowFlags, type Verdict } from "../../agent/pipeline/policy.ts";
import type { Fields } from "../../wire/native.ts";
import { policyOf } from "../plugin/plugin.ts";
import { callsOf, type HostCall, nativeTool, type Occasion } from "./calls.ts";
import type { Ruling } from "./output.ts";

/** These put a question to the user themselves, which "allow" would skip. */
const isDialog = (call: HostCall, { host }: Occasion): boolean =>
  call.tool === "ask" || host.harmless.includes(call.tool);

function asksAnyway({ host, plugin, payload }: Occasion, isStrict: boolean): boolean {
  if (!plugin.attachment || payload.permission_mode === "bypassPermissions") return false;
  return host.asksAnyway?.(nativeTool(host, payload.tool_name)?.tool, isStrict) ?? false;
}

function cannotAsk({ host, plugin }: Occasion, { reason, rules }: Verdict): Ruling {
  const remedies = [
    `\`ab agent --host ${host.name} --approval strict\`, where ${host.title} asks first`,
    plugin.attachment && allowFlags(rules),
  ];
  return {
    outcome: "deny",
    reason:
      `This call needs approval${reason ? ` (${reason})` : ""}, and ${host.title} cannot be made to ask for it. ` +
      `The user can do it by hand, or start again with ${remedies.filter(Boolean).join(", or with ")}.`,
  };
}

/** `input` is the call's input if a hook has changed it. */
export async function applyPolicy(occasion: Occasion, input?: Fields): Promise<Ruling> {
  const { host, plugin, payload } = occasion;
  const { attachment, approval, withheld } = plugin;
  const calls = callsOf(occasion, input);
  const absent = calls.find(({ tool }) => withheld.includes(tool));
  if (absent) return { outcome: "deny", reason: `Denied: this agent has no "${absent.tool}" tool` };
  if (!attachment && approval.deny.length + approval.ask.length === 0) return { outcome: "continue" };

  const { assess } = await import("./assess.ts");
  const policy = policyOf(plugin);
  const isRequest = payload.hook_event_name === "PermissionRequest";
  // A request to leave the sandbox looks like any other.
  const isSandboxed = host.hasSandbox && !isRequest;
  const verdicts = await Promise.all(
    calls.map(async (call) => policy.decide(call.tool, await assess(call, occasion, isSandboxed), [])),
  );
  const denial = verdicts.find(({ decision }) => decision === "deny");
  if (denial) return { outcome: "deny", reason: `Denied: ${denial.reason}` };

  const isStrict = policy.effective.policy === "strict";
  const question = verdicts.find(({ decision }) => decision === "ask");
  if (question) {
    const rules = verdicts.flatMap((verdict) => (verdict.decision === "ask" ? verdict.rules : []));
    const needsUser = { tool: calls[verdicts.indexOf(question)]?.tool ?? "", rules };
    if (!host.hookDecides && !asksAnyway(occasion, isStrict)) {
      return { ...cannotAsk(occasion, question), needsUser };
    }
    const reason = question.reason ?? `the ${plugin.name} agent's policy is ${policy.effective.policy}`;
    const approval = { decision: "ask", reason } as const;
    // Whether Codex asks shows only when it sends its request.
    return { outcome: "continue", approval, ...((host.hookDecides || isRequest) && { needsUser }) };
  }

  // Unless Codex asks about everything, it asks about a command or a patch only to let it out of its sandbox.
  const isEscape = isRequest && !isStrict && nativeTool(host, payload.tool_name) !== undefined;
  const isHostsChoice =
    isEscape || payload.permission_mode === "plan" || calls.some((call) => isDialog(call, occasion));
  return { outcome: "continue", ...(attachment && !isHostsChoice && { approval: { decision: "allow" } }) };
}
