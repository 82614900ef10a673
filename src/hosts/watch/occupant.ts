// A host's sandboxes, as the guard of the project sees them. Each has the files read-only that existed at the start.
import { readdirSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { Occupant } from "../../sandbox/guard/occupant.ts";
import { isEnvFile } from "../../sandbox/layout.ts";
import { inspect, realPath } from "../../sandbox/paths.ts";
import { descendants, statOf, unlessGone } from "../../sandbox/processes.ts";
import type { Survey } from "../../sandbox/survey.ts";
import type { Layout } from "../../sandbox/types.ts";
import { isInAny, settingsFolders } from "../bounds.ts";

/** In a process's `stat`: the page faults of its children that have ended. */
const CHILD_FAULTS = 8;

/** Where Claude Code drafts the files that it writes. */
const DRAFTS = ".cc-writes";

/** A host's sandbox mounts over a path that is missing by making an empty, read-only file or an empty folder there. */
export function isPlaceholder(path: string): boolean {
  const stats = inspect(path);
  if (!stats?.isDirectory()) return Boolean(stats?.isFile() && stats.size === 0 && !(stats.mode & 0o200));
  const names = basename(path) === DRAFTS ? [] : unlessGone(() => readdirSync(path));
  return names?.every((name) => isPlaceholder(join(path, name))) ?? false;
}

const namespaceOf = (pid: number): string | undefined =>
  unlessGone(() => readlinkSync(`/proc/${pid}/ns/pid`));

const hasSandbox = (processes: number[]): boolean =>
  processes.some((pid) => namespaceOf(pid) !== namespaceOf(process.pid));

/** The same at two moments only if no command ran in between, since a process that ends adds to its parent's count. */
function activity(): string | undefined {
  const processes = descendants(process.pid);
  if (processes.length === 0 || hasSandbox(processes)) return undefined;
  return processes.map((pid) => [pid, statOf(pid)[CHILD_FAULTS]]).join();
}

/** `exempt` has the paths that are the user's to change, whenever they do. */
export function hostOccupant(
  layout: Layout,
  survey: Survey,
  exempt: string[],
  onUndone: Occupant["onUndone"],
): Occupant {
  const open = [layout.root, ...(layout.repository ? [layout.repository.git] : [])];
  // No mount covers a link.
  const links = [...survey.protected].filter(
    (path) => inspect(path)?.isSymbolicLink() && isInAny(open, path) && !exempt.includes(path),
  );
  // A host writes to its own settings, and keeps commands from them.
  const covered = [...survey.protected, ...settingsFolders(layout)].map(realPath).concat(exempt);
  const canWrite = (path: string): boolean =>
    isInAny(links, path) ||
    (isInAny(open, path) && !isInAny(covered, path) && !isEnvFile(basename(path)) && !isPlaceholder(path));
  let earlier: string | undefined;

  return {
    usesGit: false,
    get isBusy() {
      return hasSandbox(descendants(process.pid));
    },
    reach: [...open, ...covered, ...links].map((path) => [path, canWrite(path)]),
    canWrite,
    hasCovered: (path) => !canWrite(path),
    recheckCovers() {},
    listen() {
      const before = earlier;
      earlier = activity();
      return () => before !== undefined && before === activity();
    },
    // Only the host can stop its commands.
    async halt() {},
    async haltUnlessInGit() {},
    onUndone,
  };
}
