// Which of a bundle's files `ab pack` and `ab build` hand to others.
import { existsSync, realpathSync } from "node:fs";
import { type BundleFile, listFiles } from "../bundle/read/contents.ts";
import { PLUGIN_FILE } from "../hosts/plugin/plugin.ts";
import { abHome } from "../system/environment.ts";

/** `AB_HOME` holds tokens and conversations, and in CI or a container it may well lie inside the bundle. */
export function filesToShare(root: string, out: string): BundleFile[] {
  const except = [out, abHome(process.env)].flatMap((path) => (existsSync(path) ? realpathSync(path) : []));
  return withoutBuilds(listFiles(root, { refuseOutward: true, except }));
}

/** Plugins that were built into the bundle's own folder would make each plugin or archive larger than the last. */
function withoutBuilds(files: BundleFile[]): BundleFile[] {
  const builds = files.flatMap(({ file }) =>
    file.endsWith(`/${PLUGIN_FILE}`) ? file.slice(0, -PLUGIN_FILE.length) : [],
  );
  return files.filter(({ file }) => !builds.some((folder) => file.startsWith(folder)));
}
