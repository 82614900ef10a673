// Asks the policy about a tool before any call of it is made.

import { matchesTool, parseRule, type Rule } from "../../../bundle/rules.ts";
import type { Assessment, Tool } from "../../../tools/tool.ts";
import type { RouteApproval } from "../../../wire/dev/routes.ts";
import { builtinOf } from "../../../wire/tools/builtin-tools.ts";
import type { Epoch } from "../../project/epoch.ts";
import { toolContext } from "../../project/tool-context.ts";

export async function approvalOf(epoch: Epoch, tool: Tool): Promise<RouteApproval> {
  const { agent, bundle, scope } = epoch;
  const builtin = tool.origin.server === "builtin" ? builtinOf(tool.name) : undefined;
  const context = toolContext(epoch, {
    id: scope.sessionId,
    signal: new AbortController().signal,
    progress() {},
  });
  const usual: Assessment = builtin ? { risk: builtin.risk } : await tool.assess({}, context);

  /** A rule's pattern, less its wildcards, stands for the calls that it covers. */
  async function isCapped({ patterns: [pieces] = [] }: Rule): Promise<boolean> {
    let assessment = usual;
    if (builtin && pieces) {
      const subject = pieces.join("");
      assessment =
        builtin.pattern === "command"
          ? await tool.assess({ [builtin.subject]: subject }, context)
          : { ...usual, subjects: [subject] };
    }
    return agent.policy.decide(tool.name, assessment, []).isCapped === true;
  }

  const rules = bundle.policies.approval.allow
    .map(parseRule)
    .filter((rule): rule is Rule => "tool" in rule && matchesTool(rule.tool, tool.name));
  const allowRules = await Promise.all(
    rules.map(async (rule) => ({ rule: rule.text, isCapped: await isCapped(rule) })),
  );
  const { decision, reason } = agent.policy.decide(tool.name, usual, []);
  return {
    risk: usual.risk,
    decision,
    reason,
    varies: decision !== "deny" && Boolean(builtin?.pattern),
    allowRules,
  };
}
