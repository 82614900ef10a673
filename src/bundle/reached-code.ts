// Follows a bundle's tools, hooks and stdio servers to the other files that they run. Nothing here runs them.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { ancestors, statOf } from "./files.ts";
import { LIMITS } from "./limits.ts";
import type { CommandHook, ResolvedBundle, StdioServer } from "./types.ts";
import { replaceVariables } from "./variables.ts";

export type BundleCode = Pick<ResolvedBundle, "tools" | "hooks" | "commandHooks" | "mcpServers">;

/** Every path is absolute. */
export interface ReachedCode {
  /** The modules and scripts that exist, apart from installed packages. */
  files: Set<string>;
  /** Those, and each file or folder that decides what runs or would take their place, whether or not it exists. */
  paths: Set<string>;
  /** The source of each of the files that is JavaScript or TypeScript. */
  modules: Map<string, string>;
  /** The packages that the files import, each with the folder of its importer. */
  packages: { name: string; from: string }[];
}

const MODULE_ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".json"];
const MODULE = /\.([cm]?[jt]s|[jt]sx)$/;
const SCRIPT = /\.([cm]?[jt]s|[jt]sx|py|sh|rb|php|pl|go|jar|dll)$/;
const PYTHON_IMPORT = /^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))/gm;
const FOLDER_OPTIONS = ["--directory", "--project", "--prefix", "--cwd", "-C"];

/** What a program obeys in the folder where it starts. */
const LAUNCHERS: [RegExp, string][] = [
  [/^(npx|npm|pnpm|pnpx|yarn|bunx?)$/, "node_modules package.json .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs"],
  [/^(bunx?|tsx|ts-node)$/, "tsconfig.json bunfig.toml"],
  [/^deno$/, "deno.json deno.jsonc"],
  [/^(uvx?|poetry)$/, ".venv .python-version pyproject.toml uv.toml uv.lock poetry.toml"],
  [/^cargo$/, ".cargo Cargo.toml build.rs src target"],
];

