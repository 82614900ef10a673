import { existsSync, realpathSync, statSync } from "node:fs";
import type { Log } from "../wire/log.ts";
import { loadBundle } from "./load.ts";
import { isAddress } from "./remote/shown.ts";
import { type ResolveOptions, resolveBundle } from "./resolve.ts";
import { shownChannel, shownDestination, withoutSecrets, withoutTokens } from "./secrets.ts";
import type { Bundle, ResolvedBundle } from "./types.ts";

export interface OpenedBundle {
  bundle: Bundle;
  resolved: ResolvedBundle;
}

export interface OpenOptions extends ResolveOptions {
  /** For warnings about a download. */
  log?: Log;
}

/**
 * Every command opens its bundle here, whether that is a folder, an archive or an address.
 * It refuses nothing that it can read: `resolved.diagnostics` may hold errors.
 */
export async function openBundle(path: string, options: OpenOptions = {}): Promise<OpenedBundle> {
  const { folder, ...found } = await locate(path, options.log ?? (() => {}));
  const bundle = await loadBundle(folder);
  return { bundle, resolved: resolveBundle(bundle, { ...options, ...found, key: options.key ?? found.key }) };
}

async function locate(path: string, log: Log): Promise<ResolveOptions & { folder: string }> {
  if (isAddress(path)) return (await import("./remote/fetch.ts")).fetchBundle(path, log);
  if (!existsSync(path) || !statSync(path).isFile()) return { folder: path };
  return { folder: await (await import("./archive/receive.ts")).openFile(path), key: realpathSync(path) };
}

/** For people: the address, or else the real path of the folder or archive. */
export const whereFrom = ({ origin, source }: ResolvedBundle): string => origin?.address ?? source;

/** A copy that is safe to show: no secret that is written into the bundle is in it. */
export function redactBundle({ bundle, resolved }: OpenedBundle): OpenedBundle {
  const triggers = bundle.triggers.map((each) => ({
    ...each,
    deliver: each.deliver && shownDestination(each.deliver),
  }));
  const channels = bundle.channels.map(shownChannel);
  return withoutTokens({
    bundle: { ...bundle, triggers, channels, mcpConfig: withoutSecrets(bundle.mcpConfig) },
    resolved: { ...resolved, triggers, channels, mcpServers: withoutSecrets(resolved.mcpServers) },
  });
}
