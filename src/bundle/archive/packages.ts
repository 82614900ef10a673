// What a bundle's code needs in order to run elsewhere. Git ignores node_modules, and an archive must not.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, posix, relative, sep } from "node:path";
import ignore from "ignore";
import { Failure } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { ancestors, BUNDLE_FILES, isWithin } from "../files.ts";
import { findPackage, reachedCode } from "../reached-code.ts";
import { type BundleFile, checkTotals, howToUnignore, listFiles, outwardLink } from "../read/contents.ts";
import { readText } from "../read/reader.ts";
import type { ResolvedBundle } from "../types.ts";
import { type BrokenImport, brokenImports } from "./imports.ts";

/** These package managers link each package to its dependencies, and a copy of a link finds none of them. */
const LINKED_STORE = /(^|\/)node_modules\/\.(pnpm|bun|deno|store)\//;

interface Need {
  name: string;
  /** The real folder that asks for it. */
  from: string;
  /** Folders of the archive, with a final slash, whose node_modules the asker looks in. The nearest is first. */
  scopes: string[];
}

/** Adds the packages that the code imports, and theirs. Throws `NOT_SHAREABLE` if the code could not run. */
export function withPackages(bundle: ResolvedBundle, listed: BundleFile[], log: Log): BundleFile[] {
  const { root } = bundle;
  const isLinked = listed.some(({ file }) => LINKED_STORE.test(file));
  const files = isLinked ? listed.filter(({ file }) => !/(^|\/)node_modules\//.test(file)) : listed;
  const shared = new Set(files.map(({ file }) => file));
  const abignore = join(root, ".abignore");
  const unwanted = ignore().add(existsSync(abignore) ? readText(abignore) : "");
  const inBundle = (path: string): string => relative(root, path).replaceAll(sep, "/");
  const isLost = (file: string): boolean => !shared.has(file) && !unwanted.ignores(file);

  const isShared = ({ file }: { file: string }): boolean => shared.has(file);
  const code = { ...bundle, tools: bundle.tools.filter(isShared), hooks: bundle.hooks.filter(isShared) };
  const reached = reachedCode(code, root);
  const own = [...reached.files].filter((path) => isWithin(root, path));
  const lost = own.map(inBundle).find(isLost);
  if (lost) throw cannotRun(`${lost} is ignored, but the bundle runs it`, howToUnignore(lost));
  const link = [...reached.paths].find((path) => isWithin(join(root, "node_modules/.bin"), dirname(path)));
  if (link) {
    const hint = "Name the package's script instead, as in: node node_modules/NAME/dist/index.js";
    throw cannotRun(`${inBundle(link)} is a link, which works only where it was installed`, hint);
  }

  // A package.json also lists what is imported by a computed name, or by a skill's script.
  const runsServer = bundle.mcpServers.some(({ transport }) => transport === "stdio");
  const projects = files
    .filter(({ file }) => posix.basename(file) === "package.json" && !file.includes("node_modules/"))
    .map(({ file }) => dirname(join(root, file)))
    .filter((folder) => {
      const isSkill = isWithin(join(root, BUNDLE_FILES.SKILLS_DIR), folder);
      return isSkill || (runsServer && folder === root) || own.some((path) => isWithin(folder, path));
    });
  const declared = projects.flatMap((from) =>
    dependenciesOf(from, ["dependencies"]).map((name) => ({ name, from })),
  );
  for (const broken of brokenImports(code, root)) {
    const file = broken.problem === "uninstalled" ? `node_modules/${broken.name}` : inBundle(broken.path);
    // What .abignore lists is optional: the author has chosen to do without it.
    const isOptional =
      broken.problem !== "outside" && [file, `${file}/package.json`].some((each) => unwanted.ignores(each));
    if (isOptional) continue;
    const failure = importFailure(broken, inBundle(broken.importer), file);
    if (broken.isFatal || declared.some(({ name }) => file === `node_modules/${name}`)) throw failure;
    log("warn", failure.message);
  }
  const imported = reached.packages.filter(({ from }) => isWithin(root, from));
  const needs = [...declared, ...imported].map(({ name, from }) => {
    const folders = ancestors(from).filter((folder) => folder === root || projects.includes(folder));
    return { name, from, scopes: folders.map((folder) => inBundle(folder).replace(/.$/, "$&/")) };
  });
  const added = [...placePackages(needs, root, shared)].flatMap(([place, folder]) =>
    listFiles(folder, { refuseOutward: true, ignoreFiles: [], except: [join(folder, "node_modules")] })
      .map((entry) => ({ ...entry, file: place + entry.file }))
      .filter(({ file }) => isLost(file)),
  );
  return checkTotals([...files, ...added]);
}

/**
 * Each package's place in the archive, and its real folder. It goes to the top unless another version is in the way,
 * so that Node's lookup finds what it finds here, whichever package manager installed them.
 */
function placePackages(needs: Need[], root: string, shared: Set<string>): Map<string, string> {
  const placed = new Map<string, string>();
  const sourceAt = (place: string): string | undefined =>
    placed.get(place) ?? (shared.has(`${place}package.json`) ? realpathSync(join(root, place)) : undefined);
  const seen = new Set<string>();

  // The list grows as it is read, so a package's dependencies are placed before theirs.
  for (const { name, from, scopes } of needs) {
    const folder = findPackage(name, from);
    if (!folder) continue;
    if (!isWithin(root, folder) && !folder.split(sep).includes("node_modules")) {
      throw outwardLink(`node_modules/${name}`, folder);
    }
    const placeIn = (scope: string): string => `${scope}node_modules/${name}/`;
    const visible = scopes.findIndex((scope) => sourceAt(placeIn(scope)));
    const isThere = visible >= 0 && sourceAt(placeIn(scopes[visible] ?? "")) === folder;
    const chain = scopes.slice(visible < 0 || isThere ? visible : 0);
    const place = placeIn(chain[0] ?? "");
    if (seen.has(place)) continue;
    if (chain.length > 32) throw cannotRun(`the versions of ${name} depend on each other in a circle`);
    seen.add(place);
    if (!isThere) placed.set(place, folder);
    const names = dependenciesOf(folder, ["dependencies", "optionalDependencies", "peerDependencies"]);
    needs.push(...names.map((each) => ({ name: each, from: folder, scopes: [place, ...chain] })));
  }
  return placed;
}

function dependenciesOf(folder: string, kinds: string[]): string[] {
  const path = join(folder, "package.json");
  try {
    const manifest = JSON.parse(readText(path));
    return kinds.flatMap((kind) => Object.keys(manifest[kind] ?? {}));
  } catch {
    throw cannotRun(`${path} cannot be read as JSON`);
  }
}

function importFailure({ problem, specifier }: BrokenImport, importer: string, file: string): Failure {
  const start = `${importer} imports "${specifier}", which`;
  if (problem === "outside")
    return cannotRun(`${start} is outside the bundle`, "Move it in, or install it as a package.");
  const optional = `If the code can do without it, add "${file}" to .abignore.`;
  if (problem === "missing") return cannotRun(`${start} does not exist`, optional);
  return cannotRun(`${start} is not installed`, `Install it with npm. ${optional}`);
}

const cannotRun = (message: string, hint?: string): Failure =>
  new Failure("NOT_SHAREABLE", message, { hint });
