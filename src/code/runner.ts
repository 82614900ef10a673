// Runs a bundle's tools and hooks in warm children. A child takes one call at a time, so that a call which
// loops or exits takes no other with it. It serves one user and workspace, since a call can leave anything behind.

import { declaredVariables } from "../bundle/variables.ts";
import { FairPool, MAX_PROCESSES } from "../system/fair-pool.ts";
import { Failure } from "../wire/failure.ts";
import { OPERATOR } from "../wire/users.ts";
import type { CodeRequest } from "./messages.ts";
import { type CallOptions, type CodeOptions, type CodeWorker, startWorker } from "./worker.ts";

const IDLE_MS = 60_000;

interface RunnerOptions extends CodeOptions {
  /** The names that the manifest asks for. While one is unset or not allowed, every call fails. */
  declared?: readonly string[];
  allowEnv?: readonly string[];
  maxProcesses?: number;
  idleMs?: number;
}

export interface CodeRunner {
  /** Gives what the code returned. Rejects with a `Failure` that names the file, or with the signal's reason. */
  call(request: CodeRequest, options?: CallOptions): Promise<unknown>;
  leave: FairPool<CodeWorker>["leave"];
  dismiss: FairPool<CodeWorker>["dismiss"];
  close(): Promise<void>;
}

export function createCodeRunner(options: RunnerOptions): CodeRunner {
  const { maxProcesses: size = MAX_PROCESSES, idleMs = IDLE_MS, declared = [], env, allowEnv = [] } = options;
  const workers = new FairPool<CodeWorker>({ size, idleMs, isExclusive: true });
  return {
    async call(request, callOptions = {}) {
      const variables = declaredVariables(declared, { env, allowEnv });
      const { kind, user = OPERATOR, cwd, sessionId } = request;
      // A child that has only imported files knows nothing of any user, so the first caller can have it.
      const key = kind === "describe" ? undefined : JSON.stringify([user, cwd]);
      return workers.use(
        { user, key, sessionId, isUrgent: kind === "hook", signal: callOptions.signal },
        () => startWorker(options, variables),
        (worker) => worker.call(request, callOptions),
      );
    },
    leave: (sessionId, leaving) => workers.leave(sessionId, leaving),
    dismiss: (user) => workers.dismiss(user),
    close: () => workers.close(new Failure("CODE_CLOSED", "the bundle has been unloaded")),
  };
}
