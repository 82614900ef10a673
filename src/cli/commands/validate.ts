import { existsSync } from "node:fs";
import { join } from "node:path";
import { diagnostic, isError } from "../../bundle/diagnostics/codes.ts";
import { type OpenedBundle, openBundle } from "../../bundle/open.ts";
import { shownPath } from "../../bundle/remote/shown.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { Failure } from "../../wire/failure.ts";
import { bundlePath, DIR_FLAGS } from "../bundle.ts";
import { command } from "../command.ts";
import { askConsent, TRUST_FLAG } from "../consent.ts";
import type { Flags, Values } from "../flags.ts";
import { log, print } from "../output.ts";
import { ENV_FLAGS, POLICY_FLAGS } from "../settings/settings.ts";
import { FORMATS, type Report } from "./validate/formats.ts";

const FLAGS = {
  ...DIR_FLAGS,
  format: {
    type: "string",
    options: ["text", "json", "github", "sarif"],
    default: "text",
    description: "How to report",
  },
  strict: { type: "boolean", description: "Fail on warnings too" },
  mode: POLICY_FLAGS.mode,
  probe: { type: "boolean", description: "Also start its servers and import its tools, which runs its code" },
  ...TRUST_FLAG,
  ...ENV_FLAGS,
} as const satisfies Flags;

export default command({
  name: "validate",
  description: "Check a bundle without running any of it",
  flags: FLAGS,
  async run(flags) {
    const path = bundlePath(flags);
    const { resolved, diagnostics } = await examine(path, flags);
    const ok = flags.strict ? diagnostics.length === 0 : !diagnostics.some(isError);
    print(
      FORMATS[flags.format]({
        ok,
        diagnostics,
        path: shownPath(path),
        resolved,
        schedules: await upcoming(resolved),
      }),
    );
    process.exitCode = ok ? 0 : 1;
  },
});

async function upcoming(resolved?: ResolvedBundle): Promise<Report["schedules"]> {
  const schedules = resolved?.triggers.filter((trigger) => trigger.kind === "schedule") ?? [];
  if (schedules.length === 0) return undefined;
  const { nextTimes } = await import("../../bundle/cron.ts");
  return schedules.map((schedule) => ({ name: schedule.name, next: nextTimes(schedule, 3) }));
}

async function examine(
  path: string,
  flags: Values<typeof FLAGS>,
): Promise<Pick<Report, "resolved" | "diagnostics">> {
  let opened: OpenedBundle;
  try {
    opened = await openBundle(path, { mode: flags.mode, log });
  } catch (error) {
    // Programs read the result, so a bundle that cannot be opened gets a report too.
    if (!(error instanceof Failure)) throw error;
    return { diagnostics: [diagnostic("unopenable-bundle", { file: "." }, error.message, error.hint)] };
  }
  const { resolved } = opened;
  let { diagnostics } = resolved;
  if (flags.probe && !diagnostics.some(isError)) {
    if (resolved.origin) await askConsent(resolved, { trust: flags.trust, stored: flags });
    const { probe } = await import("./validate/probe.ts");
    diagnostics = diagnostics.concat(await probe(opened, flags));
  }
  if (resolved.hasKnowledge) {
    const { checkKnowledge } = await import("../../bundle/parts/knowledge.ts");
    diagnostics = diagnostics.concat(checkKnowledge(resolved.root));
  }
  // Cases are no part of the running agent, so only this command and `ab eval` read them.
  if (existsSync(join(resolved.root, "evals"))) {
    const { loadCases } = await import("../../evals/cases.ts");
    diagnostics = diagnostics.concat(loadCases(resolved).diagnostics);
  }
  return { resolved, diagnostics };
}
