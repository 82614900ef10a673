// A model takes for granted that a server still has what earlier calls left there, such as a browser's pages.
import type { Connection, McpScope } from "../../mcp/types.ts";
import { type ToolResult, textContent } from "../../wire/content.ts";

/** A closed session may be resumed, so only the number is bounded. */
const MAX_SESSIONS = 10_000;

export const RESTARTED =
  "[This call went to a new instance of the MCP server, since the old one had stopped. " +
  "Whatever earlier calls left in its memory is gone.]";

/** Remembers which connection to one server each session used last. */
export class Restarts {
  /** The least recently used first. */
  readonly #last = new Map<string, WeakRef<Connection>>();

  /** Adds a note to the first result that a session gets from another connection. */
  annotate(result: ToolResult, { user, sessionId }: McpScope, connection: Connection): ToolResult {
    const key = JSON.stringify([user, sessionId]);
    const last = this.#last.get(key);
    this.#last.delete(key);
    this.#last.set(key, new WeakRef(connection));
    if (this.#last.size > MAX_SESSIONS) this.#last.delete(this.#last.keys().next().value as string);
    if (!last || last.deref() === connection) return result;
    return { ...result, content: [...textContent(RESTARTED), ...result.content] };
  }
}
