// Every fault in a policy is an error, and what stands in for a broken one allows nothing.
import { basename } from "node:path";
import { formatHost, HOST_SYNTAX, parseHostPattern } from "../../system/host-list.ts";
import { isError, type Place } from "../diagnostics/codes.ts";
import { BUNDLE_FILES } from "../files.ts";
import { type Config, readConfig } from "../read/config.ts";
import { checkDuration, readFields } from "../read/fields.ts";
import type { Reader } from "../read/reader.ts";
import { exactRule, matchesSubject, parseRule, type Rule } from "../rules.ts";
import { ApprovalFile, SandboxFile } from "../schemas.ts";
import { checkToolName, type KnownNames } from "../tool-names.ts";
import type { ApprovalPolicy, SandboxPolicy, Subagent } from "../types.ts";

export const defaultApproval = (): ApprovalPolicy => ({ policy: "strict", allow: [], ask: [], deny: [] });

/** Text copied from a web page has these, and a rule with one would look right and match nothing. */
const INVISIBLE = /[\u00a0\u200b\u202f\ufeff]/;
const INVISIBLE_PROBLEM = "it has a non-breaking or zero-width space; type it again";

/** ChainlessChain's spellings, and ours. */
const SPELLINGS = [
  ["ttlMs", "ttl"],
  ["idleTtlMs", "idleTimeout"],
] as const;

export function readApprovalPolicy(
  reader: Reader,
  known: KnownNames,
  subagents: Subagent[],
): ApprovalPolicy | null {
  const reported = reader.diagnostics.length;
  const policy = readRules(reader, known, subagents);
  return reader.diagnostics.slice(reported).some(isError) ? { ...defaultApproval(), deny: ["*"] } : policy;
}

function readRules(reader: Reader, known: KnownNames, subagents: Subagent[]): ApprovalPolicy | null {
  const config = readConfig(reader, BUNDLE_FILES.APPROVAL_POLICY);
  if (!config) return null;
  const policy = { ...defaultApproval(), ...readFields(reader, config, ApprovalFile, () => true) };
  for (const list of ["allow", "ask", "deny"] as const) {
    for (const [index, text] of policy[list].entries()) {
      const rule = INVISIBLE.test(text) ? { problem: INVISIBLE_PROBLEM } : parseRule(text);
      const place = config.at([list, index]);
      if ("problem" in rule) reader.report("malformed-rule", place, `"${text}" is not a rule`, rule.problem);
      else {
        checkToolName(reader, place, rule.tool, known, list === "allow" ? undefined : "unknown-restriction");
        if (list !== "allow" && rule.tool === "task") checkSubagentName(reader, place, rule, subagents);
      }
    }
  }
  return policy;
}

/** A rule that goes by a subagent's file, where it has another name, would look right and stop nothing. */
function checkSubagentName(reader: Reader, place: Place, rule: Rule, subagents: Subagent[]): void {
  if (subagents.some(({ name }) => matchesSubject(rule, name))) return;
  const meant = subagents.find(({ file }) => matchesSubject(rule, basename(file, ".md")));
  if (!meant) return;
  const message = `this rule stops nothing: ${meant.file} is named "${meant.name}"`;
  reader.report("unknown-restriction", place, message, `write ${exactRule("task", meant.name)}`);
}

export function readSandboxPolicy(reader: Reader): Partial<SandboxPolicy> | null {
  const config = readConfig(reader, BUNDLE_FILES.SANDBOX_POLICY);
  if (!config) return null;
  const fields = readFields(reader, config, SandboxFile, () => true);
  for (const key of [...SPELLINGS.flat(), "maxRunMs"] as const) {
    checkDuration(reader, config.at([key]), key, fields[key]);
  }
  for (const [theirs, ours] of SPELLINGS) {
    if (fields[theirs] === undefined) continue;
    if ((fields[ours] ?? fields[theirs]) !== fields[theirs]) {
      const message = `"${theirs}" is another spelling of "${ours}", which has a different value`;
      reader.report("duplicate-key", config.at([theirs], "key"), message, "keep one");
    }
    fields[ours] ??= fields[theirs];
    delete fields[theirs];
  }
  if (Array.isArray(fields.network)) fields.network = readHosts(reader, config, fields.network);
  return fields;
}

/** Each in its one spelling, so that consent shows a look-alike name for what it is. */
function readHosts(reader: Reader, config: Config, entries: string[]): string[] | false {
  const hosts = entries.flatMap((entry, index) => {
    const pattern = parseHostPattern(entry);
    if (pattern) return formatHost(pattern);
    const message = `${JSON.stringify(entry)} is not a host`;
    reader.report("invalid-value", config.at(["network", index]), message, HOST_SYNTAX);
    return [];
  });
  return hosts.length > 0 && [...new Set(hosts)];
}
