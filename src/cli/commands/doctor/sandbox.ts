// Whether commands can be confined here, and what to do if not.

import { realpathSync } from "node:fs";
import { hasSeatbelt, sandboxProblem } from "../../../sandbox/probe.ts";
import { readProc } from "../../../sandbox/processes.ts";
import { distrustFolder, findProgram } from "../../../sandbox/programs.ts";
import { type Finding, ok, warning } from "./finding.ts";

/** The release that fixed CVE-2026-87766 (GHSA-pxhw-h44j-8pfx). */
const FIXED_IN = "0.12.0";

const UPDATE = `Install bubblewrap ${FIXED_IN} or later, unless your distribution says that its package has the fix.`;

/** No here-document, which would not survive being indented. */
const profileFor = (bwrap: string): string =>
  [
    "AppArmor restricts user namespaces here. To let bubblewrap use them, run:",
    "printf '%s\\n' 'abi <abi/4.0>,' \\",
    `  'profile bwrap ${bwrap} flags=(unconfined) {' \\`,
    "  '  userns,' '}' | sudo tee /etc/apparmor.d/bwrap",
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap",
  ].join("\n");

export async function checkSandbox(
  versionOf: (program: string) => Promise<string | undefined>,
): Promise<Finding> {
  // It is where `ab agent` would work.
  distrustFolder(process.cwd());
  const bwrap = process.platform === "linux" ? findProgram("bwrap") : null;
  const [problem, printed] = await Promise.all([sandboxProblem(), bwrap && versionOf(bwrap)]);
  if (await hasSeatbelt()) return warning("Seatbelt confines commands, but each is high-risk", problem);
  const version = printed?.match(/\d+\.\d+\.\d+/)?.[0];
  const flaw =
    version &&
    Bun.semver.order(version, FIXED_IN) < 0 &&
    `bubblewrap ${version} predates the fix for CVE-2026-87766, by which a link can make it create files outside the sandbox`;
  if (!problem) return flaw ? warning(flaw, UPDATE) : ok("bubblewrap works");
  const isRestricted = readProc("sys/kernel/apparmor_restrict_unprivileged_userns").trim() === "1";
  const fixes = [
    problem,
    flaw && `Also, ${flaw}. ${UPDATE}`,
    bwrap && isRestricted && profileFor(realpathSync(bwrap)),
  ];
  return warning("none, so every command is high-risk", fixes.filter(Boolean).join("\n"));
}
