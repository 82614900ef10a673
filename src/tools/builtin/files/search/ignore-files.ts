// Reads git's ignore files.
import { join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Ignores } from "../../../../bundle/read/ignores.ts";
import { inspect, readSmallFile } from "../../../../sandbox/paths.ts";

export const compileIgnores = (text: string): Ignore =>
  ignore({ ignorecase: false, allowRelativePaths: true }).add(text);

export function readIgnores(folder: string, name = ".gitignore", compile = compileIgnores): Ignores[] {
  const path = join(folder, name);
  // Git, too, goes on without a file that it cannot read.
  const bytes = inspect(path) && readSmallFile(path, Number.POSITIVE_INFINITY);
  return bytes ? [{ prefix: folder + sep, rules: compile(new TextDecoder().decode(bytes)) }] : [];
}
