// Holds one user to the limits, over all of their conversations.

import { MIB } from "../../bundle/limits.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { Cgroup, delegatedCgroup, type Refusals } from "./cgroup.ts";
import { type Holdings, Quota } from "./quota.ts";
import { type Tenant, Tenants } from "./tenants.ts";
import { memoryRule, processRule, type UserLimits } from "./values.ts";
import { tendFiller } from "./volume.ts";
import { type Readings, unwatch, watch } from "./watch.ts";

/** How old a measurement may get, and how much the machine's total must rise to make it early. */
const WHILE_BUSY = { processesMs: 250, diskMs: 5000, margin: 0 };
const WHILE_IDLE = { processesMs: 60_000, diskMs: 300_000, margin: 1 / 8 };
const FORGET_MS = 60_000;

/** How bash reports SIGXFSZ. */
const FILE_TOO_LARGE = 153;

const MAKE_ROOM = "Nothing can be written until files are deleted, which `rm` can still do.";

export interface Terms {
  /** Names the user, among those of every bundle. */
  key: string;
  limits: UserLimits;
  holdings: Holdings;
  warn(message: string): void;
}

/** Held while one command runs. */
export interface Permit extends Disposable {
  maxFileBytes: number;
  /** Gives what the model should know. `survivor` is the shell, if the command has left something running in it. */
  settle(code: number | undefined, survivor?: Tenant): Promise<string[]>;
}

/** Not a bundle's, so that a user's sandboxes still count after it has been loaded again. */
const accounts = new Map<string, Account>();

export class Account {
  #terms: Terms;
  readonly #tenants = new Tenants(() => this.#terms.limits);
  readonly #quota: Quota;
  readonly #expiry = setTimeout(() => this.#forget(), FORGET_MS).unref();
  #cgroup: Cgroup | undefined;
  #refusals: Refusals = { kills: 0, forks: 0 };
  #commands = 0;

  static of(terms: Terms): Account {
    const account = accounts.getOrInsertComputed(terms.key, () => new Account(terms));
    account.#terms = terms;
    account.#quota.maxBytes = terms.limits.maxDiskMb * MIB;
    account.#expiry.refresh();
    return account;
  }

  private constructor(terms: Terms) {
    this.#terms = terms;
    this.#quota = new Quota(
      terms.holdings,
      () => this.#tenants.namelessBytes(),
      async () => {
        await this.#tenants.stopAll(this.#quota.rule);
        await tendFiller(terms.holdings.volume);
      },
    );
  }

  get isBusy(): boolean {
    return this.#commands > 0;
  }

  get #hasQuota(): boolean {
    return this.#quota.maxBytes < Infinity;
  }

  /** The cgroup that the user's sandboxes start in, if there can be one. */
  cgroup(): string | undefined {
    const parent = delegatedCgroup();
    if (parent) this.#cgroup ??= new Cgroup(parent);
    this.#cgroup?.limit(this.#terms.limits);
    return this.#cgroup?.folder;
  }

  host(tenant: Tenant, finished: Promise<void>): void {
    this.#tenants.add(tenant);
    watch(this);
    void finished.then(() => {
      this.#tenants.delete(tenant);
      if (this.#tenants.size === 0) unwatch(this);
    });
  }

  /** Throws unless the user has room for these bytes, which `ab` itself is about to write. */
  async reserve(bytes: number): Promise<void> {
    if (!this.#hasQuota || (await this.#quota.take(bytes, WHILE_BUSY.diskMs))) return;
    throw new Failure(
      "NO_ROOM",
      `There is no room for ${bytes} more bytes: ${this.#quota.rule}. Delete some first.`,
    );
  }

  async admit(needsSandbox: boolean): Promise<Permit> {
    const quota = this.#quota;
    if (this.#hasQuota) {
      await tendFiller(quota.holdings.volume);
      await quota.refresh(WHILE_BUSY.diskMs);
    }
    await this.#tenants.makeRoom(needsSandbox);
    // The kernel lets no file grow past this, so one file never takes the room that is kept for the store.
    const maxFileBytes = quota.isExceeded ? 0 : quota.limit;
    const refusals = this.#refusals;
    this.#commands++;
    if (this.#tenants.size > 0) watch(this);
    return {
      maxFileBytes,
      settle: async (code, survivor) => {
        if (survivor) await this.#tenants.review(survivor);
        return [...this.#notesOnKernel(refusals), ...(await this.#notesOnDisk(code, maxFileBytes))];
      },
      [Symbol.dispose]: () => void this.#commands--,
    };
  }

  check(readings: Readings): void {
    this.#check(readings).catch((error) => {
      unwatch(this);
      const rule = `their limits could not be checked (${describeError(error)})`;
      this.#terms.warn(`A user's commands were stopped, because ${rule}.`);
      return this.#tenants.stopAll(rule);
    });
  }

  async #check({ machine, spaceIn }: Readings): Promise<void> {
    const { processesMs, diskMs, margin } = this.isBusy ? WHILE_BUSY : WHILE_IDLE;
    const quota = this.#quota;
    if (this.#hasQuota) quota.observe(spaceIn(quota.holdings.volume));
    await Promise.all([
      this.#tenants.watch(machine, processesMs, margin),
      this.#hasQuota && quota.isDue(diskMs) && quota.measure(),
    ]);
  }

  #notesOnKernel(before: Refusals): string[] {
    if (!this.#cgroup) return [];
    const { limits } = this.#terms;
    this.#refusals = this.#cgroup.refusals();
    const { kills, forks } = this.#refusals;
    return [
      ...(kills > before.kills ? [`A process was killed, because ${memoryRule(limits)}.`] : []),
      ...(forks > before.forks ? [`A process could not start, because ${processRule(limits)}.`] : []),
    ];
  }

  async #notesOnDisk(code: number | undefined, maxFileBytes: number): Promise<string[]> {
    if (!this.#hasQuota) return [];
    const quota = this.#quota;
    const wasCapped = code === FILE_TOO_LARGE;
    await quota.settle(WHILE_BUSY.diskMs, wasCapped);
    if (quota.isExceeded) return [`The disk limit is reached: ${quota.rule}. ${MAKE_ROOM}`];
    if (maxFileBytes === 0)
      return ["This command could not write, being over the disk limit. The next one can."];
    return wasCapped ? [`No file may be larger than the disk limit: ${quota.rule}.`] : [];
  }

  #forget(): void {
    if (this.isBusy || this.#tenants.size > 0) return void this.#expiry.refresh();
    accounts.delete(this.#terms.key);
    this.#cgroup?.remove();
  }
}
