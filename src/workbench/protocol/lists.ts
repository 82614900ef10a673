// What an MCP server lists, and how one of each is tried.
import type { JsonSchema } from "../../wire/content.ts";
import type { McpOperation } from "../../wire/dev/mcp.ts";

/** A tool, resource, template or prompt, with the fields of whichever it is. */
export interface Listed {
  name: string;
  description?: string;
  inputSchema?: JsonSchema;
  uri?: string;
  uriTemplate?: string;
  arguments?: { name: string; description?: string; required?: boolean }[];
}

export interface McpList {
  /** What the server must declare to have it. */
  capability: string;
  list: "tools/list" | "resources/list" | "resources/templates/list" | "prompts/list";
  formFor(item: Listed): { schema?: JsonSchema; initial?: object };
  operationFor(item: Listed, input: Record<string, string>): McpOperation;
}

const READING: Omit<McpList, "list"> = {
  capability: "resources",
  formFor: ({ uri, uriTemplate }) => ({
    schema: { properties: { uri: { type: "string" } }, required: ["uri"] },
    initial: { uri: uri ?? uriTemplate },
  }),
  operationFor: (_, { uri = "" }) => ({ operation: "resources/read", uri }),
};

export const LISTS = {
  Tools: {
    capability: "tools",
    list: "tools/list",
    formFor: ({ inputSchema }) => ({ schema: inputSchema }),
    operationFor: ({ name }, input) => ({ operation: "tools/call", name, arguments: input }),
  },
  Resources: { ...READING, list: "resources/list" },
  Templates: { ...READING, list: "resources/templates/list" },
  Prompts: {
    capability: "prompts",
    list: "prompts/list",
    formFor({ arguments: listed = [] }) {
      const properties = listed.map(({ name, description }) => [name, { type: "string", description }]);
      const required = listed.filter(({ required }) => required).map(({ name }) => name);
      return { schema: { properties: Object.fromEntries(properties), required } };
    },
    operationFor: ({ name }, input) => ({ operation: "prompts/get", name, arguments: input }),
  },
} satisfies Record<string, McpList>;
