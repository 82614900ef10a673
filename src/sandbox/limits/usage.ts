// What a sandbox uses, as its own /proc shows it, and what the whole machine does.
import { readlinkSync, statfsSync, statSync } from "node:fs";
import { childrenOf, listProc, readProc, unlessGone } from "../processes.ts";
import { OWN_PROCESSES } from "../shell.ts";

/** An empty sandbox, with bubblewrap's process outside it. */
export const SANDBOX_TASKS = OWN_PROCESSES + 1;

export interface Usage {
  /** Processes and threads. */
  tasks: number;
  /** Bytes that the kernel cannot drop, which leaves out cached files. */
  memory: number;
}

export const EMPTY_SANDBOX: Usage = { tasks: SANDBOX_TASKS, memory: 0 };

export const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

function field(text: string, name: string): number {
  const start = text.indexOf(`\n${name}:`);
  return start < 0 ? 0 : Number.parseInt(text.slice(start + name.length + 2, start + name.length + 32), 10);
}

/** The sandbox's root and its processes, below /proc. Until bubblewrap has set it up, that root is the machine's. */
function lookInto(sandbox: number): { root: string; processes: string[] } | undefined {
  const root = `${childrenOf(sandbox)[0]}/root`;
  const device = unlessGone(() => statSync(`/proc/${root}/proc/1`).dev);
  if (device === undefined || device === statSync("/proc").dev) return undefined;
  const ids = listProc(`${root}/proc`).filter((name) => /^\d/.test(name));
  return { root, processes: ids.map((id) => `${root}/proc/${id}`) };
}

/** Pages that processes share count once for each, unless `isExact`, which takes far longer. */
export function usageOf(sandbox: number, isExact = false): Usage {
  const inside = lookInto(sandbox);
  if (!inside) return EMPTY_SANDBOX;
  const processes = inside.processes.map((path) => {
    const status = readProc(`${path}/status`);
    const shares = isExact ? readProc(`${path}/smaps_rollup`) : "";
    const [own, shared] = shares.includes("Pss_Anon")
      ? [field(shares, "Pss_Anon") + field(shares, "SwapPss"), field(shares, "Pss_Shmem")]
      : [field(status, "RssAnon") + field(status, "VmSwap"), field(status, "RssShmem")];
    // The second process is ours: `cat`, or the network's bridge, whose threads are not the user's.
    const threads = Math.min(field(status, "Threads"), path.endsWith("/proc/2") ? 1 : Infinity);
    return { threads, own: own * 1024, shared: shared * 1024 };
  });
  // Files in /dev/shm are memory, whether or not a process maps them.
  const dev = unlessGone(() => statfsSync(`/proc/${inside.root}/dev`));
  const inFiles = dev ? (dev.blocks - dev.bfree) * dev.bsize : 0;
  return {
    tasks: 1 + sum(processes.map(({ threads }) => threads)),
    memory:
      sum(processes.map(({ own }) => own)) + Math.max(inFiles, sum(processes.map(({ shared }) => shared))),
  };
}

/** Bytes in files that were deleted and are still open. No listing finds those. */
export function namelessBytes(sandbox: number): number {
  const sizes = new Map<string, number>();
  for (const path of lookInto(sandbox)?.processes ?? []) {
    for (const fd of listProc(`${path}/fd`)) {
      const link = `/proc/${path}/fd/${fd}`;
      const target = unlessGone(() => readlinkSync(link));
      if (!target?.endsWith(" (deleted)") || target.startsWith("/dev/")) continue;
      const stats = unlessGone(() => statSync(link));
      if (stats?.nlink === 0) sizes.set(`${stats.dev}:${stats.ino}`, stats.blocks * 512);
    }
  }
  return sum([...sizes.values()]);
}

/** Two small reads, however many processes there are. */
export function machineUsage(): Usage {
  const memory = readProc("meminfo");
  return {
    tasks: Number(readProc("loadavg").match(/\/(\d+)/)?.[1] ?? 0),
    memory: (field(memory, "AnonPages") + field(memory, "Shmem")) * 1024,
  };
}
