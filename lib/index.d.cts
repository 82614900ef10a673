// The library's types. They lead only to source that any project can check, with no types of Bun's or Node's.
import type { SeedStore } from "../src/bundle/seed.js" with { "resolution-mode": "import" };
import type { Bundle, MemorySeed, Mode, ResolvedBundle } from "../src/bundle/types.js" with {
  "resolution-mode": "import",
};

export type * from "../src/bundle/types.js" with { "resolution-mode": "import" };
export type { Diagnostic } from "../src/wire/diagnostic.js" with { "resolution-mode": "import" };
export type { HookEvent, HookResult } from "../src/wire/hooks.js" with { "resolution-mode": "import" };
export type { SeedStore };

/** Reads a folder or an archive. Rejects if it is no bundle at all; every other fault is in `diagnostics`. */
export function loadBundle(path: string): Promise<Bundle>;

/** Applies the defaults, and leaves out what the bundle's mode does not run. */
export function resolveBundle(bundle: Bundle, options?: { mode?: Mode; key?: string }): ResolvedBundle;

/** What is wrong, as sentences. */
export function validateManifest(manifest: unknown): string[];
export function validateMcpServerConfig(entry: unknown): string[];

export function compileAgentsMd(markdown: string | null): string;
export function parseUserMdSeed(markdown: string | null): MemorySeed[];

/** Adds each entry unless the user has a seed from this bundle under its heading. */
export function applyUserMemorySeed(
  entries: MemorySeed[],
  store: SeedStore,
  options?: { userId?: string; bundleId?: string },
): Promise<{ seeded: number; skipped: number }>;

/** Where things are in a bundle, such as `AGENTS_MD`. */
export const BUNDLE_FILES: Readonly<Record<string, string>>;
