// A server that lists its tools only to a user who has logged in. All users are offered the same `login` tool, whose
// result holds their own tools as a search's would. So a login changes nothing at the start of a request.
import type { GatedServer } from "../../tools/mcp/tools.ts";
import type { Tool } from "../../tools/tool.ts";
import { textResult } from "../../wire/content.ts";
import { clip } from "../../wire/text.ts";
import { CALL_FOUND_TOOL } from "../../wire/tools/found-tools.ts";
import { foundLines, rank } from "./catalogue.ts";

const MAX_INSTRUCTIONS = 2000;
const MAX_SHOWN = 20;

export function loginTool(server: GatedServer, isAllowed: (tool: Tool) => boolean): Tool {
  const tool: Tool<{ query?: string; again?: boolean }> = {
    name: server.loginName,
    description:
      `Connect to ${server.name} as the user, and list its tools, which you then call with ${CALL_FOUND_TOOL.name}. ` +
      `Call this first when a task needs ${server.name}. It asks the user to log in only if they have not yet.`,
    input: {
      type: "object",
      properties: {
        query: { type: "string", maxLength: 500, description: "Keywords, if it has many tools" },
        again: { type: "boolean", description: "Ask anew, because the user's login or token does not work" },
      },
    },
    origin: { server: server.name, name: "login" },
    assess: () => ({ risk: "none" }),
    isPersonal: server.isPersonal,
    async run({ query = "", again }, context) {
      const { tools, instructions = "" } = await server.logIn(context, again);
      const allowed = tools.filter(isAllowed);
      const shown = [...new Set([...rank(allowed, query), ...allowed])];
      const rest = shown.splice(MAX_SHOWN).map(({ name }) => name);
      const lines = [
        `Connected to ${server.name}. Its tools, to call with ${CALL_FOUND_TOOL.name}:`,
        ...foundLines(shown, "Call again with its name as the query"),
        rest.length > 0 && `For the schemas of these, call again with a query: ${rest.join(", ")}`,
        instructions && `Its instructions:\n${clip(instructions, MAX_INSTRUCTIONS)}`,
      ];
      return textResult(lines.filter(Boolean).join("\n"));
    },
  };
  return tool;
}
