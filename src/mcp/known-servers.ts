// Servers that keep a user's data at a fixed path unless told otherwise, where the next user's instance finds it.
import { join } from "node:path";
import type { StdioServer } from "../bundle/types.ts";
import { OPERATOR } from "../wire/users.ts";
import type { McpScope } from "./types.ts";

interface KnownServer {
  /** Matches the command line. */
  command: RegExp;
  /** The entry has chosen a place itself, if its command line or the name of a variable matches. */
  chosen: RegExp;
  env(scope: McpScope, project?: string): Record<string, string>;
}

/** Where servers keep one user's data. It is exported and erased with them. */
export const userFolderOf = ({ workspace }: McpScope): string =>
  workspace.userFolder?.() ?? workspace.enter();

const KNOWN: KnownServer[] = [
  {
    command: /@modelcontextprotocol\/server-memory\b|\bmcp-server-memory\b/,
    chosen: /MEMORY_FILE_PATH/,
    // The operator keeps the server's own file, which `ab agent` and the operator's other programs use too.
    env: (scope): Record<string, string> =>
      scope.user === OPERATOR ? {} : { MEMORY_FILE_PATH: join(userFolderOf(scope), "mcp-memory.jsonl") },
  },
  {
    command: /@playwright\/mcp\b|\bplaywright-mcp\b/,
    chosen: /user.data.dir|cdp.endpoint|(--|MCP_)(config|extension|isolated)/i,
    // Its profile follows the workspace, so only the users of one project would meet there.
    env: (_, project): Record<string, string> => (project ? { PLAYWRIGHT_MCP_ISOLATED: "true" } : {}),
  },
];

/** The variables to add when the server is started for one of several users. */
export function separatingVariables(
  server: StdioServer,
  scope: McpScope,
  project?: string,
): Record<string, string> {
  const line = [server.command, ...server.args, ...Object.keys(server.env)].join(" ");
  const known = KNOWN.find(({ command, chosen }) => command.test(line) && !chosen.test(line));
  return known && !server.shared ? known.env(scope, project) : {};
}
