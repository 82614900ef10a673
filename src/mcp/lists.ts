import type { Connection, ServerLists } from "./types.ts";

/** Many servers declare resources and prompts and have none. The first page tells, however long the list is. */
async function hasAny(
  connection: Connection,
  method: "resources/list" | "resources/templates/list" | "prompts/list",
  signal: AbortSignal,
): Promise<boolean> {
  const capability = method === "prompts/list" ? "prompts" : "resources";
  if (!connection.client.getServerCapabilities()?.[capability]) return false;
  const page = await connection.request(method, {}, { signal }).catch(() => ({}));
  return Object.values(page).some((items) => Array.isArray(items) && items.length > 0);
}

export async function readLists(connection: Connection, signal: AbortSignal): Promise<ServerLists> {
  const [tools, hasPrompts, ...resources] = await Promise.all([
    connection.list("tools", { signal }),
    hasAny(connection, "prompts/list", signal),
    hasAny(connection, "resources/list", signal),
    hasAny(connection, "resources/templates/list", signal),
  ]);
  return { tools, instructions: connection.instructions, hasPrompts, hasResources: resources.includes(true) };
}
