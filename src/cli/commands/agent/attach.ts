import { basename, resolve } from "node:path";
import { inspect } from "../../../sandbox/paths.ts";
import type { Workspace } from "../../../sandbox/types.ts";
import { locate, mayHoldSecrets } from "../../../tools/builtin/files/place.ts";
import type { Attachment } from "../../../wire/content.ts";
import { usageError } from "../../flags.ts";

/** A file in the workspace is named where it is. Any other is copied to the session's uploads. */
export function attachmentsFrom(paths: string[], workspace: Workspace): Attachment[] {
  const layout = workspace.layout();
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
