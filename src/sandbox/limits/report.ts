// Tells the operator what holds the limits on this machine, and which of them nothing does.
import { existsSync } from "node:fs";
import type { Log } from "../../wire/log.ts";
import { delegatedCgroup } from "./cgroup.ts";
import type { UserLimits } from "./values.ts";
import { bytesIn } from "./volume.ts";

export async function reportLimits(
  limits: UserLimits,
  { isSandboxed, runsCommands }: { isSandboxed: boolean; runsCommands: boolean },
  log: Log,
): Promise<void> {
  const onProcesses = (["maxMemoryMb", "maxProcessCount"] as const).filter((key) => limits[key] < Infinity);
  if (runsCommands && onProcesses.length > 0) {
    const names = onProcesses.join(" and ");
    if (!isSandboxed) log("warn", `${names} cannot be enforced without a sandbox`);
    else if (delegatedCgroup()) log("info", `a cgroup enforces ${names}`);
    else if (existsSync(`/proc/self/task/${process.pid}/children`))
      log("info", `ab enforces ${names} on commands by polling, since it has no delegated cgroup`);
    else log("warn", `${names} cannot be enforced, because this kernel does not list a process's children`);
  }
  if (limits.maxDiskMb < Infinity && (await bytesIn([process.execPath])) === 0)
    log("warn", "maxDiskMb cannot be enforced without GNU find");
}
