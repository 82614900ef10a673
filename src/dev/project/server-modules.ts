// The code that an MCP server loads, so that an edit to any of it restarts the server.
import { extname } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { reachedCode } from "../../bundle/reached-code.ts";
import type { McpServer } from "../../bundle/types.ts";
import type { Listing } from "./snapshot.ts";

/** Of languages whose imports cannot all be followed. */
const OTHER_SOURCE = /\.(py|rb|go|rs|php)$/;

/** Real paths. JSON is left out, since a server may well write the file that it imports. */
export function modulesOf(server: McpServer, root: string, listing: Listing): string[] {
  const { files, paths } = reachedCode(
    { tools: [], hooks: [], commandHooks: [], mcpServers: [server] },
    root,
  );
  const imported = [...files].filter((path) => isWithin(root, path) && extname(path) !== ".json");
  const folders = [...paths].filter((path) => isWithin(root, path));
  const beside = [...listing.values()]
    .map(({ source }) => source)
    .filter((path) => OTHER_SOURCE.test(path) && folders.some((folder) => isWithin(folder, path)));
  return [...imported, ...beside];
}
