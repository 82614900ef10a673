// Decides what a restore changes. A path goes back only through changes whose result it still holds, so no edit that
// someone else has made is lost.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { inspect } from "../../sandbox/paths.ts";
import type { Checkpoint, FileState, PathChange, Skip } from "../../wire/checkpoints.ts";
import { isSameState, look } from "./disk.ts";

export type Reason = Skip | "edited" | "editedBetween" | "occupied" | "blocked" | "elsewhere";

/** Takes a path from what it holds now to what it held. */
export type Step = Omit<PathChange, "skip">;

export interface Plan {
  root: string;
  /** A folder comes before what it holds. */
  steps: Step[];
  /** What will not be as it was. */
  left: { path: string; reason: Reason }[];
}

/** `changes` has the oldest first. */
function goBack(root: string, path: string, changes: PathChange[]): { step?: Step; reason?: Reason } {
  const skip = changes.findLast((change) => change.skip)?.skip;
  const known = changes.filter((change) => !change.skip);
  const [first] = known;
  if (!first) return { reason: skip };
  const now = look(join(root, path));
  if (now.skip) return { reason: skip ?? "edited" };

  const target = known.reduceRight<FileState | undefined>(
    (state, { before, after }) => (isSameState(state, after) ? before : state),
    now.state,
  );
  const step = isSameState(now.state, target) ? undefined : { path, before: now.state, after: target };
  const isUndone = isSameState(first.before, known.at(-1)?.after);
  if (isSameState(target, first.before) || (isUndone && !step)) return { step, reason: skip };
  return { step, reason: skip ?? (step ? "editedBetween" : "edited") };
}

export function namesIn(folder: string): string[] | undefined {
  try {
    return readdirSync(folder);
  } catch {
    return undefined;
  }
}

export function planRestore(root: string, checkpoints: Checkpoint[]): Plan {
  const changes = checkpoints.flatMap(({ folder, changes }) => (folder === root ? changes : []));
  const steps = new Map<string, Step>();
  const left = new Map<string, Reason>();
  const byPath = Map.groupBy(changes, ({ path }) => path);
  for (const path of [...byPath.keys()].sort()) {
    const { step, reason } = goBack(root, path, byPath.get(path) ?? []);
    if (step) steps.set(path, step);
    if (reason) left.set(path, reason);
  }
  const leave = (path: string, reason: Reason): void => {
    steps.delete(path);
    left.set(path, reason);
  };

  for (const { path, before, after } of [...steps.values()].reverse()) {
    if (before?.kind !== "folder" || after?.kind === "folder") continue;
    if (!namesIn(join(root, path))?.every((name) => steps.has(join(path, name)))) leave(path, "occupied");
  }
  const canHold = (folder: string): boolean => {
    if (folder === ".") return true;
    const step = steps.get(folder);
    if (step) return step.after?.kind === "folder" && canHold(dirname(folder));
    return (inspect(join(root, folder))?.isDirectory() ?? true) && canHold(dirname(folder));
  };
  for (const { path, after } of steps.values()) if (after && !canHold(dirname(path))) leave(path, "blocked");

  for (const { folder } of checkpoints) if (folder !== root) left.set(folder, "elsewhere");
  return { root, steps: [...steps.values()], left: [...left].map(([path, reason]) => ({ path, reason })) };
}
