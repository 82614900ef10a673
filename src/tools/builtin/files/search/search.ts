// The two tools that search files.

import { basename } from "node:path";
import { Type } from "@sinclair/typebox";
import { isEnvFile } from "../../../../sandbox/layout.ts";
import { inspect } from "../../../../sandbox/paths.ts";
import { errorResult, textResult } from "../../../../wire/content.ts";
import { closed } from "../../../../wire/schema.ts";
import { defineBuiltin, PATH_INPUT } from "../../define.ts";
import { reach, splitGlob } from "../place.ts";
import type { Grep } from "./grep.ts";
import { mustExist, runSearch } from "./searcher.ts";

const SKIPS = "It skips .env files, and what git ignores unless that folder is named.";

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
    const place = reach(context.workspace, input, folder, "read");
    await mustExist(place, context);
    if (!inspect(place.real)?.isDirectory()) return errorResult(`There is no folder ${place.shown}.`);
    return textResult(await runSearch({ start: place.real, files }, context));
  },
});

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
    context: Type.Optional(
      Type.Integer({ minimum: 0, maximum: 100, description: "Lines to show around each match" }),
    ),
    output: Type.Optional(
      Type.Unsafe<Grep["output"]>({ type: "string", enum: ["content", "files_with_matches", "count"] }),
    ),
  }),
  parallel: true,
  assess: (input, { workspace }) => reach(workspace, input, input.path ?? ".", "read").assessment,
  async run(input, context) {
    const place = reach(context.workspace, input, input.path ?? ".", "read");
    await mustExist(place, context);
    if (inspect(place.real)?.isFile() && isEnvFile(basename(place.real))) {
      return errorResult("grep does not search .env files.");
    }
    const files = filesBelow(place.shown, input.glob || "*");
    return textResult(await runSearch({ start: place.real, files, grep: input }, context));
  },
});
