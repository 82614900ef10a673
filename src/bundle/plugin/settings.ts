// A project's .claude/settings.json, which `ab` does not obey, but which `ab init` can bring over.
import { isRecord } from "../../wire/json.ts";
import { BUNDLE_FILES } from "../files.ts";
import { readConfig, type Table } from "../read/config.ts";
import { Reader } from "../read/reader.ts";
import type { ApprovalPolicy, CommandHook } from "../types.ts";
import { ownRules } from "./tool-names.ts";

export const CLAUDE_SETTINGS = ".claude/settings.json";

export interface ClaudeSettings {
  rules: Pick<ApprovalPolicy, "allow" | "ask" | "deny">;
  /** The rules that `ab` has no spelling for. */
  lost: string[];
  hooks?: Table;
}

/** A restriction with a wildcard that `ab` lacks had better cover too much than nothing. */
const widened = (rule: string): string => (ownRules(rule) ? rule : rule.replace(/\?|\[[^\]]*\]/g, "*"));

/** Undefined if the file is absent or broken. Its faults are Claude Code's to report. */
export function readClaudeSettings(root: string): ClaudeSettings | undefined {
  const settings = readConfig(new Reader(root), CLAUDE_SETTINGS)?.value;
  if (!settings) return undefined;
  const lost: string[] = [];
  const translate = (list: string): string[] => {
    const written = [Object(settings.permissions)[list] ?? []]
      .flat()
      .map(String)
      .map((rule) => (list === "allow" ? rule : widened(rule)));
    lost.push(...written.filter((rule) => !ownRules(rule)));
    return [...new Set(written.flatMap((rule) => ownRules(rule) ?? []))];
  };
  const rules = { allow: translate("allow"), ask: translate("ask"), deny: translate("deny") };
  const { hooks } = settings;
  return { rules, lost, ...(isRecord(hooks) && Object.keys(hooks).length > 0 && { hooks }) };
}

/** Whoever wrote a restriction there expects it to hold in this folder. */
export function reportClaudeSettings(
  reader: Reader,
  policy: ApprovalPolicy | null,
  hooks: CommandHook[],
): void {
  const settings = reader.has(".claude") ? readClaudeSettings(reader.root) : undefined;
  const place = { file: CLAUDE_SETTINGS };
  for (const list of ["deny", "ask"] as const) {
    const held = [...(policy?.[list] ?? []), ...(policy?.deny ?? [])];
    const missing = settings?.rules[list].filter((rule) => !held.includes(rule)) ?? [];
    if (missing.length === 0) continue;
    const hint = `add them to "${list}" in ${BUNDLE_FILES.APPROVAL_POLICY}: ${JSON.stringify(missing)}`;
    reader.report("not-carried-over", place, `the ${list} rules here hold only in Claude Code`, hint);
  }
  if (!settings?.hooks || hooks.length > 0) return;
  const hint = 'copy "hooks" into hooks/hooks.json';
  reader.report("not-carried-over", place, "the hooks here run only in Claude Code", hint);
}
