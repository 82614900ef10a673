// Finds the imports of a bundle's code that would fail wherever its archive is unpacked.
import { basename, dirname, join, resolve } from "node:path";
import { ancestors, isWithin, statOf } from "../files.ts";
import type { BundleCode } from "../reached-code.ts";
import {
  findPackage,
  importsOf,
  isPackageName,
  modulePaths,
  packageOf,
  reachedCode,
} from "../reached-code.ts";
import { readText } from "../read/reader.ts";
import type { McpServer } from "../types.ts";

export type BrokenImport = {
  importer: string;
  specifier: string;
  /** False if the code may never come to it, may catch its failure, or may mean an alias. */
  isFatal: boolean;
} & ({ problem: "uninstalled"; name: string } | { problem: "missing" | "outside"; path: string });

/** These runtimes download a package that is not installed. */
const fetchesPackages = (server: McpServer): boolean =>
  server.transport === "stdio" && /^(bun|deno)$/.test(basename(server.command));

/** The runtime knows more ways than `findPackage` and `modulePaths`, such as a package's own name. */
function resolves(specifier: string, folder: string): boolean {
  try {
    return Boolean(Bun.resolveSync(specifier, folder));
  } catch {
    return false;
  }
}

/** A server that `tsx` or its like runs may then import a file by what looks like a package's name. */
function hasAliases(folder: string, root: string): boolean {
  const configs = ancestors(folder).map((each) => join(each, "tsconfig.json"));
  const nearest = configs.find((path) => isWithin(root, path) && statOf(path)?.isFile());
  return nearest !== undefined && /^[^/\n]*"(paths|baseUrl)"/m.test(readText(nearest));
}

/** Every path is absolute. */
export function* brokenImports(code: BundleCode, root: string): Generator<BrokenImport> {
  const mcpServers = code.mcpServers.filter((server) => !fetchesPackages(server));
  for (const [importer, source] of reachedCode({ ...code, mcpServers }, root).modules) {
    if (!isWithin(root, importer)) continue;
    const folder = dirname(importer);
    for (const { path: specifier, kind } of importsOf(importer, source, { dropsTypes: true })) {
      const isStatic = kind === "import-statement";
      const name = packageOf(specifier);
      if (name && isPackageName(name) && !findPackage(name, folder) && !resolves(specifier, folder)) {
        const isFatal = isStatic && !hasAliases(folder, root);
        yield { importer, specifier, isFatal, problem: "uninstalled", name };
      }
      if (!specifier.startsWith(".")) continue;
      const path = resolve(folder, specifier);
      const exists = modulePaths(path).some((each) => statOf(each)) || resolves(specifier, folder);
      if (!isWithin(root, path))
        yield { importer, specifier, isFatal: isStatic || exists, problem: "outside", path };
      else if (!exists) yield { importer, specifier, isFatal: isStatic, problem: "missing", path };
    }
  }
}