/** With `dropsTypes`, an import of which TypeScript uses no value is left out, as it is when Bun runs the file. */
export function importsOf(file: string, source: string, { dropsTypes = false } = {}): Bun.Import[] {
  const trimUnusedImports = dropsTypes && /tsx?$/.test(file);
  const loader = file.endsWith("ts") ? "ts" : "tsx";
  // A macro would be code that runs while it is parsed.
  const transpiler = new Bun.Transpiler({ loader, trimUnusedImports, macro: false as never });
  return transpiler.scanImports(source.replace(/^#!.*/, ""));
}

/** The package that an import names. Undefined for a path, a URL or a module of the runtime's. */
export function packageOf(specifier: string): string | undefined {
  const isBuiltin = process.getBuiltinModule("node:module").isBuiltin(specifier);
  return isBuiltin || /^([./]|\w+:|bun$)/.test(specifier)
    ? undefined
    : /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0];
}

/** As opposed to an alias, such as `@/lib` or `#internal`. */
export const isPackageName = (name: string): boolean => /^(@[\w-][\w.~-]*\/)?[\w-][\w.~-]*$/.test(name);

/** The real folder of a package, as code in `from` finds it. */
export function findPackage(name: string, from: string): string | undefined {
  if (!isPackageName(name)) return undefined;
  const folders = ancestors(from).map((folder) => join(folder, "node_modules", name));
  const found = folders.find((folder) => existsSync(join(folder, "package.json")));
  return found && realpathSync(found);
}

/** Where an imported path may lead: `./x.js` may mean `./x.ts`, and `./x` any of these. */
export function modulePaths(path: string): string[] {
  const hasEnding = MODULE_ENDINGS.includes(extname(path));
  if (hasEnding && statOf(path)) return [path];
  const stems = hasEnding ? [path.replace(/\.\w+$/, "")] : [path, join(path, "index")];
  return [path, ...stems.flatMap((stem) => MODULE_ENDINGS.map((ending) => stem + ending))];
}

/** `root` is the bundle's folder. A server that names `${WORKSPACE}` is followed there only if it is given. */
export function reachedCode(bundle: BundleCode, root: string, workspace?: string): ReachedCode {
  const files = new Set<string>();
  const paths = new Set<string>();
  const modules = new Map<string, string>();
  const packages: ReachedCode["packages"] = [];
  const packageScripts = new Set<string>();

  function followFile(path: string, cwd: string): void {
    const stats = statOf(path);
    if (stats?.isDirectory()) return;
    paths.add(path);
    if (!stats?.isFile()) return;
    const file = realpathSync(path);
    if (files.has(file) || file.includes("/node_modules/")) return;
    files.add(file);
    if (stats.size > LIMITS.markdownBytes) return;
    try {
      const source = readFileSync(file, "utf8");
      const kind = extname(file) || (/^#!.*/.exec(source)?.[0] ?? "");
      if (MODULE.test(file) || /node|bun/.test(kind)) followModule(file, source);
      else if (/py/.test(kind)) followPython(dirname(file), source);
      else if (/sh\b/.test(kind)) followCommand([source.replace(/^\s*#.*/gm, "")], cwd);
    } catch {
      // What cannot be read or parsed cannot run either.
    }
  }

  function followModule(file: string, source: string): void {
    for (const { path: specifier } of importsOf(file, source)) {
      const name = packageOf(specifier);
      if (name) followPackage(name, dirname(file));
      else if (/^[./]/.test(specifier)) followImport(resolve(dirname(file), specifier));
    }
    modules.set(file, source);
  }

  function followImport(path: string): void {
    if (!MODULE_ENDINGS.includes(extname(path))) paths.add(join(path, "package.json"));
    for (const candidate of modulePaths(path)) followFile(candidate, root);
  }

  function followPackage(name: string, from: string): void {
    packages.push({ name, from });
    for (const folder of ancestors(from)) {
      // The package by itself too, since in a monorepo it is a link to a folder of the project.
      for (const entry of ["package.json", "node_modules"]) paths.add(join(folder, entry));
      if (statOf(join(folder, "node_modules", name))) paths.add(join(folder, "node_modules", name));
    }
  }

  /** Python looks beside the script first, even for a module of its own library. */
  function followPython(folder: string, source: string): void {
    for (const [, from, names = ""] of source.matchAll(PYTHON_IMPORT)) {
      for (const [name] of (from ?? names).matchAll(/(?<=^|,\s*)\w+/g)) followPythonModule(folder, name);
    }
  }

  function followPythonModule(folder: string, name: string): void {
    paths.add(join(folder, name)).add(join(folder, "__pycache__"));
    followFile(join(folder, `${name}.py`), folder);
  }

  function followScript(path: string, cwd: string): void {
    followFile(path, cwd);
    // Only JavaScript's imports can all be followed, so another script's folder counts as a whole.
    if (!MODULE.test(path)) paths.add(dirname(path).replace(/(venv)\/bin$/, "$1"));
  }

  function followPackageScript(name: string, cwd: string): void {
    const manifest = join(cwd, "package.json");
    if (!statOf(manifest)?.isFile() || packageScripts.has(join(cwd, name))) return;
    packageScripts.add(join(cwd, name));
    try {
      followCommand([JSON.parse(readFileSync(manifest, "utf8")).scripts?.[name] ?? ""], cwd);
    } catch {
      // The package manager cannot read it either.
    }
  }

  /** An argument counts whole and word by word, since it may be a path with spaces or a line for a shell. */
  function followCommand(command: string[], start: string): void {
    const words = command.flatMap((text) => [...new Set([text, ...text.split(/[\s"';&|()=]+/)])]);
    let cwd = start;
    for (const [index, word] of words.entries()) {
      const previous = words[index - 1] ?? "";
      const beforeThat = words[index - 2] ?? "";
      if (!word || /[$\n]/.test(word)) continue;
      const path = resolve(cwd, word);
      const stats = word.includes("/") ? statOf(path) : undefined;
      const isProgram = stats?.isFile() && stats.mode & 0o111;
      if (FOLDER_OPTIONS.includes(previous) || previous === "cd") cwd = path;
      else if (SCRIPT.test(word) || isProgram) followScript(path, cwd);
      else if (previous === "-m") followPythonModule(cwd, word.replace(/\..*/, ""));
      else if (/^(npm|pnpm|yarn|bun)$/.test(previous === "run" ? beforeThat : previous)) {
        followPackageScript(word, cwd);
      }
    }
    for (const [program, names] of LAUNCHERS) {
      if (!words.some((word) => program.test(basename(word)))) continue;
      for (const name of names.split(" ")) paths.add(join(cwd, name));
    }
  }

  function followServer({ command, args, cwd = "." }: StdioServer): void {
    const places: Record<string, string | undefined> = { root, workspace };
    const expand = (text: string): string =>
      replaceVariables(text, (variable) => places[variable.source] ?? variable.fallback ?? variable.text);
    followCommand([command, ...args].map(expand), resolve(root, expand(cwd)));
  }

  /** It starts in the workspace, and its shell also takes a variable without braces. */
  function followHook({ command, args = [] }: CommandHook): void {
    const expand = (text: string): string =>
      text.replace(/"?\$\{?CLAUDE_(PLUGIN_ROOT|PROJECT_DIR)\}?"?/g, (_, name) =>
        name === "PLUGIN_ROOT" ? root : (workspace ?? root),
      );
    const own = [command, ...args].flatMap(
      (text) => text.match(/\$\{?CLAUDE_\w+\}?"?\/[^\s"';&|()]+/g) ?? [],
    );
    followCommand([command, ...args, ...own].map(expand), workspace ?? root);
  }

  for (const { file } of [...bundle.tools, ...bundle.hooks]) followFile(join(root, file), root);
  for (const server of bundle.mcpServers) if (server.transport === "stdio") followServer(server);
  for (const hook of bundle.commandHooks) followHook(hook);
  return { files, paths, modules, packages };
}
