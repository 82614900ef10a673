// Runs a plugin's hook wrapper for an invocation, as the host would.

import { type Simulation, simulateHook } from "../../../hosts/hooks/simulate.ts";
import { HOSTS } from "../../../hosts/hosts.ts";
import { readPlugin } from "../../../hosts/plugin/plugin.ts";
import type { TraceEntry } from "../../../wire/dev/trace.ts";
import type { HostName } from "../../../wire/hooks.ts";
import type { Fields, Payload } from "../../../wire/hosts/native.ts";
import type { Epoch } from "../../project/epoch.ts";
import { ensureInstall } from "../../project/installs.ts";
import { type RouteRun, type RouteServices, withProvider } from "./route.ts";

/** A host cannot tell a hook that failed from one that decided. The end of its receipt, in the trace, does. */
export async function runWrapper(
  epoch: Epoch,
  run: RouteRun,
  { receipts }: RouteServices,
  host: HostName,
  event: Fields & Pick<Payload, "hook_event_name">,
): Promise<Simulation & { end?: TraceEntry }> {
  const { project, env, trace, log } = epoch.runtime;
  const payload = { session_id: run.id, cwd: project, ...event };
  trace.bind(payload.session_id, run.subject);
  let end: TraceEntry | undefined;
  using _ = trace.watch("invocationId", run.id, (entry) => {
    if (entry.source === "hook") end = entry;
  });
  const dir = await run.time("install", async () => ensureInstall(epoch, host));
  const facts = { promptingServers: Object.keys(readPlugin(dir).servers) };
  const simulation = await withProvider(run, "wrapper", `The ${host} plugin's wrapper`, () =>
    simulateHook({ dir, payload, env, facts, receipts: receipts(), signal: run.signal }),
  );
  const source = `hook:${HOSTS[host].events[event.hook_event_name]}`;
  if (simulation.stderr.trim()) log("debug", simulation.stderr, { source, sessionId: run.id });
  return { ...simulation, end };
}
