// How much of the disk one user has, and may have.

import { MIB } from "../../bundle/limits.ts";
import { Estimate } from "./estimate.ts";
import { bytesIn, type Space, spaceIn } from "./volume.ts";

/** Even a command that only deletes needs a few small files of `ab`'s. */
const SLACK_BYTES = MIB / 4;

export interface Holdings {
  /** A folder on the file system that holds them. */
  volume: string;
  /** Everything that counts. */
  folders(): string[];
}

const mebibytes = (bytes: number): number => Math.max(0, Math.round(bytes / MIB));

export class Quota {
  maxBytes = Infinity;
  readonly #used = new Estimate();
  #measured = 0;
  /** A user who is over the limit is stopped only for growing past this, and so can still delete. */
  #tolerated = Infinity;
  #measuring: Promise<void> | undefined;
  #space: Space = { taken: 0, free: Infinity, kept: 0 };

  constructor(
    readonly holdings: Holdings,
    private readonly namelessBytes: () => number,
    private readonly onExcess: () => Promise<void>,
  ) {}

  /** On a tight disk nobody may hold more than is left for the others. */
  get limit(): number {
    const { free, kept } = this.#space;
    return Math.min(this.maxBytes, (this.#used.value + free - kept) / 2);
  }

  get rule(): string {
    const source =
      this.limit < this.maxBytes ? "half of what the server's disk has left for them" : "maxDiskMb";
    return (
      `this user's files, in all conversations and in /tmp, may take ${mebibytes(this.limit)} MiB together ` +
      `(${source}), and take ${mebibytes(this.#measured)} MiB`
    );
  }

  get isExceeded(): boolean {
    return this.#measured > this.limit;
  }

  observe(space = spaceIn(this.holdings.volume)): void {
    this.#space = space;
    this.#used.observe(space.taken);
  }

  isDue(maxAgeMs: number): boolean {
    return this.#used.value > Math.max(this.limit, this.#tolerated) || this.#used.isOlderThan(maxAgeMs);
  }

  measure(): Promise<void> {
    this.#measuring ??= this.#measure().finally(() => (this.#measuring = undefined));
    return this.#measuring;
  }

  async #measure(): Promise<void> {
    const record = this.#used.begin();
    const used = this.namelessBytes() + (await bytesIn(this.holdings.folders()));
    this.observe();
    record(used);
    this.#measured = used;
    const hasGrown = used > this.#tolerated;
    this.#tolerated = Math.min(used + SLACK_BYTES, this.isExceeded && !hasGrown ? this.#tolerated : Infinity);
    if (this.isExceeded && hasGrown) await this.onExcess();
  }

  /** Measures, unless it is plain that there is room for `bytes` more. */
  async refresh(maxAgeMs: number, bytes = 0): Promise<void> {
    // One that is under way may have passed what has just been written or deleted.
    await this.#measuring;
    this.observe();
    if (this.#used.value + bytes > this.limit || this.#used.isOlderThan(maxAgeMs)) await this.measure();
  }

  /** After a command. What it wrote does not show in the total if others deleted as much meanwhile. */
  settle(maxAgeMs: number, wasCapped: boolean): Promise<void> {
    return this.refresh(maxAgeMs, wasCapped || this.#used.isCheap ? Infinity : 0);
  }

  /** Counts bytes that are about to be written. False if they do not fit. */
  async take(bytes: number, maxAgeMs: number): Promise<boolean> {
    await this.refresh(maxAgeMs, bytes);
    if (this.#used.value - this.#used.rise + bytes > this.limit) return false;
    this.#used.add(bytes);
    return true;
  }
}
