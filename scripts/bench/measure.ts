import { readdirSync, readFileSync } from "node:fs";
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

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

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

/** Undefined if the process or thread has just ended. */
function whileAlive<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const readProc = (path: string): string => whileAlive(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";

/** A running process and its descendants. Linux only. */
export function family(pid: number): number[] {
  const tasks = whileAlive(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  const lists = tasks.map((task) => readProc(`${pid}/task/${task}/children`));
  return [pid, ...lists.join("").split(" ").filter(Boolean).map(Number).flatMap(family)];
}

/** Of a running process and its descendants, in MiB. `VmHWM` is the peak. */
export function memory(pid: number, field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  const size = new RegExp(`${field}:\\s*(\\d+)`);
  return sum(family(pid).map((each) => Number(size.exec(readProc(`${each}/status`))?.[1] ?? 0))) / 1024;
}

export interface CommandOptions {
  env?: Record<string, string>;
  cwd?: string;
  input?: string;
  /** Text that its output must hold, so that a quick failure is never taken for speed. */
  expect?: string;
}

export function check(
  command: string[],
  code: number | null,
  stdout: string,
  stderr: string,
  expect = "",
): void {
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
    peak = Math.max(peak, memory(child.pid, "VmHWM"));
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
export function cpuMs(pid: number, { withEndedChildren = false } = {}): number {
  const fields = readProc(`${pid}/stat`)
    .replace(/^.*\) /, "")
    .split(" ");
  return sum(fields.slice(11, withEndedChildren ? 15 : 13).map(Number)) * 10;
}
