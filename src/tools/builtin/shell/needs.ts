// What a line of bash needs of the sandbox, and what to tell the model when git has run into its limits.
import { resolve } from "node:path";
import { zoneOf } from "../../../sandbox/layout.ts";
import { readSmallFile, realPath } from "../../../sandbox/paths.ts";
import type { Layout, Needs } from "../../../sandbox/types.ts";
import type { Assessment } from "../../tool.ts";
import { assessCommand, readLine } from "./line.ts";

const MAX_SCRIPT_BYTES = 64 * 1024;

const isSubfolder = ({ root, repository }: Layout): boolean => !!repository && repository.top !== root;

function shellScriptAt(layout: Layout, path: string): string {
  const real = realPath(resolve(layout.root, path));
  const isShown = ["workspace", "skills"].includes(zoneOf(layout, real));
  const text = (isShown && readSmallFile(real, MAX_SCRIPT_BYTES)?.toString()) || "";
  return /\bgit\b/.test(text) && (real.endsWith(".sh") || /^#!.*sh\b/.test(text)) ? text : "";
}

export function needsOf(command: string, layout: Layout): Needs {
  const { needs, scripts, mayWrite, doubt } = readLine(command);
  // Even to read, git runs what its settings name, such as a file monitor or a diff driver.
  if (needs.git && !mayWrite && !doubt && !needs.isLasting) return { ...needs, isReadOnly: true };
  // A script can change after the line was approved, so it never opens what lies beyond the workspace.
  if (needs.isLasting || isSubfolder(layout)) return needs;
  const texts = scripts.map((path) => shellScriptAt(layout, path)).filter(Boolean);
  const withScripts = texts.length > 0 ? readLine([command, ...texts].join("\n")).needs : needs;
  return withScripts.isLasting ? needs : withScripts;
}

export function assessInWorkspace(command: string, layout: Layout, isSandboxed: boolean): Assessment {
  const assessment = assessCommand(command, isSandboxed);
  if (assessment.readOnly) assessment.writes = [];
  const git = isSubfolder(layout) && readLine(command).needs.git;
  if (assessment.risk === "high" || (git !== "rewrites" && git !== "switches")) return assessment;
  return {
    ...assessment,
    risk: "high",
    reason: `git may change all of ${layout.repository?.top}, beyond the workspace`,
  };
}

/** Git reports these in words that do not say why. */
const ADVICE: [RegExp, string][] = [
  [
    /: (unsupported file type|can only add regular files)/,
    "The sandbox hides .env files, and those that a rule denies. To leave one out of `git add` or `git diff`, end it " +
      "with -- . ':!FILE'. A merge or checkout that involves one is for the user to run.",
  ],
  [
    /(\.git\/.*|unable to unlink.*|could not write config.*): (Read-only file system|Device or resource busy)/,
    "Git can change the repository and protected files only in a line that names the git command itself, and never its hooks.",
  ],
];

export const adviceOn = (output: string): string[] =>
  ADVICE.filter(([sign]) => sign.test(output.slice(-4096))).map(([, advice]) => advice);
