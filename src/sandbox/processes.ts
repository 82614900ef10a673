// What the processes in a sandbox are doing, as /proc shows it from outside.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { isWithin } from "../bundle/files.ts";

const POLL_MS = 10;
const FINISH_MS = 3000;
const CLEAN_UP_MS = 500;

/** A process may end at any moment. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const readProc = (path: string): string => unlessGone(() => readFileSync(`/proc/${path}`, "latin1")) ?? "";

const threadsOf = (pid: number): string[] =>
  (unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? []).map((thread) => `${pid}/task/${thread}`);

export const childrenOf = (pid: number): number[] =>
  threadsOf(pid).flatMap((thread) => (readProc(`${thread}/children`).match(/\d+/g) ?? []).map(Number));

/** One that has ended and awaits its parent is not running. */
const isGit = (pid: number): boolean => /^\d+ \(git\) [^Z]/.test(readProc(`${pid}/stat`));

function descendants(pid: number, isLeaf: (pid: number) => boolean = () => false): number[] {
  return childrenOf(pid).flatMap((child) => [child, ...(isLeaf(child) ? [] : descendants(child, isLeaf))]);
}

export const runsGit = (sandbox: number): boolean => descendants(sandbox, isGit).some(isGit);

/** Anyone's git, in a sandbox or not. */
export function isGitAtWork(folders: string[]): boolean {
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
export async function letGitFinish(sandbox: number): Promise<void> {
  const processes = descendants(sandbox, isGit);
  const gits = processes.filter(isGit);
  if (gits.length === 0) return;
  // Git's output has to flow on.
  const isRelay = (pid: number): boolean => readProc(`${pid}/comm`) === "cat\n";
  for (const pid of processes) if (!gits.includes(pid) && !isRelay(pid)) signal(pid, "SIGSTOP");
  async function wait(ms: number): Promise<void> {
    for (const deadline = Date.now() + ms; gits.some(isGit) && Date.now() < deadline; )
      await Bun.sleep(POLL_MS);
  }
  await wait(FINISH_MS);
  for (const pid of descendants(sandbox).filter(isGit)) signal(pid, "SIGTERM");
  await wait(CLEAN_UP_MS);
}
