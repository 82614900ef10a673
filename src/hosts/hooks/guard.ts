// Decides on a call. A host runs its hooks at once and takes the change of whichever ends last, so the call that
// ours was shown need not be the call that runs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Hooks, joinNotes } from "../../agent/pipeline/hooks.ts";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import { runToolHook } from "./bundle-hooks.ts";
import { nativeTool, type Occasion } from "./calls.ts";
import type { Ruling } from "./output.ts";
import { applyPolicy } from "./verdict.ts";

/** The bundle's hook first, then its rules on the input as the hook left it. */
async function check(occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  const { host, payload, run } = occasion;
  const hooked = runToolHook("tool/before", occasion, hooks);
  // Most hooks change nothing, so the call is assessed as it stands while the hook's process starts.
  const unchanged = applyPolicy(occasion);
  await Promise.allSettled([hooked, unchanged]);
  const ruling = await hooked;
  if (ruling.outcome === "deny") return ruling;
  const changed = ruling.updatedInput as Fields | undefined;
  if ((changed || ruling.approval) && host.denyOnly.includes(payload.hook_event_name)) {
    const reason = `A hook would change this call or have it asked about, and here ${host.title} can do neither.`;
    return { outcome: "deny", reason };
  }
  const verdict = await (changed ? applyPolicy(occasion, changed) : unchanged);
  if (verdict.outcome === "deny") return verdict;
  const watched: Ruling = run.watchFolder
    ? (await import("./watched.ts")).watchCall(occasion, run.watchFolder, changed)
    : { outcome: "continue" };
  if (watched.outcome === "deny") return watched;
  const isSearch = nativeTool(host, payload.tool_name)?.tool === "grep";
  const narrowed = isSearch && (await (await import("./reading.ts")).narrowSearch(occasion, changed));
  return {
    ...ruling,
    ...verdict,
    approval: ruling.approval ?? verdict.approval,
    updatedInput: narrowed || changed,
    additionalContext: joinNotes(ruling.additionalContext, watched.additionalContext),
  };
}

/** Exists once exactly this call has been approved. */
function approvalFile({ plugin, payload }: Occasion, input: unknown = payload.tool_input): string {
  const fields = Object.entries(Object(input)).sort(([a], [b]) => a.localeCompare(b));
  return join(plugin.dir, "approved", sha256(JSON.stringify([payload.cwd, payload.tool_name, fields])));
}

export async function guardCall(occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  const { payload, run } = occasion;
  const first: Ruling = run.hooks?.length
    ? await (await import("./rivals.ts")).runRivals(run.hooks, occasion)
    : { outcome: "continue" };
  if (first.outcome === "deny") return first;
  const tool_input = (first.updatedInput as Fields | undefined) ?? payload.tool_input;
  const ruling = await check({ ...occasion, payload: { ...payload, tool_input } }, hooks);
  if (ruling.outcome === "deny") return ruling;
  if (run.recheck && ruling.approval?.decision === "allow") {
    writePrivateFile(approvalFile(occasion, ruling.updatedInput), "");
  }
  return {
    ...ruling,
    updatedInput: ruling.updatedInput ?? first.updatedInput,
    additionalContext: joinNotes(first.additionalContext, ruling.additionalContext),
  };
}

/** Whether one of the user's own ask rules, such as `Bash(git push:*)`, may be why the host asks. */
function isUsersQuestion(rules: string[], { payload }: Occasion): boolean {
  const { tool_name: name = "", tool_input: { command } = {} } = payload;
  return rules.some((rule) => {
    const [, tool = "", start = ""] = /^([^(*]*)\(?([^*:)]*)/.exec(rule) ?? [];
    // A rule for Edit covers every tool that writes.
    const isSameTool = name.startsWith(tool) || (tool === "Edit" && /Write|Edit/.test(name));
    return isSameTool && (typeof command !== "string" || command.includes(start.trim()));
  });
}

/** The host is about to ask its user about a call, in its final form. */
export async function guardRequest(occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  const { host, run } = occasion;
  if (!host.hookDecides) return applyPolicy(occasion);
  if (!run.recheck) return { outcome: "continue" };
  const ruling: Ruling = existsSync(approvalFile(occasion))
    ? { outcome: "continue", approval: { decision: "allow" } }
    : await check(occasion, hooks);
  return isUsersQuestion(run.recheck.usersAsks, occasion) ? { ...ruling, approval: undefined } : ruling;
}
