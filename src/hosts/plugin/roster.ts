// A host renames MCP tools and tells a hook nothing of their risk. So each server notes what it offered, and the
// hook wrapper, which is another process, looks it up.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import type { Assessment } from "../../tools/tool.ts";
import type { Plugin } from "./plugin.ts";

export interface RosterEntry {
  /** What the server calls it. */
  offered: string;
  /** What `ab`, and so a hook or a rule, calls it. */
  name: string;
  assessment: Assessment;
}

/** Two versions of a bundle keep apart only in what their servers last said, which is what the host last heard. */
function pathOf({ key, target }: Plugin, server: string, home: string): string {
  return join(home, "hosts", "rosters", `v1-${sha256(JSON.stringify([key, target, server]))}.json`);
}

export function writeRoster(plugin: Plugin, server: string, home: string, entries: RosterEntry[]): void {
  writePrivateFile(pathOf(plugin, server, home), JSON.stringify(entries));
}

export function readRoster(plugin: Plugin, server: string, home: string): RosterEntry[] {
  const path = pathOf(plugin, server, home);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : [];
}
