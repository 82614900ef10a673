// The files of a session that its user may download.
import { readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { admit, type FileScope } from "../../agent/files/access.ts";
import { inFolder, inspect } from "../../sandbox/paths.ts";
import { nextTask } from "../../system/waiting.ts";
import { mimeTypeOf } from "../../tools/builtin/files/transfer.ts";
import type { FileInfo } from "../../wire/files.ts";

const MAX_LISTED = 1000;
/** Folders and refused files count too. */
const MAX_VISITED = 10_000;
const SKIPPED = [".git", "node_modules"];

export interface Listing {
  files: (FileInfo & { modifiedAt: number })[];
  truncated: boolean;
}

/** Through the open folder, so that a link which takes its place shows nothing of where it leads. */
function entriesOf(folder: string, limit: number): [name: string, Stats | undefined][] {
  try {
    return inFolder(folder, (held) =>
      readdirSync(held)
        .sort()
        .slice(0, limit)
        .map((name) => [name, inspect(join(held, name))]),
    );
  } catch {
    // It does not exist yet, has just gone, or is unreadable.
    return [];
  }
}

/** The shallowest first, so that one crowded folder does not push out the files at the top. */
export async function listFiles(scope: FileScope): Promise<Listing> {
  const layout = scope.workspace.layout();
  function isAdmitted(path: string): boolean {
    try {
      return Boolean(admit(scope, path, "read", layout));
    } catch {
      return false;
    }
  }
  const files: Listing["files"] = [];
  const prefixes = [""];
  let visited = 0;
  for (const prefix of prefixes) {
    const folder = join(scope.workspace.uploads.folder, prefix, ".");
    for (const [name, stats] of entriesOf(folder, MAX_VISITED + 1)) {
      if (++visited > MAX_VISITED) return { files, truncated: true };
      if (visited % 100 === 0) await nextTask();
      const path = prefix + name;
      if (stats?.isDirectory() && !SKIPPED.includes(name)) prefixes.push(`${path}/`);
      if (!stats?.isFile() || !isAdmitted(path)) continue;
      if (files.length === MAX_LISTED) return { files, truncated: true };
      files.push({
        path,
        size: stats.size,
        mimeType: mimeTypeOf(path),
        modifiedAt: Math.floor(stats.mtimeMs),
      });
    }
  }
  return { files, truncated: false };
}
