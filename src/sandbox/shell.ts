// A process that runs one command after another, so that what one leaves in the background the next can reach.
import type { SandboxPolicy } from "../bundle/types.ts";
import { spawnChild } from "../system/children.ts";
import { newId } from "../system/ids.ts";
import type { Bridge } from "./network/types.ts";
import { childrenOf } from "./processes.ts";

/** The loop below, which is a sandbox's first process, and its `cat`. */
const OWN_PROCESSES = 2;

/** After each command it prints the marker, the exit status and, in a sandbox, how many processes there are. */
const supervisor = (limits: string, isConfined: boolean): string => `
# Through cat, because /dev/stdout cannot be opened when it is a socket.
exec > >(exec cat) 2>&1
# In a sandbox each command gets a process group, so that its "kill 0" ends nothing else.
${isConfined ? "set -m" : ""}
while IFS= read -r -d '' marker && IFS= read -r -d '' command; do
  { (${limits}exec "$BASH" -c -- "$command" bash) </dev/null 2>&1; } 2>/dev/null
  status=$?
  set -- ${isConfined ? "/proc/[0-9]*" : ""}
  printf '%s%03d%07d' "$marker" "$status" "$#" || exit
done`;
const REPORT_LENGTH = 10;

export type ShellLimits = Pick<SandboxPolicy, "maxFileBytes" | "maxProcessCount">;

export interface ShellOptions {
  /** What goes before `bash` on the command line. Empty without a sandbox. */
  wrapper: string[];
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
  run(command: string, onOutput: (text: string) => void): Promise<Ending | undefined>;
  /** The outermost process. */
  pid: number;
  kill(): Promise<void>;
  /** Settles when no process is left. */
  ended: Promise<void>;
}

function limitCommands({ maxFileBytes, maxProcessCount }: ShellLimits): string {
  const limits = ["-c 0"];
  if (maxFileBytes !== undefined) limits.push(`-f ${Math.floor(maxFileBytes / 1024)}`);
  if (maxProcessCount !== undefined) limits.push(`-u ${maxProcessCount + OWN_PROCESSES}`);
  return `ulimit ${limits.join(" ")} && `;
}

/** Where the marker starts, or may turn out to start once more text has come. */
function findMarker(text: string, marker: string): number {
  const whole = text.indexOf(marker);
  if (whole >= 0) return whole;
  const start = text.lastIndexOf(marker.charAt(0));
  return start >= 0 && marker.startsWith(text.slice(start)) ? start : text.length;
}

/** Ends a sandbox from within, because bubblewrap then exits only after every process in it has. */
function killFirstProcess(bubblewrap: number): boolean {
  try {
    const [first] = childrenOf(bubblewrap);
    return first !== undefined && process.kill(first, "SIGKILL");
  } catch {
    return false;
  }
}

export function startShell({ wrapper, fds, cwd, env, limits, bridge }: ShellOptions): Shell {
  const isConfined = wrapper.length > 0;
  const ownProcesses = OWN_PROCESSES + (bridge?.processes ?? 0);
  const script = supervisor(limitCommands(limits), isConfined);
  // Without --norc, a bash whose input is a socket reads ~/.bashrc.
  const child = spawnChild([...wrapper, "bash", "--norc", "-c", script], {
    cwd,
    env,
    stdio: ["pipe", "pipe", "pipe", ...fds],
    ipc: bridge?.receive,
    serialization: "json",
  });
  let current: { marker: string; onOutput(text: string): void; end(ending: Ending): void } | undefined;
  let held = "";

  function receive(text: string): void {
    // Between commands nobody is listening.
    if (!current) return;
    held += text;
    const start = findMarker(held, current.marker);
    if (start > 0) current.onOutput(held.slice(0, start));
    held = held.slice(start);
    const report = held.slice(current.marker.length, current.marker.length + REPORT_LENGTH);
    if (report.length < REPORT_LENGTH) return;
    current.end({ code: Number(report.slice(0, 3)), isBusy: Number(report.slice(3)) !== ownProcesses });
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
    run(command, onOutput) {
      const { promise, resolve: end } = Promise.withResolvers<Ending>();
      current = { marker: `\x1e${newId("end")}`, onOutput, end };
      // If the shell has died, `ended` says so.
      void Promise.allSettled([child.stdin.write(`${current.marker}\0${command}\0`), child.stdin.flush()]);
      return Promise.race([promise, ended]);
    },
    kill() {
      const hasExited = child.exitCode !== null || child.signalCode !== null;
      if (hasExited || !isConfined || !killFirstProcess(child.pid)) child.kill("SIGKILL");
      return ended;
    },
    pid: child.pid,
    ended,
  };
}
