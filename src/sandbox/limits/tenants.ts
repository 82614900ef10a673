// One user's sandboxes, and which of them go when together they have too much memory or too many processes.

import { MIB } from "../../bundle/limits.ts";
import { Estimate } from "./estimate.ts";
import {
  EMPTY_SANDBOX,
  machineUsage,
  namelessBytes,
  SANDBOX_TASKS,
  sum,
  type Usage,
  usageOf,
} from "./usage.ts";
import { memoryRule, processRule, type UserLimits } from "./values.ts";

/** What is kept free for a new command. Even a plain one is a few processes for a moment. */
const spareOf = (limit: number): number => Math.ceil(Math.max(limit / 16, Math.min(4, limit / 4)));

/** A shell, as the limits know it. */
export interface Tenant {
  /** Its outermost process. Absent without a sandbox, where its processes cannot be told from others. */
  pid?: number;
  isRunningCommand(): boolean;
  stop(rule: string): Promise<void>;
}

export class Tenants {
  /** The one that was used last comes last. */
  readonly #usages = new Map<Tenant, Usage>();
  readonly #memory = new Estimate();
  readonly #tasks = new Estimate();

  constructor(private readonly limits: () => UserLimits) {}

  get size(): number {
    return this.#usages.size;
  }

  add(tenant: Tenant): void {
    this.#usages.set(tenant, tenant.pid ? EMPTY_SANDBOX : { tasks: 0, memory: 0 });
  }

  delete(tenant: Tenant): void {
    this.#usages.delete(tenant);
  }

  namelessBytes(): number {
    return sum([...this.#usages.keys()].map(({ pid }) => (pid ? namelessBytes(pid) : 0)));
  }

  async stopAll(rule: string): Promise<void> {
    await Promise.all([...this.#usages.keys()].map((tenant) => this.#stop(tenant, rule)));
  }

  /** Stops idle sandboxes until a command, and perhaps its new sandbox, fits. Otherwise not even `kill` could run. */
  async makeRoom(needsSandbox: boolean): Promise<void> {
    const { maxProcessCount } = this.limits();
    if (maxProcessCount === Infinity) return;
    const room = maxProcessCount - spareOf(maxProcessCount) + (needsSandbox ? 0 : SANDBOX_TASKS);
    if (this.#total("tasks") <= room) return;
    this.#measure();
    const isIdle = (tenant: Tenant): boolean => !tenant.isRunningCommand();
    await Promise.all(this.#shed("tasks", room, processRule(this.limits()), isIdle));
  }

  /** For a sandbox in which a command has just left something running. */
  async review(tenant: Tenant): Promise<void> {
    if (!tenant.pid || !this.#usages.delete(tenant)) return;
    this.#usages.set(tenant, usageOf(tenant.pid));
    const { memory, tasks } = this.#allowed();
    if (this.#total("memory") > memory || this.#total("tasks") > tasks) await this.#enforce();
  }

  /** `margin` is the share of a limit by which the machine's total must have risen, so that its noise costs nothing. */
  async watch(machine: Usage, maxAgeMs: number, margin: number): Promise<void> {
    const allowed = this.#allowed();
    this.#observe(machine);
    const mayExceed = ({ value, rise }: Estimate, limit: number): boolean =>
      value > limit && rise >= limit * margin;
    const isDue =
      mayExceed(this.#memory, allowed.memory) ||
      mayExceed(this.#tasks, allowed.tasks) ||
      this.#tasks.isOlderThan(maxAgeMs);
    if (isDue) await this.#enforce();
  }

  /** What it takes to run the first sandbox is not held against the user. */
  #allowed(): Usage {
    const { maxMemoryMb, maxProcessCount } = this.limits();
    return { memory: maxMemoryMb * MIB, tasks: maxProcessCount + SANDBOX_TASKS };
  }

  #total(kind: keyof Usage): number {
    return sum([...this.#usages.values()].map((usage) => usage[kind]));
  }

  #observe({ memory, tasks }: Usage): void {
    this.#memory.observe(memory);
    this.#tasks.observe(tasks);
  }

  #measure(isExact = false): void {
    const [recordMemory, recordTasks] = [this.#memory.begin(), this.#tasks.begin()];
    for (const tenant of this.#usages.keys())
      if (tenant.pid) this.#usages.set(tenant, usageOf(tenant.pid, isExact));
    this.#observe(machineUsage());
    recordMemory(this.#total("memory"));
    recordTasks(this.#total("tasks"));
  }

  async #enforce(): Promise<void> {
    const allowed = this.#allowed();
    this.#measure();
    const stops = this.#shed("tasks", allowed.tasks, processRule(this.limits()));
    if (this.#total("memory") > allowed.memory) this.#measure(true);
    await Promise.all([...stops, ...this.#shed("memory", allowed.memory, memoryRule(this.limits()))]);
  }

  /** The largest go first, and of equal ones those that have been idle longest. */
  #shed(kind: keyof Usage, limit: number, rule: string, mayGo = (_: Tenant) => true): Promise<void>[] {
    const candidates = [...this.#usages]
      .filter(([tenant]) => mayGo(tenant))
      .sort(([, a], [, b]) => b[kind] - a[kind]);
    return candidates.flatMap(([tenant]) => (this.#total(kind) > limit ? [this.#stop(tenant, rule)] : []));
  }

  #stop(tenant: Tenant, rule: string): Promise<void> {
    this.delete(tenant);
    return tenant.stop(rule);
  }
}
