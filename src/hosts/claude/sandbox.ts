// Claude Code's sandbox and deny rules, with what `ab`'s own sandbox hides and protects. A hook sees a command's
// line, and not what the command opens.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, isAbsolute, join, relative } from "node:path";
import { BUNDLE_FILES, isWithin } from "../../bundle/files.ts";
import { namedPaths } from "../../sandbox/path-rules.ts";
import { sandboxProblem } from "../../sandbox/probe.ts";
import { assessPlace, locate } from "../../tools/builtin/files/place.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { LaunchPlan } from "../adapter.ts";
import { type Bounds, boundsOf, globsOf, isInAny, isMissing, missingParts } from "../bounds.ts";
import { gitVariables } from "../git.ts";
import { policyOf } from "../plugin/plugin.ts";
import { secretsFolder } from "../watch/record.ts";
import { configFolder, type Settings } from "./settings.ts";

const WORKTREES = ".claude/worktrees";

/** The sandbox puts a device in the place of each of these that a project lacks, and `git add -A` fails on one. */
const PLACEHOLDERS = `
  .bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc`
  .trim()
  .split(/\s+/);

/** What commands need of Claude Code's own folder. */
const SHOWN = ["skills", "plugins/cache", "shell-snapshots"];

interface Sandbox {
  settings: Fields;
  variables: Record<string, string>;
  /** False if the user's settings let some commands out. */
  isWhole: boolean;
}

const literal = (text: string): string => text.replace(/[*?[\]\\]/g, "\\$&");

/** Of the plugin, commands see only this folder. */
const skillsOf = ({ plugin }: LaunchPlan): string => join(plugin.dir, "skills");

export const claudeBounds = (plan: LaunchPlan): Bounds =>
  boundsOf(plan, [skillsOf(plan), ...SHOWN.map((name) => join(configFolder(plan), name))]);

/** What a command may not create. The sandbox puts a placeholder there while one runs. */
function reservedPaths(plan: LaunchPlan, bounds: Bounds): string[] {
  const { root, denied } = plan.layout;
  // `ab dev` watches its bundle, and would load the placeholder.
  const servers = plan.plugin.attachment?.sourceRoot ? [] : missingParts(plan, [BUNDLE_FILES.MCP_JSON]);
  const named = namedPaths(root, denied?.unwritable).filter(
    (path) => isWithin(root, path) && isMissing(path),
  );
  return [...servers, ...named].filter((path) => !isInAny([...bounds.protected, ...bounds.hidden], path));
}

/** All of `path` but `kept`. */
function around(path: string, kept: string): string[] {
  if (path === kept) return [];
  if (!isWithin(path, kept) || !statSync(path).isDirectory()) return [path];
  return readdirSync(path).flatMap((name) => around(join(path, name), kept));
}

/** The workspace's hidden files, and the secret ones that the model may not read unasked. */
function withheldFiles(plan: LaunchPlan, { hidden }: Bounds): string[] {
  const { layout, plugin } = plan;
  const policy = policyOf(plugin);
  function isWithheld(path: string): boolean {
    const place = locate(layout, path);
    if (place.zone === "hidden") return true;
    return policy.decide("read", assessPlace(layout, place, "read"), []).decision !== "allow";
  }
  return hidden
    .filter((path) => isWithin(layout.root, path) && isWithheld(path))
    .flatMap((path) => around(path, skillsOf(plan)))
    .map((path) => relative(layout.root, path));
}

/**
 * Claude Code's rules for the files that may not be read. Only these reach what CLAUDE.md imports, and `@file` in a
 * skill, where it asks nobody and runs no hook.
 */
export function readDenials(plan: LaunchPlan, bounds: Bounds): string[] {
  const { plugin, layout } = plan;
  if (policyOf(plugin).forbids("read")) return ["Read"];
  const tops = [literal(layout.root), `${literal(layout.root)}/${WORKTREES}/*`];
  return (layout.denied?.unreadable ?? [])
    .flatMap(({ patterns = [] }) => patterns.flatMap((pattern) => globsOf(pattern, literal)))
    .concat(withheldFiles(plan, bounds).map(literal))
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
const besideWorktrees = (path: string): string[] =>
  basename(path) === ".claude" ? around(path, join(path, basename(WORKTREES))) : [path];

function filesystemOf(plan: LaunchPlan, bounds: Bounds): Fields {
  const { root, skills } = plan.layout;
  const copies = bounds.hidden
    .filter((path) => isWithin(root, path))
    .map((path) => join(root, WORKTREES, "*", relative(root, path)));
  // The sandbox looks for a pattern's files before each command, and follows links.
  const newSecrets = join(literal(secretsFolder(plan.watch.folder)), "*");
  return {
    disabled: false,
    denyRead: [...bounds.closed, ...bounds.hidden, ...bounds.laterSecrets, ...copies, newSecrets],
    allowRead: [
      ...new Set([skillsOf(plan), ...skills, ...bounds.shown.filter((path) => isInAny(bounds.closed, path))]),
    ],
    denyWrite: [
      ...bounds.protected.filter((path) => existsSync(path)).flatMap(besideWorktrees),
      ...reservedPaths(plan, bounds),
    ],
  };
}

/** As patterns for git to ignore. */
function placeholders(plan: LaunchPlan, bounds: Bounds): string[] {
  const { project, layout } = plan;
  const top = layout.repository?.top ?? layout.root;
  const ours = [...reservedPaths(plan, bounds), ...bounds.laterSecrets].map((path) => relative(top, path));
  const absent = PLACEHOLDERS.filter((name) => !existsSync(join(project, name)));
  return [...absent, ".claude/", ...ours.map((path) => `/${literal(path)}`)];
}

/** Undefined if commands must run without one. `sources` starts with the administrator's settings. */
export async function planSandbox(
  plan: LaunchPlan,
  sources: Settings[],
  bounds: Bounds,
): Promise<Sandbox | undefined> {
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
    filesystem: filesystemOf(plan, bounds),
    network: { allowedDomains: network === true ? ["*"] : network },
    credentials: { envVars: variables.map((name) => ({ name, mode: "deny" })) },
  };
  const git = await gitVariables(plan, skillsOf(plan), placeholders(plan, bounds));
  return { settings, variables: git, isWhole: !problem };
}
