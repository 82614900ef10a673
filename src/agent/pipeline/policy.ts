// Decides whether a call runs, is refused or needs a person's answer.

import { posix } from "node:path";
import {
  exactRule,
  matchesSubject,
  matchesTool,
  parseRule,
  type Rule,
  stopsSubject,
} from "../../bundle/rules.ts";
import type { ApprovalPolicy, PolicyName } from "../../bundle/types.ts";
import type { Assessment } from "../../tools/tool.ts";
import { Failure } from "../../wire/failure.ts";
import { shellWord } from "../../wire/text.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";

export interface OperatorPolicy {
  approval?: PolicyName;
  maxApproval: PolicyName;
  allow: string[];
}

export interface Verdict {
  decision: "allow" | "ask" | "deny";
  /** True if it takes an allow rule to allow the call. */
  isByRule?: boolean;
  /** True if one of the bundle's allow rules covers the call, and the operator's ceiling overrides it. */
  isCapped?: boolean;
  reason?: string;
  /** The narrowest allow rules that would permit the call. Empty if none can. */
  rules: string[];
}

export interface Policy {
  effective: ApprovalPolicy;
  /** What the operator's ceiling took from the bundle's policy. */
  notices: string[];
  /** True if every call of the tool is denied, whatever its input. */
  forbids(tool: string): boolean;
  /** Why a deny or ask rule on a path covers this file, if one does. */
  stops(tool: "read" | "write", assessment: Assessment): string | undefined;
  /** The same policy, as if the bundle had these allow rules too. */
  allowing(rules: string[]): Policy;
  /** `granted` holds the rules that the user allowed with "always". */
  decide(tool: string, assessment: Assessment, granted: string[]): Verdict;
}

/** The risks that each policy runs without asking. */
const UNASKED: Record<PolicyName, Assessment["risk"][]> = {
  strict: ["none"],
  trusted: ["none", "low", "medium"],
  autopilot: ["none", "low", "medium", "high"],
};

const ALLOWED: Verdict = { decision: "allow", rules: [] };

/** The flags that would permit what `rules` do, ready to paste into a shell. */
export const allowFlags = (rules: string[]): string =>
  rules.map((rule) => `--allow ${shellWord(rule)}`).join(" ");

function parseRules(texts: string[], origin: string, code = "BAD_RULE"): Rule[] {
  return texts.map((text) => {
    const rule = parseRule(text);
    if ("problem" in rule) {
      throw new Failure(code, `${origin}: "${text}" is not a rule`, { hint: rule.problem });
    }
    return rule;
  });
}

const rulesFor = (rules: Rule[], tool: string, fullName = tool): Rule[] =>
  rules.filter((rule) => matchesTool(rule.tool, tool) || matchesTool(rule.tool, fullName));

/** One subject, in any spelling, is enough to stop a call. */
function findStop(rules: Rule[], { subjects = [], aliases = [] }: Assessment): Rule | undefined {
  const spellings = [...subjects, ...aliases];
  return rules.find((rule) => !rule.patterns || spellings.some((subject) => stopsSubject(rule, subject)));
}

/** Whose rules on paths stop a tool too, since it does the same to a file. */
const KINDRED = new Map([
  ["write", ["edit"]],
  ["edit", ["write", "read"]],
  [">", ["write", "edit"]],
  ["<", ["read"]],
]);

/** A rule on a path holds for every way to it, a shell's redirections included. */
function findPathStop(rules: Rule[], tool: string, assessment: Assessment): Rule | undefined {
  const tools = builtinOf(tool)?.reveals ? ["read"] : KINDRED.get(tool);
  const kindred = rules.filter((rule) => rule.patterns && tools?.includes(rule.tool));
  if (tool !== "bash") return findStop(kindred, assessment);
  return (assessment.aliases ?? [])
    .filter((alias) => /^[<>] /.test(alias))
    .map((alias) =>
      findPathStop(rules, alias.charAt(0), {
        ...assessment,
        subjects: [posix.normalize(alias.slice(2))],
        aliases: [],
      }),
    )
    .find(Boolean);
}

/** The rules that must be added to `rules` before every subject is allowed. */
function missingRules(rules: Rule[], tool: string, { subjects = [], opaque }: Assessment): string[] {
  if (rules.some((rule) => !rule.patterns)) return [];
  if (subjects.length === 0) return [tool];
  return [...new Set(subjects)]
    .filter((subject) => !rules.some((rule) => matchesSubject(rule, subject, opaque)))
    .map((subject) => exactRule(tool, subject));
}

