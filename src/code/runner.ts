// Runs a bundle's tools and hooks in warm children. A child takes one call at a time, so that a call which
// loops or exits takes no other with it.
import { Failure } from "../wire/failure.ts";
import type { CodeRequest } from "./messages.ts";
import { type CallOptions, type CodeOptions, type CodeWorker, startWorker } from "./worker.ts";

interface PoolOptions extends CodeOptions {
  /** For tools, and as many again for hooks. Further calls wait their turn. */
  maxChildren?: number;
  idleMs?: number;
}

export interface CodeRunner {
  /** Gives what the code returned. Rejects with a `Failure` that names the file, or with the signal's reason. */
  call(request: CodeRequest, options?: CallOptions): Promise<unknown>;
  close(): Promise<void>;
}

export function createCodeRunner(options: PoolOptions): CodeRunner {
  // Apart, so that slow tools cannot hold up the hooks that every other call waits for.
  const hooks = createPool(options);
  const tools = createPool(options);
  return {
    call: (request, callOptions) => (request.kind === "hook" ? hooks : tools).call(request, callOptions),
    async close() {
      await Promise.all([hooks.close(), tools.close()]);
    },
  };
}

function createPool({ maxChildren = 16, idleMs = 60_000, ...options }: PoolOptions): CodeRunner {
  const workers = new Set<CodeWorker>();
  const idle: { worker: CodeWorker; timer: Timer }[] = [];
  const waiting = new Set<() => void>();
  let running = 0;
  let closed = false;

  function takeTurn(signal?: AbortSignal): Promise<void> | undefined {
    if (running < maxChildren) {
      running++;
      return undefined;
    }
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        waiting.delete(proceed);
        reject(signal?.reason);
      };
      const proceed = (): void => {
        waiting.delete(proceed);
        signal?.removeEventListener("abort", leave);
        resolve();
      };
      waiting.add(proceed);
      signal?.addEventListener("abort", leave, { once: true });
    });
  }

  function passTurn(): void {
    const [next] = waiting;
    if (next) next();
    else running--;
  }

  /** The most recently used first, so that the others grow old and stop. */
  function takeWorker(): CodeWorker {
    if (closed) throw new Failure("CODE_CLOSED", "the bundle has been unloaded");
    for (let entry = idle.pop(); entry; entry = idle.pop()) {
      clearTimeout(entry.timer);
      if (entry.worker.usable) return entry.worker;
    }
    const worker = startWorker(options);
    workers.add(worker);
    void worker.exited.then(() => workers.delete(worker));
    return worker;
  }

  return {
    async call(request, callOptions = {}) {
      callOptions.signal?.throwIfAborted();
      await takeTurn(callOptions.signal);
      let worker: CodeWorker | undefined;
      try {
        callOptions.signal?.throwIfAborted();
        worker = takeWorker();
        return await worker.call(request, callOptions);
      } finally {
        if (worker?.usable) idle.push({ worker, timer: setTimeout(worker.stop, idleMs).unref() });
        passTurn();
      }
    },
    async close() {
      closed = true;
      for (const { timer } of idle.splice(0)) clearTimeout(timer);
      await Promise.all([...workers].map((worker) => worker.stop()));
    },
  };
}
