// The two tools that search files.

import { basename } from "node:path";
import { Type } from "@sinclair/typebox";
import { isEnvFile } from "../../../sandbox/layout.ts";
import { inspect } from "../../../sandbox/paths.ts";
import { outputOf } from "../../../system/children.ts";
import { spawnSelf } from "../../../system/executable.ts";
import { errorResult, type ToolResult, textResult } from "../../../wire/content.ts";
import { closed } from "../../../wire/schema.ts";
import type { ToolContext } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { reach, splitGlob } from "./place.ts";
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
  const child = spawnSelf(["run-search"], {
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

export const glob = defineBuiltin({
  name: "glob",
  description: `List the files whose path matches a pattern. ${SKIPS}`,
  input: closed({
    pattern: { ...PATH_INPUT, description: "Such as src/**/*.ts; only ** looks into subfolders" },
  }),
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

export const grep = defineBuiltin({
  name: "grep",
  description: `Find the lines that match a regular expression, as path:line:text. ${SKIPS}`,
  input: closed({
    pattern: Type.String({ minLength: 1, description: "JavaScript syntax; start with (?i) to ignore case" }),
    path: Type.Optional({ ...PATH_INPUT, minLength: 0, description: "A file or folder (the workspace)" }),
    glob: Type.Optional(Type.String({ description: "Only files that match this, such as *.ts" })),
  }),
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
