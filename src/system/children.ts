// No process outlives `ab`, however `ab` ends.
import { existsSync, rmSync } from "node:fs";
import type { SpawnOptions, Subprocess } from "bun";

const GRACE_MS = 2000;

/** Windows has no process groups; there a child is in a job that ends with `ab`. */
const HAS_GROUPS = process.platform !== "win32";

/** Tracks the processes and groups (negative) that it is told of, and kills them when its input closes, which `kill -9` does too. */
const REAPER = `
targets=" "
while read -r change target; do
  case $change in
    +) targets="$targets$target " ;;
    -) targets="\${targets%% $target *} \${targets#* $target }" ;;
  esac
done
for target in $targets; do
  case $target in -*) kill -s KILL -- "$target" ;; *) kill -s TERM "$target" ;; esac
done`;

/** Waits for the same moment, and then for the reaper to have done its work. */
const JANITOR = 'read -r _; sleep 1; rm -rf -- "$@"';

/** A compiled agent may be alone in a container. Its children then end with the container. */
export const hasShell = (): boolean => HAS_GROUPS && existsSync("/bin/sh");

const WATCHER = { cwd: "/", env: { PATH: "/usr/bin:/bin" }, detached: true };

let reaper: Subprocess<"pipe", "ignore", "ignore"> | undefined;

function tellReaper(change: "+" | "-", pid: number): void {
  if (!reaper) {
    if (!hasShell()) return;
    reaper = Bun.spawn(["/bin/sh", "-c", REAPER], { ...WATCHER, stdio: ["pipe", "ignore", "ignore"] });
    reaper.unref();
  }
  reaper.stdin.write(`${change} ${pid}\n`);
  reaper.stdin.flush();
}

/** Signals a child and its descendants. False if none is left. */
export function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(HAS_GROUPS ? -pid : pid, signal);
  } catch {
    return false;
  }
}

/** Ties the group that `pid` leads to its leader and to `ab`: it ends when either does. */
export function adoptGroup(pid: number, exited: Promise<unknown>): void {
  tellReaper("+", -pid);
  void exited.then(() => {
    signalGroup(pid, "SIGKILL");
    tellReaper("-", -pid);
  });
}

/** For a child that has to stay in `ab`'s own group. It gets SIGTERM when `ab` ends, which it can pass on. */
export function adoptProcess(pid: number, exited: Promise<unknown>): void {
  tellReaper("+", pid);
  void exited.then(() => tellReaper("-", pid));
}

/** Gives the function that removes these absolute paths. If `ab` is killed before calling it, they go all the same. */
export function temporary(...paths: string[]): () => void {
  const janitor = hasShell()
    ? Bun.spawn(["/bin/sh", "-c", JANITOR, "sh", ...paths], {
        ...WATCHER,
        stdio: ["pipe", "ignore", "ignore"],
      })
    : undefined;
  janitor?.unref();
  return () => {
    for (const path of paths) rmSync(path, { recursive: true, force: true });
    janitor?.kill();
  };
}

/** Asks a group to stop, and kills it if it has not after two seconds. */
export async function stopGroup(pid: number, exited: Promise<unknown>): Promise<void> {
  signalGroup(pid, "SIGTERM");
  const deadline = setTimeout(() => signalGroup(pid, "SIGKILL"), GRACE_MS);
  await exited;
  clearTimeout(deadline);
}

/** `Bun.spawn` in an adopted group of its own. `env` is required, so that no key is inherited by accident. */
export function spawnChild<
  const In extends SpawnOptions.Writable = "ignore",
  const Out extends SpawnOptions.Readable = "pipe",
  const Err extends SpawnOptions.Readable = "inherit",
>(
  command: string[],
  options: SpawnOptions.SpawnOptions<In, Out, Err> & { env: Record<string, string | undefined> },
): Subprocess<In, Out, Err> {
  const child = Bun.spawn(command, { ...options, detached: HAS_GROUPS });
  adoptGroup(child.pid, child.exited);
  return child;
}

/** Waits for a child to end. An output that is not piped counts as empty. */
export async function outputOf(
  child: Subprocess,
): Promise<{ exitCode: number; stdout: string; stderr: string }> {
  const textOf = (output: unknown): Promise<string> | string =>
    output instanceof ReadableStream ? new Response(output).text() : "";
  const [exitCode, stdout, stderr] = await Promise.all([
    child.exited,
    textOf(child.stdout),
    textOf(child.stderr),
  ]);
  return { exitCode, stdout, stderr };
}
