// A runtime run is a view of the invocation of a hook or tool: one function, and one history.

import { DevRuntimeInvocationRequest, type RuntimeRun, type RuntimeSurface } from "../../wire/dev/runs.ts";
import { isTarget, TARGETS } from "../../wire/dev/schema.ts";
import { DevError } from "../error.ts";
import type { Invocation } from "../invocations/invocation.ts";
import type { Invocations } from "../invocations/invocations.ts";
import { routeManifest } from "../invocations/routes/listing.ts";
import type { Project } from "../project/project.ts";
import { readBody } from "./decode.ts";
import { readLimit } from "./invocations.ts";
import type { ApiCall, Area } from "./router.ts";

const isRun = ({ kind }: Invocation): boolean => kind === "event" || kind === "tool";

function runOf({ running, final, epochId, input }: Invocation): RuntimeRun {
  const { id, routeId: surfaceId, host: target = "ab", fixtureId, startedAt } = running;
  return {
    id,
    surfaceId,
    target,
    input,
    fixtureId,
    startedAt,
    completedAt: final?.completedAt,
    status: final?.status ?? "running",
    vector: { runtimeGenerationId: epochId },
    result: final?.result,
    diagnostics: final?.status === "failed" ? final.diagnostics : undefined,
  };
}

export function runsApi(project: Project, invocations: Invocations): Area {
  async function surfaces(): Promise<RuntimeSurface[]> {
    const { routes } = await routeManifest(project.current(), ["event", "tool"]);
    return routes.map(({ id, kind, targets, fixtures, inputSchema }) => {
      return { id, kind: kind === "event" ? "hook" : "tool", targets, fixtures, inputSchema };
    });
  }

  async function start(call: ApiCall): Promise<Invocation> {
    const { surfaceId, target, input, fixtureId, expectedGenerationId } = await readBody(
      call,
      DevRuntimeInvocationRequest,
    );
    if (!isTarget(target)) throw call.malformed(`"target" must be one of ${TARGETS.join(", ")}.`);
    if (!/^(event|tool):/.test(surfaceId)) throw call.malformed("A surface is an event: or tool: route.");
    const epoch = project.active;
    if (!epoch) throw new DevError("runGeneration", "The bundle has not built yet.");
    if (expectedGenerationId !== undefined && expectedGenerationId !== epoch.id) {
      throw new DevError("runGeneration", `The generation is ${epoch.id}, not ${expectedGenerationId}.`);
    }
    const request = { routeId: surfaceId, host: target === "ab" ? undefined : target, input, fixtureId };
    return invocations.start(epoch, request).catch((error) => {
      throw error instanceof DevError ? call.malformed(error.message) : error;
    });
  }

  return {
    malformed: "runRequest",
    routes: {
      "/api/runtime/surfaces": { GET: async () => ({ surfaces: project.active ? await surfaces() : [] }) },
      "/api/runtime/runs": {
        query: ["limit"],
        GET: (call) => ({ runs: invocations.list().filter(isRun).slice(0, readLimit(call)).map(runOf) }),
        async POST(call) {
          const invocation = await start(call);
          await invocation.ended;
          return { run: runOf(invocation) };
        },
      },
      "/api/runtime/runs/:id": {
        GET({ id }) {
          const invocation = invocations.find(id);
          if (!invocation || !isRun(invocation)) throw new DevError("runUnknown", `There is no run ${id}.`);
          return { run: runOf(invocation) };
        },
      },
    },
  };
}
