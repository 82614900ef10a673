// Which files git may have converted on their way into a blob, so that the blob is no copy of them.
import { join, resolve } from "node:path";
import ignore from "ignore";
import type { Ignores } from "../../bundle/read/ignores.ts";
import type { Repository } from "../../sandbox/git/folders.ts";
import { inspect, readSmallFile, realPath } from "../../sandbox/paths.ts";
import type { Environment } from "../../system/environment.ts";

const MAX_BYTES = 1024 * 1024;
/** Line endings are not among them: see `withLineEndings`. */
const CONVERTS = /\s(filter=|working-tree-encoding=|ident\b)/;

const textOf = (file: string): string =>
  (inspect(file) && readSmallFile(realPath(file), MAX_BYTES)?.toString()) ?? "";

/** The patterns of an attributes file that ask for a conversion. In doubt, they match too much. */
export function readConversions(file: string, prefix: string): Ignores[] {
  const patterns = textOf(file)
    .split("\n")
    .filter((line) => CONVERTS.test(line))
    .map((line) => line.trim().split(/\s/)[0] ?? "")
    .map((pattern) => (/^("|\[attr\])/.test(pattern) ? "*" : pattern));
  return patterns.length > 0 ? [{ prefix, rules: ignore({ allowRelativePaths: true }).add(patterns) }] : [];
}

/** Those from outside the working tree. */
export function repositoryConversions({ top, common }: Repository, env: Environment): Ignores[] {
  const home = env.HOME ?? "/";
  const settings = join(env.XDG_CONFIG_HOME || join(home, ".config"), "git");
  const configs = [
    join(common, "config"),
    join(home, ".gitconfig"),
    join(settings, "config"),
    "/etc/gitconfig",
  ];
  const named = configs
    .flatMap((config) => [...textOf(config).matchAll(/^\s*attributesfile\s*=\s*"?([^"\r\n]+)/gim)])
    .map(([, path = ""]) => resolve(top, path.trim().replace(/^~/, home)));
  return [
    join(common, "info/attributes"),
    join(settings, "attributes"),
    "/etc/gitattributes",
    ...named,
  ].flatMap((file) => readConversions(file, join(top, "/")));
}

/**
 * The file of this size that git made the blob from. Converting line endings only drops a CR before an LF, so the size
 * tells whether it dropped none or all. Undefined for anything between.
 */
export function withLineEndings(blob: Buffer, size: number): Buffer | undefined {
  if (blob.length === size) return blob;
  const converted = Buffer.from(blob.toString("latin1").replaceAll("\n", "\r\n"), "latin1");
  return converted.length === size ? converted : undefined;
}
