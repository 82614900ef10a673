import { existsSync, realpathSync, statSync } from "node:fs";
import { loadBundle } from "./load.ts";
import { type ResolveOptions, resolveBundle } from "./resolve.ts";
import { shownDestination, withoutSecrets, withoutTokens } from "./secrets.ts";
import type { Bundle, ResolvedBundle } from "./types.ts";

export interface OpenedBundle {
  bundle: Bundle;
  resolved: ResolvedBundle;
}

/** The one door for every command, to a folder or an archive. It refuses nothing: `resolved.diagnostics` may hold errors. */
export async function openBundle(path: string, options: ResolveOptions = {}): Promise<OpenedBundle> {
  const isArchive = existsSync(path) && statSync(path).isFile();
  const bundle = await loadBundle(
    isArchive ? await (await import("./archive/unpack.ts")).unpack(path) : path,
  );
  const key = options.key ?? (isArchive ? realpathSync(path) : undefined);
  return { bundle, resolved: resolveBundle(bundle, { ...options, key }) };
}

/** A copy that is safe to show: no secret that is written into the bundle is in it. */
export function redactBundle({ bundle, resolved }: OpenedBundle): OpenedBundle {
  const triggers = bundle.triggers.map((each) => ({
    ...each,
    deliver: each.deliver && shownDestination(each.deliver),
  }));
  return withoutTokens({
    bundle: { ...bundle, triggers, mcpConfig: withoutSecrets(bundle.mcpConfig) },
    resolved: { ...resolved, triggers, mcpServers: withoutSecrets(resolved.mcpServers) },
  });
}
