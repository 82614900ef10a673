// Which files a user may upload and download. Nobody approves these, so whatever would need approval is refused.
import { join } from "node:path";
import type { Layout, Owner, Workspace } from "../../sandbox/types.ts";
import { assessPlace, type Intent, locate, type Place } from "../../tools/builtin/files/place.ts";
import { refused, refuseIfGuarded } from "../../tools/builtin/files/transfer.ts";
import type { Assessment } from "../../tools/tool.ts";
import { Failure } from "../../wire/failure.ts";
import { clip } from "../../wire/text.ts";
import type { Agent } from "../agent.ts";

/** One session's files. A turn is one of these. */
export interface FileScope {
  agent: Agent;
  owner: Owner;
  workspace: Workspace;
}

const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = 1024;
const MAX_DEPTH = 32;

/** On Windows a backslash would be a separator, and a colon would name a drive or a stream. */
const UNNAMEABLE = process.platform === "win32" ? /[\0\\:]/ : /\0/;

function pathProblem(path: string): string | undefined {
  const names = path.split("/");
  if (names.some((name) => /^\.{0,2}$/.test(name))) return 'it must be relative, with no "." or ".." in it';
  if (UNNAMEABLE.test(path) || !path.isWellFormed()) return "it holds a character that no file name can";
  if (names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    return `a name may take ${MAX_NAME_BYTES} bytes`;
  }
  const isLong = Buffer.byteLength(path) > MAX_PATH_BYTES || names.length > MAX_DEPTH;
  return isLong ? `it may take ${MAX_PATH_BYTES} bytes and ${MAX_DEPTH} names` : undefined;
}

/** A rule for a whole tool is about the agent, so only rules on paths count. */
export function refuseIfRuled(
  { agent }: FileScope,
  intent: Intent,
  assessment: Assessment,
  path: string,
): void {
  const reason = agent.policy.stops(intent, assessment);
  if (reason) throw refused(path, `cannot be used: ${reason}`);
}

/** Where a user's path leads, in the folder that uploads go to. It follows no link. */
export function admit(scope: FileScope, path: string, intent: Intent, layout?: Layout): Place {
  const problem = pathProblem(path);
  if (problem) throw new Failure("INVALID_PATH", `"${clip(path, 200)}" is not a file's path: ${problem}.`);
  const { workspace } = scope;
  layout ??= workspace.layout();
  const place = { ...locate(layout, join(workspace.uploads.folder, path)), shown: path };
  if (place.real !== place.written) throw refused(path, "is a symlink, or lies behind one");
  if (place.zone === "hidden") throw refused(path, "is not part of the workspace");
  refuseIfGuarded(layout, place, path);
  const assessment = assessPlace(layout, place, intent);
  refuseIfRuled(scope, "read", assessment, path);
  if (intent === "write") refuseIfRuled(scope, "write", assessment, path);
  return place;
}
