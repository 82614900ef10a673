// A server's resources and prompts, as two more of its tools.
import type { Connection } from "../../mcp/types.ts";
import { type JsonSchema, type ToolResult, textContent, textResult } from "../../wire/content.ts";
import type { Risk } from "../../wire/events.ts";
import type { ToolContext } from "../tool.ts";
import { blockContent, resourceContent, withoutBlanks } from "./content.ts";

/** A tool of one server, before it has its full name and its way to a connection. */
export interface ServerTool {
  name: string;
  description: string;
  input: JsonSchema;
  risk: Risk;
  run(connection: Connection, args: Record<string, unknown>, context: ToolContext): Promise<ToolResult>;
}

const line = (...parts: (string | undefined)[]): string => `- ${parts.filter(Boolean).join(": ")}`;

async function listResources(connection: Connection, context: ToolContext): Promise<ToolResult> {
  const [resources, templates] = await Promise.all([
    connection.list("resources", context),
    // Servers that have no templates often do not know the method.
    connection.list("resourceTemplates", context).catch(() => []),
  ]);
  const lines = [
    ...resources.map(({ uri, name, description }) => line(uri, name, description)),
    ...templates.map(({ uriTemplate, name, description }) =>
      line(`${uriTemplate} (template)`, name, description),
    ),
  ];
  return textResult(lines.join("\n") || "There are no resources.");
}

async function listPrompts(connection: Connection, context: ToolContext): Promise<ToolResult> {
  const lines = (await connection.list("prompts", context)).map((prompt) => {
    const parameters = (prompt.arguments ?? []).map(({ name, required }) => (required ? name : `${name}?`));
    return line(`${prompt.name}(${parameters.join(", ")})`, prompt.description);
  });
  return textResult(lines.join("\n") || "There are no prompts.");
}

export const RESOURCES_TOOL: ServerTool = {
  name: "resources/read",
  description: "Read one of this server's resources. Without a uri, list them.",
  input: { type: "object", properties: { uri: { type: "string" } } },
  risk: "low",
  async run(connection, { uri }, context) {
    if (!uri) return listResources(connection, context);
    const { contents } = await connection.request("resources/read", { uri }, context);
    return { content: withoutBlanks(contents.flatMap(resourceContent)) };
  },
};

export const PROMPTS_TOOL: ServerTool = {
  name: "prompts/get",
  description: "Get one of this server's prompt templates, filled in. Without a name, list them.",
  input: {
    type: "object",
    properties: {
      name: { type: "string" },
      arguments: { type: "object", additionalProperties: { type: "string" } },
    },
  },
  risk: "low",
  async run(connection, { name, arguments: values = {} }, context) {
    if (!name) return listPrompts(connection, context);
    const { messages } = await connection.request("prompts/get", { name, arguments: values }, context);
    const parts = messages.flatMap(({ role, content }) => [
      ...textContent(`[${role}]`),
      ...blockContent(content),
    ]);
    return { content: withoutBlanks(parts) };
  },
};
