// Finds the imports of a bundle's code that would fail wherever its archive is unpacked.
import { basename, dirname, resolve } from "node:path";
import { isWithin, statOf } from "../files.ts";
import type { BundleCode } from "../reached-code.ts";
import {
  findPackage,
  importsOf,
  isPackageName,
  modulePaths,
  packageOf,
  reachedCode,
} from "../reached-code.ts";
import type { McpServer } from "../types.ts";

export type BrokenImport = { importer: string; specifier: string } & (
  | { problem: "uninstalled"; name: string }
  | { problem: "missing" | "outside"; path: string }
);

/** These runtimes download a package that is not installed. */
const fetchesPackages = (server: McpServer): boolean =>
  server.transport === "stdio" && /^(bun|deno)$/.test(basename(server.command));

/** Every path is absolute. */
export function* brokenImports(code: BundleCode, root: string): Generator<BrokenImport> {
  const mcpServers = code.mcpServers.filter((server) => !fetchesPackages(server));
  for (const [importer, source] of reachedCode({ ...code, mcpServers }, root).modules) {
    if (!isWithin(root, importer)) continue;
    const folder = dirname(importer);
    for (const specifier of importsOf(importer, source, { dropsTypes: true })) {
      const name = packageOf(specifier);
      const path = resolve(folder, specifier);
      if (name && isPackageName(name) && !findPackage(name, folder)) {
        yield { importer, specifier, problem: "uninstalled", name };
      } else if (!specifier.startsWith(".")) continue;
      else if (!isWithin(root, path)) yield { importer, specifier, problem: "outside", path };
      else if (!modulePaths(path).some((each) => statOf(each))) {
        yield { importer, specifier, problem: "missing", path };
      }
    }
  }
}
