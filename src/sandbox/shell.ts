// A process that runs one command after another, so that what one leaves in the background the next can reach.
import { release } from "node:os";
import { signalGroup, spawnChild } from "../system/children.ts";
import { newId } from "../system/ids.ts";
import type { Bridge } from "./network/types.ts";
import { childrenOf, readProc, separateNextCommand, unlessGone } from "./processes.ts";

/** The loop below, which is a sandbox's first process, and its `cat`. */
export const OWN_PROCESSES = 2;

/** How long the shell gets to report a command that has been killed. */
const REPORT_MS = 500;

/** After each command it prints the marker, the exit status and, in a sandbox, how many processes there are. */
const supervisor = (limits: string, hasNamespace: boolean): string => `
# Through cat, because /dev/stdout cannot be opened when it is a socket.
exec > >(exec cat) 2>&1
# In a sandbox each command gets a process group, so that its "kill 0" ends nothing else.
${hasNamespace ? "set -m" : ""}
while IFS= read -r -d '' marker && read -r -d '' size && IFS= read -r -d '' command; do
  { (${limits} \${size:+-f $size} && exec "$BASH" -c -- "$command" bash) </dev/null 2>&1; } 2>/dev/null
  status=$?
  set -- ${hasNamespace ? "/proc/[0-9]*" : ""}
  printf '%s%03d%07d' "$marker" "$status" "$#" || exit
done`;
const REPORT_LENGTH = 10;

export interface ShellLimits {
  /** The kernel refuses more processes and threads than this, except to root. Only for a sandbox. */
  maxTasks?: number;
  /** The folder of the cgroup to start in. */
  cgroup?: string;
  /** Whether the kernel should kill its commands first when the machine runs out of memory. */
  isExpendable?: boolean;
}

export interface Command {
  line: string;
  /** Infinite for no limit. */
  maxFileBytes: number;
  onOutput(text: string): void;
}

export interface ShellOptions {
  /** What goes before `bash` on the command line. Empty without a sandbox. */
  wrapper: string[];
  /** Whether the wrapper gives it a process namespace, in which it is the first. */
  hasNamespace?: boolean;
  fds: number[];
  cwd: string;
  env: Record<string, string>;
  limits: ShellLimits;
  bridge?: Bridge;
}

export interface Ending {
  code: number;
  /** False only if it is certain that nothing runs in the background. */
  isBusy: boolean;
}

export interface Shell {
  /** One at a time. Undefined if the shell ended before the command did. */
  run(command: Command): Promise<Ending | undefined>;
  /** Ends the running command and spares what earlier ones left. False if only killing the shell will do. */
  interrupt(): Promise<boolean>;
  /** The outermost process. */
  pid: number;
  kill(): Promise<void>;
  /** Settles when no process is left. */
  ended: Promise<void>;
}

/** The start of a line of bash, which ends in the arguments of `ulimit`. */
function limitCommands({ maxTasks = Infinity, isExpendable }: ShellLimits): string {
  // Older kernels count all of a user's processes on the machine, and not those in the sandbox.
  const countsApart = (): boolean => Bun.semver.order(release().match(/^\d+\.\d+/)?.[0] ?? "0", "5.13") > 0;
  return [
    isExpendable ? "echo 1000 >/proc/self/oom_score_adj;" : "",
    // It fails only if the limit is lower already.
    maxTasks < 2 ** 31 && countsApart() ? `ulimit -u ${maxTasks + OWN_PROCESSES} 2>/dev/null;` : "",
    "ulimit -c 0",
  ].join(" ");
}

/** Where the marker starts, or may turn out to start once more text has come. */
function findMarker(text: string, marker: string): number {
  const whole = text.indexOf(marker);
  if (whole >= 0) return whole;
  const start = text.lastIndexOf(marker.charAt(0));
  return start >= 0 && marker.startsWith(text.slice(start)) ? start : text.length;
}

