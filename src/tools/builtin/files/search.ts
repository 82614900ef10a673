// The two tools that search files.

import { basename } from "node:path";
import { isEnvFile } from "../../../sandbox/layout.ts";
import { inspect } from "../../../sandbox/paths.ts";
import { outputOf, spawnChild } from "../../../system/children.ts";
import { SELF } from "../../../system/self.ts";
import { errorResult, type ToolResult, textResult } from "../../../wire/content.ts";
import type { ToolContext } from "../../tool.ts";
import { defineBuiltin } from "../define.ts";
import { PATH_INPUT, reach } from "./place.ts";
import type { Search } from "./search-child.ts";

const DEADLINE_MS = 30_000;
const MAX_FILES = 500;
const MAX_MATCHES = 200;
const SKIPS = "It skips .env files, and what git ignores unless that folder is named.";

async function search(
  request: Omit<Search, "stops">,
  { workspace, signal }: ToolContext,
): Promise<ToolResult> {
  const { deny, ask } = workspace.policies.approval;
  const child = spawnChild([...SELF, "run-search"], {
    cwd: "/",
    env: {},
    stdio: [Buffer.from(JSON.stringify({ ...request, stops: [...deny, ...ask] })), "pipe", "pipe"],
    timeout: DEADLINE_MS,
    killSignal: "SIGKILL",
    signal,
  });
  const { exitCode, stdout, stderr } = await outputOf(child);
  signal.throwIfAborted();
  if (exitCode === 0) return textResult(stdout || "[Nothing matches.]");
  return errorResult(stderr.trim() || `The search took over ${DEADLINE_MS} ms. Simplify or narrow it.`);
}

/** `src/lib/*.ts` is the pattern `*.ts` in the folder `src/lib`. */
export function splitGlob(pattern: string): { folder: string; files: string } {
  const wildcard = pattern.search(/[*?[{\\]/);
  const cut = pattern.lastIndexOf("/", wildcard < 0 ? pattern.length : wildcard) + 1;
  return { folder: pattern.slice(0, cut) || ".", files: pattern.slice(cut) || "**" };
}

export const glob = defineBuiltin<{ pattern: string }>({
  name: "glob",
  description: `List the files whose path matches a pattern. ${SKIPS}`,
  required: { pattern: { ...PATH_INPUT, description: "Such as src/**/*.ts; only ** looks into subfolders" } },
  parallel: true,
  assess: (input, { workspace }) =>
    reach(workspace, input, splitGlob(input.pattern).folder, "read").assessment,
  async run(input, context) {
    const { folder, files } = splitGlob(input.pattern);
    const { layout, real, shown } = reach(context.workspace, input, folder, "read");
    if (!inspect(real)?.isDirectory()) return errorResult(`There is no folder ${shown}.`);
    return search({ layout, start: real, files, limit: MAX_FILES }, context);
  },
});

/** Takes the `(?i)` of other dialects. The `u` flag would refuse common escapes, so only `\p` turns it on. */
function readPattern(pattern: string): Search["text"] {
  const source = pattern.replace(/^\(\?i\)/, "");
  return { source, flags: (source === pattern ? "" : "i") + (/\\[pP]\{/.test(source) ? "u" : "") };
}

/** A bare name matches at any depth. A path may start at the workspace or at the folder that is searched. */
function filesBelow(folder: string, pattern: string): string {
  if (!pattern.includes("/")) return `**/${pattern}`;
  return pattern.startsWith(`${folder}/`) ? pattern.slice(folder.length + 1) : pattern;
}

export const grep = defineBuiltin<{ pattern: string; path?: string; glob?: string }>({
  name: "grep",
  description: `Find the lines that match a regular expression, as path:line:text. ${SKIPS}`,
  required: {
    pattern: {
      type: "string",
      minLength: 1,
      description: "JavaScript syntax; start with (?i) to ignore case",
    },
  },
  optional: {
    path: { ...PATH_INPUT, minLength: 0, description: "A file or folder (the workspace)" },
    glob: { type: "string", description: "Only files that match this, such as *.ts" },
  },
  parallel: true,
  assess: (input, { workspace }) => reach(workspace, input, input.path ?? ".", "read").assessment,
  async run(input, context) {
    const { layout, real, shown } = reach(context.workspace, input, input.path ?? ".", "read");
    const stats = inspect(real);
    if (!stats) return errorResult(`${shown} does not exist.`);
    if (stats.isFile() && isEnvFile(basename(real))) return errorResult("grep does not search .env files.");
    const files = filesBelow(shown, input.glob || "*");
    return search(
      { layout, start: real, files, text: readPattern(input.pattern), limit: MAX_MATCHES },
      context,
    );
  },
});
