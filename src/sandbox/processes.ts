// What the processes in a sandbox are doing, as /proc shows it from outside.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { isWithin } from "../bundle/files.ts";
import { USES_SEATBELT } from "./seatbelt/choice.ts";

const POLL_MS = 10;
const FINISH_MS = 3000;
const CLEAN_UP_MS = 500;

/** A process may end at any moment. */
export function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const readProc = (path: string): string =>
  unlessGone(() => readFileSync(`/proc/${path}`, "latin1")) ?? "";

export const listProc = (path: string): string[] => unlessGone(() => readdirSync(`/proc/${path}`)) ?? [];

const threadsOf = (pid: number): string[] => listProc(`${pid}/task`).map((thread) => `${pid}/task/${thread}`);

export const childrenOf = (pid: number): number[] =>
  threadsOf(pid).flatMap((thread) => (readProc(`${thread}/children`).match(/\d+/g) ?? []).map(Number));

/** One that has ended and awaits its parent is not running. */
const isGit = (pid: number): boolean => /^\d+ \(git\) [^Z]/.test(readProc(`${pid}/stat`));

export function descendants(pid: number, isLeaf: (pid: number) => boolean = () => false): number[] {
  return childrenOf(pid).flatMap((child) => [child, ...(isLeaf(child) ? [] : descendants(child, isLeaf))]);
}

export const runsGit = (sandbox: number): boolean => descendants(sandbox, isGit).some(isGit);

/** Anyone's git, in a sandbox or not. */
export async function isGitAtWork(folders: string[]): Promise<boolean> {
  if (USES_SEATBELT) return (await import("./seatbelt/family.ts")).isAnyGitRunning();
  return readdirSync("/proc").some((name) => {
    const cwd =
      /^\d/.test(name) && isGit(Number(name)) && unlessGone(() => readlinkSync(`/proc/${name}/cwd`));
    return cwd && folders.some((folder) => isWithin(folder, cwd));
  });
}

/** The same at two moments only if nothing in the sandbox ran in between. Undefined while something runs. */
export function activityOf(sandbox: number): string | undefined {
  const threads = descendants(sandbox).flatMap(threadsOf);
  const states = threads.map((thread) => readProc(`${thread}/status`));
  if (states.length === 0 || !states.every((status) => /^State:\t[SZ]/m.test(status))) return undefined;
  return [threads, states.map((status) => status.match(/(?<=ctxt_switches:\t)\d+/g))].join();
}

const signal = (pid: number, name: NodeJS.Signals): void => void unlessGone(() => process.kill(pid, name));

/** Holds back all else while git finishes. A git that takes too long is asked to stop, and removes its locks. */
export const letGitFinish = (sandbox: number, patienceMs?: number): Promise<void> =>
  awaitGit(childrenOf(sandbox), patienceMs);

const treesOf = (roots: number[], isLeaf?: (pid: number) => boolean): number[] =>
  roots.flatMap((root) => [root, ...(isLeaf?.(root) ? [] : descendants(root, isLeaf))]);

async function awaitGit(roots: number[], patienceMs = FINISH_MS): Promise<void> {
  const processes = treesOf(roots, isGit);
  const gits = processes.filter(isGit);
  if (gits.length === 0) return;
  // Git's output has to flow on.
  const isRelay = (pid: number): boolean => readProc(`${pid}/comm`) === "cat\n";
  for (const pid of processes) if (!gits.includes(pid) && !isRelay(pid)) signal(pid, "SIGSTOP");
  async function wait(ms: number): Promise<void> {
    for (const deadline = Date.now() + ms; gits.some(isGit) && Date.now() < deadline; )
      await Bun.sleep(POLL_MS);
  }
  await wait(patienceMs);
  for (const pid of treesOf(roots).filter(isGit)) signal(pid, "SIGTERM");
  await wait(CLEAN_UP_MS);
}

/** The fields of a process's `stat` that follow its name. None if it has gone. */
export function statOf(pid: number): string[] {
  const stat = readProc(`${pid}/stat`);
  return stat ? stat.slice(stat.lastIndexOf(")") + 2).split(" ") : [];
}

/** The process group, and whether the process has not ended yet. */
function stateOf(pid: number): { group?: string; isAlive: boolean } {
  const [state = "Z", , group] = statOf(pid);
  return { group, isAlive: state !== "Z" };
}

/**
 * Notes what runs below a shell, and gives a function that kills only what its next command adds, and says
 * whether all of that has ended. A process whose parent has ended falls to the shell too, and is known by its group.
 */
export function separateNextCommand(shell: number): () => Promise<boolean> {
  const earlier = new Set(descendants(shell));
  const groups = new Set([...earlier].map((pid) => stateOf(pid).group));
  groups.delete(stateOf(shell).group);
  function added(): number[] {
    return childrenOf(shell).filter((pid) => {
      const { group, isAlive } = stateOf(pid);
      return isAlive && !earlier.has(pid) && !groups.has(group);
    });
  }
  return async () => {
    await awaitGit(added());
    for (const deadline = Date.now() + CLEAN_UP_MS; Date.now() < deadline; await Bun.sleep(POLL_MS)) {
      const left = treesOf(added());
      if (left.length === 0) return true;
      for (const pid of left) signal(pid, "SIGKILL");
    }
    return false;
  };
}