/** Until bubblewrap has made the namespace, the only child may be a helper such as `mount`. */
const isFirstProcess = (pid: number): boolean => /^NSpid:.*\t1$/m.test(readProc(`${pid}/status`));

/** Ends a sandbox from within, because bubblewrap then exits only after every process in it has. */
function killFirstProcess(bubblewrap: number): boolean {
  const first = childrenOf(bubblewrap).find(isFirstProcess);
  return first !== undefined && unlessGone(() => process.kill(first, "SIGKILL")) === true;
}

export function startShell(options: ShellOptions): Shell {
  const { wrapper, hasNamespace = false, fds, cwd, env, limits, bridge } = options;
  const ownProcesses = OWN_PROCESSES + (bridge?.processes ?? 0);
  const script = supervisor(limitCommands(limits), hasNamespace);
  // Without --norc, a bash whose input is a socket reads ~/.bashrc.
  const child = spawnChild([...wrapper, "bash", "--norc", "-c", script], {
    cwd,
    env,
    stdio: ["pipe", "pipe", "pipe", ...fds],
    ipc: bridge?.receive,
    serialization: "json",
    cgroup: limits.cgroup,
  });
  let current: { marker: string; onOutput(text: string): void; end(ending: Ending): void } | undefined;
  let held = "";
  let hasBackground = false;
  let running: { ending: Promise<unknown>; killAlone?(): Promise<boolean> } | undefined;

  /** Undefined if there is nothing to spare, or no /proc to tell by. */
  function separate(): (() => Promise<boolean>) | undefined {
    if (!hasBackground || process.platform !== "linux") return undefined;
    const [shell] = hasNamespace ? childrenOf(child.pid) : [child.pid];
    return shell === undefined ? undefined : separateNextCommand(shell);
  }

  function receive(text: string): void {
    // Between commands nobody is listening.
    if (!current) return;
    held += text;
    const start = findMarker(held, current.marker);
    if (start > 0) current.onOutput(held.slice(0, start));
    held = held.slice(start);
    const report = held.slice(current.marker.length, current.marker.length + REPORT_LENGTH);
    if (report.length < REPORT_LENGTH) return;
    hasBackground = Number(report.slice(3)) !== ownProcesses;
    current.end({ code: Number(report.slice(0, 3)), isBusy: hasBackground });
    current = undefined;
    held = "";
  }

  async function listen(): Promise<void> {
    const complaint = new Response(child.stderr).text();
    const decoder = new TextDecoder();
    for await (const bytes of child.stdout) receive(decoder.decode(bytes, { stream: true }));
    receive(await complaint);
    await child.exited;
    bridge?.close();
  }
  const ended = listen().then(() => undefined);

  return {
    run({ line, maxFileBytes, onOutput }) {
      const { promise, resolve: end } = Promise.withResolvers<Ending>();
      current = { marker: `\x1e${newId("end")}`, onOutput, end };
      const ending = Promise.race([promise, ended]);
      running = { ending, killAlone: separate() };
      const size = Number.isSafeInteger(Math.floor(maxFileBytes)) ? Math.floor(maxFileBytes / 1024) : "";
      // If the shell has died, `ended` says so.
      void Promise.allSettled([
        child.stdin.write(`${current.marker}\0${size}\0${line}\0`),
        child.stdin.flush(),
      ]);
      return ending;
    },
    async interrupt() {
      if (!running?.killAlone) return false;
      const { ending, killAlone } = running;
      // The command may not have started when it is first looked for.
      for (const patience of [REPORT_MS / 10, REPORT_MS]) {
        if (!(await killAlone())) return false;
        if (await Promise.race([ending.then(() => true), Bun.sleep(patience)])) return true;
      }
      return false;
    },
    kill() {
      const hasExited = child.exitCode !== null || child.signalCode !== null;
      // The whole group at once, or a first process that is only now being made could leave it.
      if (!hasExited && !(hasNamespace && killFirstProcess(child.pid))) signalGroup(child.pid, "SIGKILL");
      return ended;
    },
    pid: child.pid,
    ended,
  };
}
