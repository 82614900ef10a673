// Where `ab` has been given a cgroup, each user gets one inside it, and the kernel holds the limits exactly.
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../../bundle/limits.ts";
import { newId } from "../../system/ids.ts";
import { descendants, readProc, unlessGone } from "../processes.ts";
import { SANDBOX_TASKS } from "./usage.ts";
import type { UserLimits } from "./values.ts";

const HIERARCHY = "/sys/fs/cgroup";
const CONTROLLERS = ["memory", "pids"];
/** The most that `pids.max` takes. */
const MAX_TASKS = 2 ** 22;

const wordsIn = (folder: string, file: string): string[] =>
  unlessGone(() => readFileSync(join(folder, file), "latin1").match(/\S+/g)) ?? [];

/** systemd marks the cgroup of a unit with `Delegate=yes`. Being allowed to write to one proves nothing, least of all for root. */
function isDelegated(folder: string): boolean {
  const { dlopen } = require("bun:ffi") as typeof import("bun:ffi");
  const library = dlopen("libc.so.6", { getxattr: { args: ["ptr", "ptr", "ptr", "usize"], returns: "i32" } });
  const value = Buffer.alloc(1);
  const [path, name] = [Buffer.from(`${folder}\0`), Buffer.from("user.delegate\0")];
  library.symbols.getxattr(path, name, value, value.length);
  library.close();
  return value.toString() === "1";
}

function claim(): string | undefined {
  const path = readProc("self/cgroup").match(/^0::(\/.+)$/m)?.[1];
  if (!path) return undefined;
  const folder = join(HIERARCHY, path);
  const available = wordsIn(folder, "cgroup.controllers");
  if (!CONTROLLERS.every((name) => available.includes(name)) || !isDelegated(folder)) return undefined;
  // With anybody else in it, it was given to the program that started `ab`.
  const members = wordsIn(folder, "cgroup.procs");
  const family = [process.pid, ...descendants(process.pid)];
  if (!members.every((pid) => family.includes(Number(pid)))) return undefined;
  // A cgroup that hands controllers down may hold no process itself.
  mkdirSync(join(folder, "ab"), { recursive: true });
  for (const pid of members) unlessGone(() => writeFileSync(join(folder, "ab/cgroup.procs"), pid));
  writeFileSync(join(folder, "cgroup.subtree_control"), CONTROLLERS.map((name) => `+${name}`).join(" "));
  return folder;
}

let claimed: { folder?: string } | undefined;

/** Undefined unless this process has a cgroup that it may divide. The watch works without one. */
export function delegatedCgroup(): string | undefined {
  claimed ??= { folder: unlessGone(claim) };
  return claimed.folder;
}

/** How often the kernel has stepped in. */
export interface Refusals {
  kills: number;
  forks: number;
}

export class Cgroup {
  readonly folder: string;

  constructor(parent: string) {
    this.folder = join(parent, newId("user"));
    mkdirSync(this.folder);
    const swap = join(this.folder, "memory.swap.max");
    if (existsSync(swap)) writeFileSync(swap, "0");
  }

  limit({ maxMemoryMb, maxProcessCount }: UserLimits): void {
    const [bytes, tasks] = [maxMemoryMb * MIB, maxProcessCount + SANDBOX_TASKS];
    writeFileSync(join(this.folder, "memory.max"), Number.isSafeInteger(bytes) ? `${bytes}` : "max");
    writeFileSync(join(this.folder, "pids.max"), tasks <= MAX_TASKS ? `${tasks}` : "max");
  }

  refusals(): Refusals {
    const count = (file: string, event: string): number => {
      const words = wordsIn(this.folder, file);
      return Number(words[words.indexOf(event) + 1]);
    };
    return { kills: count("memory.events", "oom_kill"), forks: count("pids.events", "max") };
  }

  remove(): void {
    unlessGone(() => rmdirSync(this.folder));
  }
}
