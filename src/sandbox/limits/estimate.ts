// Measuring one user is slow, and reading the machine's total is not. A user has seldom gained more than the total
// has, so the total says when to measure again.

/** Measuring by the clock takes at most this share of the time. */
const BUDGET = 1 / 20;

/** A measurement that takes no longer than this is not worth avoiding. */
const CHEAP_MS = 200;

export class Estimate {
  #measured = 0;
  #measuredAt = -Infinity;
  #costMs = 0;
  #lowest = Infinity;
  #total = 0;

  /** How far the total has risen from its lowest point since the measurement. */
  get rise(): number {
    return Math.max(0, this.#total - this.#lowest);
  }

  get value(): number {
    return this.#measured + this.rise;
  }

  get isCheap(): boolean {
    return this.#costMs <= CHEAP_MS;
  }

  observe(total: number): void {
    this.#total = total;
    this.#lowest = Math.min(this.#lowest, total);
  }

  /** Starts a measurement, and gives the function that takes its result. What rises meanwhile may have been missed. */
  begin(): (measured: number) => void {
    const [startedAt, total] = [performance.now(), this.#total];
    return (measured) => {
      this.#measured = measured;
      this.#lowest = Math.min(total, this.#total);
      this.#measuredAt = performance.now();
      this.#costMs = this.#measuredAt - startedAt;
    };
  }

  /** A gain that the total may not show. */
  add(amount: number): void {
    this.#measured += amount;
  }

  /** What others free can hide a gain in the total, so a measurement also grows stale. */
  isOlderThan(ms: number): boolean {
    return performance.now() - this.#measuredAt > Math.max(ms, this.#costMs / BUDGET);
  }
}
