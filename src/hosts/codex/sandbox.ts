// Codex's sandbox, with what `ab`'s own hides and protects. Without that, a command that nobody was asked about could
// rewrite a hook, which then runs outside the sandbox.
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { SYSTEM_FOLDERS } from "../../sandbox/bubblewrap/system-mounts.ts";
import { inspect, realPath } from "../../sandbox/paths.ts";
import { parseHostPattern } from "../../system/host-list.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { LaunchPlan } from "../adapter.ts";
import { boundsOf, globsOf, isInAny, USUAL_SECRETS, userHome } from "../bounds.ts";
import type { CodexView } from "./probe.ts";

export const PROXY_FEATURE = "network_proxy";

/** Codex takes a path with one of these for a pattern, and takes patterns only for `deny`. */
const GLOB = /[*?[\]]/;

/** Codex warns of `**` unless it is given a depth. */
const MAX_GLOB_DEPTH = 32;

/** What commands need of Codex's own folder. */
const SHOWN = ["skills", "plugins/cache", "tmp"];

/** From its program, which runs inside the sandbox too. */
const PROGRAM_PARTS = [".", "../../codex-path", "../../codex-resources"];

const literal = (text: string): string => text.replace(/[*?[\]{}]/g, "[$&]");

const denied = (path: string): [string, string] => [GLOB.test(path) ? literal(path) : path, "deny"];

/** Codex looks for a pattern's files before each command, and would put a placeholder at a plain path. */
const asPattern = (glob: string): string => glob.replace(/[\w.]$/, "[$&]");

const readable = (path: string): [string, string] =>
  GLOB.test(path) ? readable(dirname(path)) : [path, "read"];

/** Codex's proxy lets a listed host be reached on every port, which is more than an entry with a port allows. */
export function listedHosts({ confinement: { network } }: LaunchPlan): string[] {
  return network === true ? [] : network.filter((entry) => !parseHostPattern(entry)?.port);
}

function networkOf(plan: LaunchPlan, { features }: CodexView): Fields {
  const { network } = plan.confinement;
  if (network === true) return { enabled: true };
  // Without its proxy, Codex would take `enabled` for the whole network.
  const hosts = features.includes(PROXY_FEATURE) ? listedHosts(plan) : [];
  const lost = network.filter((host) => !hosts.includes(host));
  if (lost.length > 0) {
    plan.log(
      "warn",
      `Commands cannot reach these, since Codex's sandbox would allow more: ${lost.join(", ")}`,
    );
  }
  if (hosts.length === 0) return { enabled: false };
  return { enabled: true, domains: Object.fromEntries(hosts.map((host) => [host, "allow"])) };
}

const OTHER_SECRETS = [
  ".env.test",
  ".env.staging",
  ".env.development.local",
  ".env.test.local",
  ".env.production.local",
];

/** The secret files that are hidden at any depth, whenever they appear. Git must be able to read those that it tracks. */
export const hiddenNames = ({ watch }: LaunchPlan): string[] =>
  [...USUAL_SECRETS, ...OTHER_SECRETS].filter(
    (name) => !watch.survey.inGit.some((path) => basename(path) === name),
  );

/** `home` is Codex's, and `cache` holds the plugin's copy. */
export function permissionProfile(plan: LaunchPlan, view: CodexView, home: string, cache: string): Fields {
  const { plugin, project, layout } = plan;
  const own = [...SHOWN.map((name) => join(home, name)), join(userHome(plan), ".agents/skills")];
  const programs = view.programs.flatMap((program) => PROGRAM_PARTS.map((part) => join(program, part)));
  const bounds = boundsOf(plan, [...own, ...programs]);
  // The cache and a bundle elsewhere may lie in the temporary folder, which Codex lets commands write to.
  // Codex refuses a path that has a link in it.
  const bundle = realPath(plugin.root);
  const temporary = ["/tmp", plan.env.TMPDIR || "/tmp"].map((folder) => realPath(folder));
  const isApart = isInAny(temporary, bundle) && !isWithin(project, bundle) && !isWithin(bundle, project);
  // `ab` lets a plugin keep notes there, which would leave its settings open.
  const notes = layout.notes ? [realPath(layout.notes)].filter(inspect) : [];
  const readOnly = [...bounds.protected, ...notes, realPath(cache), ...(isApart ? [bundle] : [])];
  // Codex opens nothing for reading inside a folder that it denies, so it starts from nothing.
  const isClosed = bounds.closed.length > 0;
  const system = [...SYSTEM_FOLDERS, "/run/systemd/resolve", "/snap"].filter((path) =>
    inspect(path)?.isDirectory(),
  );
  const shown = isClosed ? [...system, ...bounds.shown] : [];
  const later = (layout.denied?.unreadable ?? [])
    .flatMap(({ patterns = [] }) => patterns.flatMap((pattern) => globsOf(pattern, literal)))
    .map((glob) => resolve(literal(project), glob))
    .filter((glob) => isWithin(literal(project), glob) && !isInAny(bounds.hidden.map(literal), glob))
    .concat(
      bounds.laterSecrets.map(literal),
      hiddenNames(plan).map((name) => `${literal(project)}/**/${name}`),
    );

  // From the project's root, so that such a character in the project's own path does no harm.
  const inside = readOnly.filter((path) => isWithin(project, path)).map((path) => relative(project, path));
  const outside = [...shown, ...readOnly].filter((path) => !isWithin(project, path));
  const filesystem = {
    glob_scan_max_depth: MAX_GLOB_DEPTH,
    ...(isClosed && { ":root": "deny", ":minimal": "read" }),
    ...Object.fromEntries([...outside.map(readable), ...bounds.hidden.map(denied)]),
    ...Object.fromEntries(later.map((glob) => [asPattern(glob), "deny"])),
    ":workspace_roots": Object.fromEntries(inside.map(readable)),
  };
  return { extends: ":workspace", network: networkOf(plan, view), filesystem };
}
