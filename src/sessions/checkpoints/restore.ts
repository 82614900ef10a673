// Carries a plan out. Each path is checked again just before it changes, and no link is followed to it.
import {
  chmodSync,
  closeSync,
  fchmodSync,
  lchownSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { inFolder, inspect, makeFolders } from "../../sandbox/paths.ts";
import type { CheckpointStore } from "../../store/types.ts";
import type { FileState } from "../../wire/checkpoints.ts";
import { describeError } from "../../wire/failure.ts";
import { isReachable, isSameState, look } from "./disk.ts";
import type { Plan, Step } from "./plan.ts";

/** A folder's mode is set last, since it may forbid the rest. */
const OPEN_TO_OWNER = 0o700;

type ReadContent = (digest: string) => Promise<Buffer>;

function check(path: string, expected?: FileState): void {
  const { state, skip } = look(path);
  if (!isReachable(path)) throw new Error("a link is in the way");
  if (skip || !isSameState(state, expected)) throw new Error("it has just been changed");
}

const atEntry = (path: string, use: (entry: string) => void): void =>
  inFolder(dirname(path), (folder) => use(join(folder, basename(path))));

const setMode = (folder: string, mode: number): void => inFolder(folder, (held) => chmodSync(held, mode));

function create(entry: string, state: FileState, content: Buffer): void {
  if (state.kind === "folder") mkdirSync(entry, OPEN_TO_OWNER);
  else if (state.kind === "link") symlinkSync(state.target, entry);
  else {
    const fd = openSync(entry, "wx", 0o600);
    try {
      writeFileSync(fd, content);
      fchmodSync(fd, state.mode);
    } finally {
      closeSync(fd);
    }
  }
}

/** In one step, so that nobody finds half a file. */
function replace(path: string, expected: FileState | undefined, state: FileState, content: Buffer): void {
  if (isReachable(path)) makeFolders(dirname(path));
  check(path, expected);
  atEntry(path, (entry) => {
    const draft = join(dirname(entry), `.ab-${crypto.randomUUID()}`);
    try {
      create(draft, state, content);
      const { uid, gid } = inspect(entry) ?? statSync(dirname(entry));
      if (process.getuid?.() === 0) lchownSync(draft, uid, gid);
      renameSync(draft, entry);
    } finally {
      rmSync(draft, { force: true, recursive: true });
    }
  });
}

/** Whether what is there must go first, as a rename cannot replace it. */
const needsRoom = ({ before, after }: Step): boolean =>
  before !== undefined && (!after || (before.kind === "folder") !== (after.kind === "folder"));

/** Gives the paths that failed, with the reasons. The others are restored all the same. */
async function carryOut({ root, steps }: Plan, read: ReadContent): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  async function pass(order: Step[], act: (path: string, step: Step) => unknown): Promise<void> {
    for (const step of order) {
      try {
        if (!failures.has(step.path)) await act(join(root, step.path), step);
      } catch (error) {
        failures.set(step.path, describeError(error));
      }
    }
  }

  await pass(steps, (path, { before }) => {
    if (before?.kind !== "folder") return;
    check(path, before);
    setMode(path, before.mode | OPEN_TO_OWNER);
  });
  await pass(steps.filter(needsRoom).reverse(), (path, { before }) => {
    if (before?.kind === "folder") return atEntry(path, rmdirSync);
    check(path, before);
    atEntry(path, unlinkSync);
  });
  await pass(steps, async (path, step) => {
    const { before, after } = step;
    if (!after || (after.kind === "folder" && before?.kind === "folder")) return;
    const content = after.kind === "file" ? await read(after.digest) : Buffer.alloc(0);
    replace(path, needsRoom(step) ? undefined : before, after, content);
  });
  await pass(steps.toReversed(), (path, { after }) => after?.kind === "folder" && setMode(path, after.mode));
  return failures;
}

/** Stores what a plan is about to replace, and then the plan itself, so that the restore can be undone like any call. */
export async function restore(
  store: CheckpointStore,
  sessionId: string,
  plan: Plan,
  rewind: () => Promise<number>,
): Promise<Map<string, string>> {
  for (const { path } of plan.steps) {
    const { state, content } = look(join(plan.root, path));
    if (state?.kind === "file" && content) await store.keep(sessionId, state.digest, content);
  }
  const sequence = await rewind();
  if (plan.steps.length > 0) {
    await store.add(sessionId, { sequence, folder: plan.root, changes: plan.steps }, { durable: true });
  }
  return carryOut(plan, (digest) => store.content(sessionId, digest));
}
