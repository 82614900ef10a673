// What every command that reads a bundle shares.

import { isCompiledAgent } from "../bundle/archive/embedded.ts";
import { isError } from "../bundle/diagnostics/codes.ts";
import { briefly, renderDiagnostic, sourceLines } from "../bundle/diagnostics/frame.ts";
import { type OpenedBundle, openBundle } from "../bundle/open.ts";
import { shownPath } from "../bundle/remote/shown.ts";
import type { ResolveOptions } from "../bundle/resolve.ts";
import { Failure } from "../wire/failure.ts";
import { counted } from "../wire/text.ts";
import { type Flags, usageError } from "./flags.ts";
import { log, painter, tell } from "./output.ts";

const WARNINGS_SHOWN = 5;

/** An agent that `ab compile` wrote is its own bundle. */
export const DEFAULT_BUNDLE = isCompiledAgent() ? process.execPath : ".";

export const BUNDLE_FLAG = {
  bundle: {
    type: "string",
    valueHint: "path",
    default: DEFAULT_BUNDLE,
    description: "The bundle's folder, archive or address",
  },
} as const satisfies Flags;

/** For the commands that also take the bundle as their argument. */
export const DIR_FLAGS = {
  dir: { type: "positional", description: "The same as --bundle" },
  ...BUNDLE_FLAG,
} as const satisfies Flags;

export function bundlePath({ dir, bundle }: { dir?: string; bundle: string }): string {
  if (dir !== undefined && bundle !== DEFAULT_BUNDLE) {
    throw usageError(`two bundles are named: ${shownPath(dir)} and ${shownPath(bundle)}`);
  }
  return dir ?? bundle;
}

/** Opens a bundle that is to be used. Errors go to stderr in full and end the command; warnings go briefly. */
export async function requireBundle(path: string, options: ResolveOptions = {}): Promise<OpenedBundle> {
  const opened = await openBundle(path, { ...options, log });
  const { root, origin, diagnostics } = opened.resolved;
  const errors = diagnostics.filter(isError);
  const warnings = diagnostics.filter((diagnostic) => !isError(diagnostic));

  for (const warning of warnings.slice(0, WARNINGS_SHOWN)) log("warn", briefly(warning));
  if (warnings.length > WARNINGS_SHOWN) {
    log("warn", `and ${warnings.length - WARNINGS_SHOWN} more, which \`ab validate\` shows`);
  }
  if (errors.length === 0) return opened;

  const lineOf = sourceLines(root);
  for (const error of errors) tell(`${renderDiagnostic(error, lineOf(error), painter(2))}\n`);
  throw new Failure(
    "BUNDLE_INVALID",
    `the bundle at ${origin?.address ?? path} has ${counted(errors.length, "error")}`,
  );
}

/** What the store knows the bundle by. */
export const bundleKey = async (path: string): Promise<string> => (await requireBundle(path)).resolved.key;
