// Codex's sandbox, with what `ab`'s own hides and protects. Without that, a command that nobody was asked about could
// rewrite a hook, which then runs outside the sandbox.
import { dirname, relative } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { takeSurvey } from "../../sandbox/survey.ts";
import type { Fields } from "../../wire/native.ts";
import type { LaunchPlan } from "../adapter.ts";

/** Codex takes a path with one of these for a pattern, and takes patterns only for `deny`. */
const GLOB = /[*?[\]]/;

const denied = (path: string): [string, string] => [
  GLOB.test(path) ? path.replace(/[*?[\]{}]/g, "[$&]") : path,
  "deny",
];

const readable = (path: string): [string, string] =>
  GLOB.test(path) ? readable(dirname(path)) : [path, "read"];

/** `cache` holds the plugin's copy. */
export async function permissionProfile(
  { plugin, project, layout }: LaunchPlan,
  cache: string,
): Promise<Fields> {
  const survey = await takeSurvey(layout);
  const isApart = !isWithin(plugin.root, project) && !isWithin(project, plugin.root);
  // The cache and a bundle elsewhere may lie in the temporary folder, which Codex lets commands write to.
  const readOnly = [...survey.protected.keys(), cache, ...(isApart ? [plugin.root] : [])];
  const hidden = [...survey.hidden.keys()];

  // From the project's root, so that such a character in the project's own path does no harm.
  const inside = readOnly.filter((path) => isWithin(project, path)).map((path) => relative(project, path));
  const outside = readOnly.filter((path) => !isWithin(project, path));
  const filesystem = {
    ...Object.fromEntries([...outside.map(readable), ...hidden.map(denied)]),
    ":workspace_roots": Object.fromEntries(inside.map(readable)),
  };
  return { extends: ":workspace", network: { enabled: plugin.network }, filesystem };
}
