// Claude Code's sandbox and deny rules, with what `ab`'s own sandbox hides and protects. A hook sees a command's
// line, and not what the command opens.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, isAbsolute, join, relative } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { usersGit } from "../../sandbox/git/setup.ts";
import { realPath } from "../../sandbox/paths.ts";
import { sandboxProblem } from "../../sandbox/probe.ts";
import { takeSurvey } from "../../sandbox/survey.ts";
import { baseEnvironment } from "../../system/environment.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { LaunchPlan } from "../adapter.ts";
import { policyOf } from "../plugin/plugin.ts";
import type { Settings } from "./settings.ts";

const WORKTREES = ".claude/worktrees";

/** The sandbox puts a device in the place of each of these that a project lacks, and `git add -A` fails on one. */
const PLACEHOLDERS = `
  .bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc`
  .trim()
  .split(/\s+/);

interface Sandbox {
  settings: Fields;
  variables: Record<string, string>;
  /** False if the user's settings let some commands out. */
  isWhole: boolean;
}

const literal = (text: string): string => text.replace(/[*?[\]\\]/g, "\\$&");

/** A star in a rule matches slashes, and one in a glob does not. */
function globsOf([first = "", ...rest]: string[]): string[] {
  if (rest.length === 0) return [literal(first)];
  return globsOf(rest).flatMap((tail) => ["*", "*/**/*"].map((star) => literal(first) + star + tail));
}

/** Claude Code's rules for the files that may not be read. They also reach `@file`, and what CLAUDE.md imports. */
export function readDenials({ plugin, layout }: LaunchPlan): string[] {
  if (policyOf(plugin).forbids("read")) return ["Read"];
  const tops = [literal(layout.root), `${literal(layout.root)}/${WORKTREES}/*`];
  return (layout.denied?.unreadable ?? [])
    .flatMap(({ patterns = [] }) => patterns.flatMap(globsOf))
    .flatMap((glob) => (isAbsolute(glob) ? [glob] : tops.map((top) => `${top}/${glob}`)))
    .map((glob) => `Read(/${glob})`);
}

async function whyNoSandbox({ env }: LaunchPlan, [managed]: Settings[]): Promise<string | undefined> {
  if (managed?.sandbox?.enabled === false) return "its managed settings turn it off";
  if (process.platform === "darwin") return undefined;
  const missing = ["bwrap", "socat"].filter((name) => !Bun.which(name, { PATH: env.PATH ?? "" }));
  if (missing.length > 0) return `it needs ${missing.join(" and ")} on PATH`;
  return (await sandboxProblem()) && "bubblewrap does not work here (see `ab doctor`)";
}

function whyNotWhole(sources: Settings[]): string | undefined {
  if (sources[0]?.sandbox?.allowUnsandboxedCommands) return "its managed settings let commands leave it";
  const excluded = sources.flatMap(({ sandbox }) => sandbox?.excludedCommands ?? []);
  return excluded.length > 0 ? `its settings have the excludedCommands ${excluded.join(", ")}` : undefined;
}

/** Commands outside a sandbox are high-risk, so a person sees each, unless the policy is autopilot. */
function goWithout({ plugin, layout, policy, log }: LaunchPlan, problem: string): void {
  if (plugin.withheld.includes("bash") || policyOf(plugin).forbids("bash")) return;
  const cause = `Claude Code's sandbox cannot confine commands: ${problem}`;
  if (policy === "autopilot" && layout.denied) {
    throw new Failure("HOST_REFUSED", `${cause}. So the bundle's deny rules on paths would not hold`, {
      hint: "Fix that, or pass --approval trusted to be asked about each command.",
    });
  }
  log("warn", `${cause}. So each is high-risk, and may reach any file or host.`);
}

/** Worktrees lie in `.claude`, and are ordinary folders. */
function besideWorktrees(path: string): string[] {
  if (basename(path) !== ".claude" || !statSync(path).isDirectory()) return [path];
  return readdirSync(path).flatMap((name) => (name === basename(WORKTREES) ? [] : join(path, name)));
}

async function filesystemOf({ plugin, layout }: LaunchPlan): Promise<Fields> {
  const survey = await takeSurvey(layout);
  const copies = [...survey.hidden]
    .filter((path) => isWithin(layout.root, path))
    .map((path) => join(layout.root, WORKTREES, "*", relative(layout.root, path)));
  const readOnly = [...survey.protected].map((path) => realPath(path)).filter((path) => existsSync(path));
  return {
    disabled: false,
    denyRead: [...survey.hidden, ...copies],
    allowRead: [join(plugin.dir, "skills"), ...layout.skills],
    denyWrite: readOnly.flatMap(besideWorktrees),
  };
}

/** Has git pass over the placeholders, besides what the user ignores everywhere. */
async function gitVariables({ plugin, project, env }: LaunchPlan): Promise<Record<string, string>> {
  const { ignored } = await usersGit(project, baseEnvironment(env));
  const absent = PLACEHOLDERS.filter((name) => !existsSync(join(project, name)));
  // Of the plugin, commands see only this folder.
  const file = join(plugin.dir, "skills", ".git-excludes");
  writePrivateFile(file, [...absent, ".claude/", ignored].join("\n"));
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: "core.excludesFile",
    [`GIT_CONFIG_VALUE_${index}`]: file,
  };
}

/** Undefined if commands must run without one. `sources` starts with the administrator's settings. */
export async function planSandbox(plan: LaunchPlan, sources: Settings[]): Promise<Sandbox | undefined> {
  const absence = await whyNoSandbox(plan, sources);
  const problem = absence ?? whyNotWhole(sources);
  if (problem) goWithout(plan, problem);
  if (absence) return undefined;
  const { network, variables } = plan.confinement;
  const settings = {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    autoAllowBashIfSandboxed: false,
    filesystem: await filesystemOf(plan),
    network: { allowedDomains: network === true ? ["*"] : network },
    credentials: { envVars: variables.map((name) => ({ name, mode: "deny" })) },
  };
  return { settings, variables: await gitVariables(plan), isWhole: !problem };
}
