import { closeSync } from "node:fs";
import { outputOf, spawnChild } from "../system/children.ts";
import { openExactly } from "./paths.ts";
import { systemArguments } from "./system-mounts.ts";

const DEADLINE_MS = 10_000;

const RESTRICTED =
  "It needs unprivileged user namespaces. On Ubuntu 24.04, `ab doctor` prints the AppArmor profile that allows them. " +
  "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
  "--security-opt systempaths=unconfined`.";

async function probe(): Promise<string | undefined> {
  if (process.platform !== "linux") {
    return "The sandbox needs Linux. Run `ab` in a Linux container or virtual machine to have one.";
  }
  const bwrap = Bun.which("bwrap");
  if (!bwrap) {
    return "bubblewrap is not installed. Install it, for example with `sudo apt-get install bubblewrap`.";
  }
  const fd = openExactly("/etc");
  const child = spawnChild(
    [bwrap, ...systemArguments(), "--ro-bind-fd", "3", "/probe", "/bin/sh", "-c", ":"],
    {
      env: {},
      stdio: ["ignore", "ignore", "pipe", fd],
      timeout: DEADLINE_MS,
    },
  );
  const { exitCode: code, stderr: complaint } = await outputOf(child);
  closeSync(fd);
  if (code === 0) return undefined;
  const fix = complaint.includes("Unknown option") ? "Update it to 0.10 or later." : RESTRICTED;
  return `bubblewrap does not work here (${complaint.trim() || `exit status ${code}`}). ${fix}`;
}

let outcome: Promise<string | undefined> | undefined;

/** Why this machine has no OS sandbox, and the fix. Being installed proves nothing, so it is run, once. */
export function sandboxProblem(): Promise<string | undefined> {
  outcome ??= probe();
  return outcome;
}
