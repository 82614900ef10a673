import { basename, resolve } from "node:path";
import type { Agent } from "../../../agent/agent.ts";
import { inspect } from "../../../sandbox/paths.ts";
import { locate, mayHoldSecrets } from "../../../tools/builtin/files/place.ts";
import type { Attachment } from "../../../wire/content.ts";
import { OPERATOR } from "../../../wire/users.ts";
import { usageError } from "../../flags.ts";

/** A file in the workspace is named where it is. Any other is copied to the session's uploads. */
export function attachmentsFrom(paths: string[], agent: Agent, sessionId = ""): Attachment[] {
  const layout = agent.workspaces.open({ user: OPERATOR, sessionId }).layout();
  return paths.map((path) => {
    const place = locate(layout, resolve(path));
    const stats = inspect(place.real);
    if (!stats?.isFile())
      throw usageError(`--attach: ${path} ${stats ? "is not a regular file" : "does not exist"}`);
    if (place.zone === "hidden" || mayHoldSecrets(place))
      throw usageError(`--attach: ${path} may hold secrets`);
    if (place.zone !== "outside") return { type: "attachment", path: place.real };
    const source = { size: stats.size, chunks: () => Bun.file(place.real).stream() };
    return { type: "attachment", path: basename(place.written), source };
  });
}
