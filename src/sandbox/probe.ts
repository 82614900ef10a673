import { closeSync } from "node:fs";
import { outputOf, spawnChild } from "../system/children.ts";
import { systemArguments } from "./bubblewrap/system-mounts.ts";
import { openExactly } from "./paths.ts";
import { findProgram } from "./programs.ts";
import { USES_SEATBELT } from "./seatbelt/choice.ts";

const DEADLINE_MS = 10_000;

const RESTRICTED =
  "It needs unprivileged user namespaces. On Ubuntu 24.04, `ab doctor` prints the AppArmor profile that allows them. " +
  "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
  "--security-opt systempaths=unconfined`.";

const USE_LINUX = "For the full sandbox, run `ab` in a Linux container or virtual machine.";
const UNTESTED = "This use of Seatbelt has never been tested on a Mac.";

let seatbeltOutcome: Promise<string | undefined> | undefined;

function seatbeltProblem(): Promise<string | undefined> {
  seatbeltOutcome ??= import("./seatbelt/probe.ts").then(({ probeSeatbelt }) => probeSeatbelt());
  return seatbeltOutcome;
}

/** Whether Seatbelt confines commands. It lowers no risk, so `sandboxProblem` still reports a problem. */
export const hasSeatbelt = async (): Promise<boolean> => USES_SEATBELT && !(await seatbeltProblem());

async function probe(): Promise<string | undefined> {
  if (USES_SEATBELT) {
    const problem = await seatbeltProblem();
    return problem ? `Seatbelt does not work here (${problem}). ${USE_LINUX}` : `${UNTESTED} ${USE_LINUX}`;
  }
  if (process.platform !== "linux") return `This system has no sandbox. ${USE_LINUX}`;
  const bwrap = findProgram("bwrap");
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

/** Why this machine has no OS sandbox to rely on, and the fix. Being installed proves nothing, so it is run, once. */
export function sandboxProblem(): Promise<string | undefined> {
  outcome ??= probe();
  return outcome;
}

/** What the operator is told if `sandboxProblem` finds one. */
export async function riskWarning(): Promise<string> {
  const state = (await hasSeatbelt()) ? "are confined, but" : "have no sandbox, so";
  return `Commands ${state} each is high-risk. ${await sandboxProblem()}`;
}
