// Waiting with a limit or for one's turn, and acting on a signal.

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What `work` gives, or undefined if it fails or takes longer than `ms`. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve) => {
    const done = (result?: T): void => {
      clearTimeout(timer);
      resolve(result);
    };
    const timer = setTimeout(done, ms);
    work.then(done, () => done());
  });
}

/** Stops waiting when `signal` aborts. The work itself goes on. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  const aborted = Promise.withResolvers<never>();
  const onAbort = (): void => aborted.reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener("abort", onAbort);
  try {
    return await Promise.race([aborted.promise, work]);
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}

/** Calls `listener` when `signal` aborts, or at once if it has. */
export function whenAborted(signal: AbortSignal, listener: () => void): void {
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener);
}

/** Calls that come while `work` is under way wait for that run, and start none of their own. */
export function shared<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined;
  return () => {
    running ??= work().finally(() => {
      running = undefined;
    });
    return running;
  };
}

/** Lets all that is ready run first: other clients' requests, and whoever awaits what has just happened. */
export const nextTask = (): Promise<void> => new Promise(setImmediate);

/** Ends early when `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    whenAborted(signal, done);
  });
}

/** Runs work one piece at a time, in the order in which it came. A piece that fails does not hold up the next. */
export class Queue {
  #last: Promise<void> = Promise.resolve();

  run<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    const forget = (): void => {};
    this.#last = result.then(forget, forget);
    return result;
  }

  /** Resolves when all that has been queued so far has ended. */
  settled(): Promise<void> {
    return this.#last;
  }
}
