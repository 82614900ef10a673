// The routes of an epoch. A new kind is one file here and one line in this table.

import type { RouteKind, RouteManifest } from "../../../wire/dev/routes.ts";
import { describeError } from "../../../wire/failure.ts";
import { clip, didYouMean } from "../../../wire/text.ts";
import { DevError } from "../../error.ts";
import type { Epoch } from "../../project/epoch.ts";
import { agentRoutes } from "./agents.ts";
import { eventRoutes } from "./events.ts";
import type { RouteLister, RunnableRoute } from "./route.ts";
import { scriptRoutes } from "./scripts.ts";
import { appRoutes, promptRoutes, resourceRoutes } from "./servers.ts";
import { toolRoutes } from "./tools.ts";
import { triggerRoutes } from "./triggers.ts";

const LISTERS: Record<RouteKind, RouteLister> = {
  agent: agentRoutes,
  trigger: triggerRoutes,
  tool: toolRoutes,
  resource: resourceRoutes,
  prompt: promptRoutes,
  app: appRoutes,
  event: eventRoutes,
  script: scriptRoutes,
};

type Problems = RouteManifest["problems"];

/** Routes as they were last listed, so that an invocation need not ask the servers again. */
const known = new WeakMap<Epoch, Map<string, RunnableRoute>>();

async function list(epoch: Epoch, kind: RouteKind, problems: Problems): Promise<RunnableRoute[]> {
  const routes = await Promise.try(LISTERS[kind], epoch, problems).catch((error) => {
    problems.push({ source: kind, message: describeError(error) });
    return [];
  });
  const byId = known.get(epoch) ?? new Map<string, RunnableRoute>();
  known.set(epoch, byId);
  for (const route of routes) byId.set(route.id, route);
  return routes;
}

async function serverProblems({ agent, scope }: Epoch): Promise<Problems> {
  const { failures } = await agent.servers.load(scope);
  return failures.map(({ server, message }) => ({ source: `mcp:${server}`, message }));
}

export async function routeManifest(
  epoch: Epoch,
  kinds = Object.keys(LISTERS) as RouteKind[],
): Promise<RouteManifest> {
  using _ = epoch.agent.hold();
  const problems: Problems = [];
  const routes = (await Promise.all(kinds.map((kind) => list(epoch, kind, problems)))).flat();
  return {
    epochId: epoch.id,
    routes: routes.map(({ run, ...route }) => route),
    problems: [...(await serverProblems(epoch)), ...problems],
  };
}

export async function findRoute(epoch: Epoch, routeId: string): Promise<RunnableRoute> {
  const cached = known.get(epoch)?.get(routeId);
  if (cached) return cached;
  const [, kind = "", group] = /^(\w+):([^/]*)/.exec(routeId) ?? [];
  const problems: Problems = [];
  const routes = Object.hasOwn(LISTERS, kind) ? await list(epoch, kind as RouteKind, problems) : [];
  const route = routes.find(({ id }) => id === routeId);
  if (route) return route;

  if (epoch.bundle.mcpServers.some(({ name }) => name === group)) {
    problems.push(...(await serverProblems(epoch)));
  }
  const problem = problems.find(({ source }) => source === kind || source === `mcp:${group}`);
  const ids = routes.map(({ id }) => id);
  const hint = problem?.message ?? didYouMean(routeId, ids) ?? "/api/routes/manifest lists them.";
  throw new DevError("invocationUnknown", `There is no route "${clip(routeId, 200)}": ${hint}`);
}
