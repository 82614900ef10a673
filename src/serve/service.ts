// What `ab serve` is, whichever way it is reached.

import type { Runtime } from "../agent/agent.ts";
import type { Observer } from "../agent/observer.ts";
import type { Mode } from "../bundle/types.ts";
import { Registry } from "../sessions/registry.ts";
import { Sessions } from "../sessions/sessions.ts";
import type { SessionLimits } from "../sessions/shared.ts";
import { within } from "../system/waiting.ts";
import { Metrics } from "../telemetry/metrics.ts";
import { Bundles } from "./bundles.ts";
import type { FrontEndServices } from "./front-ends.ts";
import { ServedTriggers } from "./triggers.ts";

export interface ServiceOptions extends SessionLimits {
  mode?: Mode;
}

export interface Service extends FrontEndServices {
  bundles: Bundles;
  triggers: ServedTriggers;
  metrics: Metrics;
  isReady(): Promise<boolean>;
  /** Stops being ready, refuses new turns and waits for the running ones. */
  drain(deadlineMs: number): Promise<void>;
}

const READY_CHECK_MS = 2000;

export function createService(runtime: Runtime, { mode, ...limits }: ServiceOptions): Service {
  const { store, log } = runtime;
  const metrics = new Metrics();
  const failures: Observer = {
    turn:
      (_, { owner }) =>
      (end) => {
        if (end?.type === "error") log("warn", `a turn failed: ${end.message}`, { code: end.code, ...owner });
      },
  };
  const agents = new Registry({
    ...runtime,
    takesUploads: true,
    observers: [metrics.observer, failures, ...(runtime.observers ?? [])],
  });
  const bundles = new Bundles(agents, mode);
  const sessions = new Sessions(agents, limits);
  const triggers = new ServedTriggers(sessions);
  let isDraining = false;
  store.keepRoom();
  store.files.keepSwept();

  async function check(): Promise<boolean> {
    const problems = await Promise.all(agents.served.map((agent) => agent.problems()));
    await store.ping();
    return problems.length > 0 && problems.flat().length === 0;
  }

  return {
    sessions,
    bundles,
    triggers,
    store,
    log,
    metrics,
    async isReady() {
      // A prober must get its answer while a server is still starting or the database hangs.
      return !isDraining && (await within(READY_CHECK_MS, check())) === true;
    },
    drain(deadlineMs) {
      isDraining = true;
      return triggers.stop(sessions.drain(deadlineMs));
    },
  };
}
