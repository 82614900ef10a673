// The library: the same loader that every command uses, under the bundle specification's names.
import { CODES } from "./bundle/diagnostics/codes.ts";
import { openBundle } from "./bundle/open.ts";
import type { Bundle } from "./bundle/types.ts";
import { Failure } from "./wire/failure.ts";

export * from "./bundle/library.ts";
export type { SeedStore } from "./bundle/seed.ts";
export type * from "./bundle/types.ts";
export type { Diagnostic } from "./wire/diagnostic.ts";
export type { HookEvent, HookResult } from "./wire/hooks.ts";

/** Reads a folder or an archive. Rejects if it is no bundle at all; every other fault is in `diagnostics`. */
export async function loadBundle(path: string): Promise<Bundle> {
  const { bundle } = await openBundle(path);
  const missing = bundle.diagnostics.find(({ code }) => code === CODES["manifest-not-found"][0]);
  if (missing) throw new Failure("BUNDLE_NOT_FOUND", `${bundle.path}: ${missing.message}`);
  if (bundle.plugin) {
    throw new Failure("BUNDLE_NOT_FOUND", `${bundle.path}: manifest not found: this is a Claude Code plugin`);
  }
  return bundle;
}
