// Which of a bundle's files `ab pack`, `ab push`, `ab compile` and `ab build` hand to others.
import { existsSync, realpathSync } from "node:fs";
import { findEmbedded } from "../bundle/archive/embedded.ts";
import { PACK_LIST } from "../bundle/archive/format.ts";
import { withPackages } from "../bundle/archive/packages.ts";
import { packedPaths } from "../bundle/archive/unpack.ts";
import { type BundleFile, listFiles } from "../bundle/read/contents.ts";
import { repositoryAround } from "../bundle/read/repository.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { PLUGIN_FILE } from "../hosts/plugin/plugin.ts";
import { abHome } from "../system/environment.ts";
import { log } from "./output.ts";

export function filesToShare(bundle: ResolvedBundle, out = ""): BundleFile[] {
  const { root, source, origin } = bundle;
  if (origin || root !== source) {
    // The choice was made when it was packed. What its code has written there since is no part of it.
    const packed = packedPaths(root);
    return listFiles(root, { ignoreFiles: [] }).filter(({ file }) => packed.has(file));
  }
  // `AB_HOME` holds tokens and conversations, and in CI or a container it may well lie inside the bundle.
  const except = [out, abHome(process.env)].flatMap((path) => (existsSync(path) ? realpathSync(path) : []));
  const files = listFiles(root, { refuseOutward: true, repository: repositoryAround(root), except });
  return withPackages(bundle, withoutBuilds(files), log);
}

/** What `ab` wrote into the bundle's own folder would make each plugin or archive larger than the last. */
function withoutBuilds(files: BundleFile[]): BundleFile[] {
  const builds = files.flatMap(({ file }) =>
    file.endsWith(`/${PLUGIN_FILE}`) ? file.slice(0, -PLUGIN_FILE.length) : [],
  );
  const isBuilt = ({ file, source, executable }: BundleFile): boolean =>
    // A bundle that was unpacked by hand has its old list in it.
    file === PACK_LIST ||
    builds.some((folder) => file.startsWith(folder)) ||
    ((executable || file.endsWith(".exe")) && findEmbedded(source) !== undefined);
  return files.filter((file) => !isBuilt(file));
}
