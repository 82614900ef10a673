// Codex's sandbox, with what `ab`'s own hides and protects. Without that, a command that nobody was asked about could
// rewrite a hook, which then runs outside the sandbox.
import { dirname, relative } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { realPath } from "../../sandbox/paths.ts";
import { takeSurvey } from "../../sandbox/survey.ts";
import { parseHostPattern } from "../../system/host-list.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { LaunchPlan } from "../adapter.ts";
import type { CodexView } from "./probe.ts";

export const PROXY_FEATURE = "network_proxy";

/** Codex takes a path with one of these for a pattern, and takes patterns only for `deny`. */
const GLOB = /[*?[\]]/;

const denied = (path: string): [string, string] => [
  GLOB.test(path) ? path.replace(/[*?[\]{}]/g, "[$&]") : path,
  "deny",
];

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

/** `cache` holds the plugin's copy. */
export async function permissionProfile(plan: LaunchPlan, view: CodexView, cache: string): Promise<Fields> {
  const { plugin, project, layout } = plan;
  const survey = await takeSurvey(layout);
  const isApart = !isWithin(plugin.root, project) && !isWithin(project, plugin.root);
  // The cache and a bundle elsewhere may lie in the temporary folder, which Codex lets commands write to.
  // Codex refuses a path that has a link in it.
  const readOnly = [...survey.protected, cache, ...(isApart ? [plugin.root] : [])].map((path) =>
    realPath(path),
  );
  const hidden = [...survey.hidden.keys()];

  // From the project's root, so that such a character in the project's own path does no harm.
  const inside = readOnly.filter((path) => isWithin(project, path)).map((path) => relative(project, path));
  const outside = readOnly.filter((path) => !isWithin(project, path));
  const filesystem = {
    ...Object.fromEntries([...outside.map(readable), ...hidden.map(denied)]),
    ":workspace_roots": Object.fromEntries(inside.map(readable)),
  };
  return { extends: ":workspace", network: networkOf(plan, view), filesystem };
}
