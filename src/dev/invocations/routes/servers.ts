// What MCP servers offer besides tools: `resource:`, `prompt:` and `app:<server>/<name>`.
import type { Connection } from "../../../mcp/types.ts";
import type { JsonSchema } from "../../../wire/content.ts";
import type { DocumentNode } from "../../../wire/dev/document.ts";
import { describeError } from "../../../wire/failure.ts";
import { appUriOf } from "../../mcp/apps.ts";
import type { Epoch } from "../../project/epoch.ts";
import { toolContext } from "../../project/tool-context.ts";
import { blockNode, resourceNode } from "./nodes.ts";
import {
  type Finish,
  identify,
  type RouteLister,
  type RouteRun,
  type RunnableRoute,
  withProvider,
} from "./route.ts";

type Argument = { name: string; description?: string; required?: boolean };
type ServerLister = (epoch: Epoch, server: string, connection: Connection) => Promise<RunnableRoute[]>;

function schemaOf(names: Argument[]): JsonSchema {
  return {
    type: "object",
    properties: Object.fromEntries(
      names.map(({ name, description }) => [name, { type: "string", description }]),
    ),
    required: names.flatMap(({ name, required }) => (required ? name : [])),
    additionalProperties: false,
  };
}

const finish = (result: unknown, nodes: DocumentNode[]): Finish => ({
  outcome: { kind: "success" },
  nodes,
  result,
  projection: { mcp: result },
});

function request<T>(
  epoch: Epoch,
  run: RouteRun,
  server: string,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  return withProvider(run, `mcp:${server}`, server, () => epoch.agent.servers.use(server, epoch.scope, work));
}

const resources: ServerLister = async (epoch, server, connection) => {
  const [{ UriTemplate }, fixed, templates] = await Promise.all([
    import("@modelcontextprotocol/client"),
    connection.list("resources"),
    // Many servers that have resources do not know this method.
    connection.list("resourceTemplates").catch(() => []),
  ]);
  const names = new Set<string>();
  return [...fixed, ...templates].map((resource) => {
    const address = "uri" in resource ? resource.uri : resource.uriTemplate;
    const template = "uri" in resource ? undefined : new UriTemplate(address);
    const name = names.has(resource.name) ? address : resource.name;
    names.add(name);
    return {
      ...identify("resource", name, server),
      description: resource.description ?? address,
      inputSchema: schemaOf(template?.variableNames.map((variable) => ({ name: variable })) ?? []),
      async run(run) {
        const uri = template?.expand(Object(run.input)) ?? address;
        const context = toolContext(epoch, run);
        const result = await request(epoch, run, server, (live) =>
          live.request("resources/read", { uri }, context),
        );
        return finish(result, result.contents.map(resourceNode));
      },
    };
  });
};

const prompts: ServerLister = async (epoch, server, connection) =>
  (await connection.list("prompts")).map(({ name, description, arguments: names = [] }) => ({
    ...identify("prompt", name, server),
    description,
    inputSchema: schemaOf(names),
    async run(run) {
      const params = { name, arguments: run.input };
      const context = toolContext(epoch, run);
      const result = await request(epoch, run, server, (live) =>
        live.request("prompts/get", params, context),
      );
      const nodes = result.messages.map(
        ({ role, content }): DocumentNode => ({
          kind: "result",
          title: role,
          children: [blockNode(content)],
        }),
      );
      return finish(result, nodes);
    },
  }));

const apps: ServerLister = async (_, server, connection) =>
  (await connection.list("tools")).flatMap((tool) => {
    const resourceUri = appUriOf(tool);
    if (!resourceUri) return [];
    return {
      ...identify("app", tool.name, server),
      description: tool.description,
      inputSchema: tool.inputSchema,
      targets: [],
      app: { toolName: tool.name, resourceUri },
      run: () => Promise.reject(new Error("An App is previewed, not invoked.")),
    };
  });

function fromEachServer(list: ServerLister): RouteLister {
  return async (epoch, problems) => {
    const { failures } = await epoch.agent.servers.load(epoch.scope);
    const lists = epoch.bundle.mcpServers.map(async ({ name }) => {
      if (failures.some(({ server }) => server === name)) return [];
      try {
        return await epoch.agent.servers.use(name, epoch.scope, (connection) =>
          list(epoch, name, connection),
        );
      } catch (error) {
        problems.push({ source: `mcp:${name}`, message: describeError(error) });
        return [];
      }
    });
    return (await Promise.all(lists)).flat();
  };
}

export const resourceRoutes = fromEachServer(resources);
export const promptRoutes = fromEachServer(prompts);
export const appRoutes = fromEachServer(apps);
