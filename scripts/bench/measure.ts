import { readFileSync } from "node:fs";
import { AB, cleanEnv, scratch } from "../../test/support/ab.ts";

export interface Row {
  name: string;
  value: number;
  unit: string;
  goal?: number;
}

export interface Group {
  /** A group that names its own columns yields each row as cells, the row's name first. */
  columns?: string[];
  default(): AsyncGenerator<Row | string[]>;
}

export function figure(value: number, unit: string): string {
  // Three digits in all, for a value under a thousand.
  const maximumFractionDigits = [10, 100].filter((bound) => value < bound).length;
  return `${value.toLocaleString("en", { maximumFractionDigits })} ${unit}`;
}

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] ?? Number.NaN;
}

export const median = (values: number[]): number => percentile(values, 0.5);

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** The results of `count` runs in a row, after one that warms the caches. */
export async function repeat<T>(count: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let round = 0; round <= count; round++) results.push(await run());
  return results.slice(1);
}

export const medianMs = async (count: number, work: () => unknown): Promise<number> =>
  median(await repeat(count, () => timed(work)));

/** Of a running process and its descendants, in MiB. `VmHWM` is the peak. Linux only. */
export function memory(pid: number, field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  const own = Number(
    new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0,
  );
  const lists = [...new Bun.Glob("*/children").scanSync({ cwd: `/proc/${pid}/task`, absolute: true })];
  const children = lists.flatMap((list) => readFileSync(list, "utf8").split(" ").filter(Boolean));
  return children.reduce((sum, child) => sum + memory(Number(child), field), own / 1024);
}

export interface CommandOptions {
  env?: Record<string, string>;
  cwd?: string;
  input?: string;
  /** Text that its output must hold, so that a quick failure is never taken for speed. */
  expect?: string;
}

function check(command: string[], code: number | null, stdout: string, stderr: string, expect = ""): void {
  if (code !== 0 || !stdout.includes(expect))
    throw new Error(`${command.join(" ")} failed:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`);
}

/** A whole process's wall time. */
export function runCommand(command: string[], { env, cwd, input, expect }: CommandOptions): number {
  const options = { env: cleanEnv(env), cwd, stdin: input === undefined ? undefined : Buffer.from(input) };
  const started = performance.now();
  const { exitCode, stdout, stderr } = Bun.spawnSync(command, options);
  const ms = performance.now() - started;
  check(command, exitCode, `${stdout}`, `${stderr}`, expect);
  return ms;
}

/**
 * Watches a process and its descendants from outside. The `maxRSS` that Linux reports at the end is no use:
 * it starts at the size of the parent.
 */
export async function peakMemory(command: string[], { env, cwd, expect }: CommandOptions): Promise<number> {
  const child = Bun.spawn(command, { env: cleanEnv(env), cwd, stderr: "pipe" });
  const output = Promise.all([child.stdout.text(), child.stderr.text()]);
  let peak = 0;
  while (child.exitCode === null && child.signalCode === null) {
    try {
      peak = Math.max(peak, memory(child.pid, "VmHWM"));
    } catch {
      // One of the processes has just ended.
    }
    await new Promise(setImmediate);
  }
  check(command, child.exitCode, ...(await output), expect);
  return peak;
}

/** The median wall time of an `ab` command. */
export async function timeCommand(
  args: string[],
  { runs = 15, cwd = scratch(), env, ...options }: CommandOptions & { runs?: number } = {},
): Promise<number> {
  const same = { ...options, cwd, env: cleanEnv(env) };
  return median(await repeat(runs, async () => runCommand([AB, ...args], same)));
}

/** User and system time of all its threads. Linux counts it in hundredths of a second. */
export function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /, "")
    .split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