/** Of the calls that an allow rule could spare a question. Every fetch, for one, is high-risk. */
function leastRisk(text: string): Assessment["risk"] {
  const rule = parseRule(text);
  return "tool" in rule && builtinOf(rule.tool)?.risk === "high" ? "high" : "low";
}

function applyCeiling(
  bundle: ApprovalPolicy,
  operator: OperatorPolicy,
): Pick<Policy, "effective" | "notices"> {
  const ceiling = `--max-approval is ${operator.maxApproval}`;
  const isCapped = UNASKED[bundle.policy].length > UNASKED[operator.maxApproval].length;
  const policy = operator.approval ?? (isCapped ? operator.maxApproval : bundle.policy);
  const idle = bundle.allow.filter((text) => !UNASKED[operator.maxApproval].includes(leastRisk(text)));
  const notices: string[] = [];
  if (isCapped && !operator.approval) {
    notices.push(`The bundle asks for the ${bundle.policy} policy, but ${ceiling}, so it runs as ${policy}.`);
  }
  if (idle.length > 0 && policy !== "autopilot") {
    notices.push(`These allow rules of the bundle have no effect, because ${ceiling}: ${idle.join(", ")}`);
  }
  const allow = [...bundle.allow.filter((text) => !idle.includes(text)), ...operator.allow];
  const { readsFreely, ...rules } = bundle;
  const readsUnasked = readsFreely && !operator.approval && operator.maxApproval !== "strict";
  return { effective: { ...rules, policy, allow, ...(readsUnasked && { readsFreely }) }, notices };
}

export function createPolicy(bundle: ApprovalPolicy, operator: OperatorPolicy): Policy {
  const { effective, notices } = applyCeiling(bundle, operator);
  const operatorAllow = parseRules(operator.allow, "--allow", "USAGE");
  const bundleAllow = parseRules(bundle.allow, "allow");
  const ask = parseRules(bundle.ask, "ask");
  const deny = parseRules(bundle.deny, "deny");

  function decideByStops(tool: string, assessment: Assessment): Verdict | undefined {
    const stopIn = (rules: Rule[]): Rule | undefined =>
      findStop(rulesFor(rules, tool, assessment.fullName), assessment) ??
      findPathStop(rules, tool, assessment);
    const denying = stopIn(deny);
    if (denying) return { decision: "deny", reason: `the rule "${denying.text}" denies it`, rules: [] };
    if (assessment.risk === "none") return ALLOWED;
    const asking = stopIn(ask);
    if (asking) return { decision: "ask", reason: `the rule "${asking.text}" asks for approval`, rules: [] };
    const [doubtful] = assessment.opaque ? rulesFor([...deny, ...ask], tool) : [];
    if (!doubtful) return undefined;
    const reason = `${assessment.reason}, so the rule "${doubtful.text}" cannot be checked`;
    return { decision: "ask", reason, rules: [] };
  }

  function decideByAllows(tool: string, assessment: Assessment, granted: string[]): Verdict {
    if (UNASKED[effective.policy].includes(assessment.risk)) return ALLOWED;
    const own = rulesFor([...operatorAllow, ...parseRules(granted, "always")], tool);
    const all = [...own, ...rulesFor(bundleAllow, tool)];
    const isWithinCeiling = UNASKED[operator.maxApproval].includes(assessment.risk);
    const onlyReads = assessment.risk === "low" || (assessment.risk === "medium" && assessment.readOnly);
    if (effective.readsFreely && onlyReads) return ALLOWED;
    const rules = missingRules(isWithinCeiling ? all : own, tool, assessment);
    if (rules.length === 0) return { ...ALLOWED, isByRule: true };
    if (missingRules(all, tool, assessment).length > 0) {
      return { decision: "ask", reason: assessment.reason, rules };
    }
    const capped = `the bundle allows it, but --max-approval is ${operator.maxApproval}`;
    const reason = assessment.reason ? `${assessment.reason}; ${capped}` : capped;
    return { decision: "ask", isCapped: true, reason, rules };
  }

  return {
    effective,
    notices,
    allowing: (rules) => createPolicy({ ...bundle, allow: [...bundle.allow, ...rules] }, operator),
    forbids: (tool) => rulesFor(deny, tool).some((rule) => !rule.patterns),
    stops(tool, assessment) {
      const onPaths = [...deny, ...ask].filter(({ patterns }) => patterns);
      const rule = findStop(rulesFor(onPaths, tool), assessment) ?? findPathStop(onPaths, tool, assessment);
      return rule && `the rule "${rule.text}" covers it`;
    },
    decide: (tool, assessment, granted) =>
      decideByStops(tool, assessment) ?? decideByAllows(tool, assessment, granted),
  };
}
