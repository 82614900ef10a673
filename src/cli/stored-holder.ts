// Whether a fetched bundle would get another's data. AB_HOME knows nothing of other replicas, or of earlier versions.
import { existsSync } from "node:fs";
import { placeOfBundle } from "../bundle/remote/holders.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { urlOf, usesOAuth } from "../mcp/logins/access.ts";
import { loginFile } from "../mcp/logins/stored.ts";
import { openStore } from "../store/open.ts";
import { operatorEnvironment } from "./settings/settings.ts";
import { operatorStore, type StoreValues } from "./stored.ts";

/** `agree` is told who else holds the id, and throws if the bundle may not run. Then it holds the id too. */
export async function claimId(
  bundle: ResolvedBundle,
  flags: StoreValues,
  agree: (holder?: string) => void,
): Promise<void> {
  const options = operatorStore(flags);
  const store = await openStore(options);
  try {
    const place = placeOfBundle(bundle);
    const sources = await store.sources.list(bundle.key);
    if (sources.includes(place)) return agree();
    const isUsed = (await store.sources.hasData(bundle.key)) || hasLoginFile(bundle, options.home, flags);
    agree(sources.at(-1) ?? (isUsed ? "a bundle that has run before" : undefined));
    await store.sources.add(bundle.key, place);
  } finally {
    await store.close();
  }
}

/** Version 0.1 kept logins in files, which move into the store only when they are used. */
function hasLoginFile({ key, root, mcpServers }: ResolvedBundle, home: string, flags: StoreValues): boolean {
  const context = { env: operatorEnvironment(flags["env-file"]), allowEnv: [], root };
  return mcpServers.filter(usesOAuth).some((server) => {
    try {
      return existsSync(loginFile(home, key, urlOf(server, context).href));
    } catch {
      // A server whose address cannot be made is not connected to either.
      return false;
    }
  });
}
