// A copy of a served folder, so that the version which was loaded can go on while the folder is edited.
import { constants, readdirSync, readFileSync, statSync } from "node:fs";
import { copyFile, mkdir, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Runtime } from "../agent/agent.ts";
import { BUNDLE_FILES, isLoadedPath, isWithin, statOf } from "../bundle/files.ts";
import { type BundleFile, listFiles } from "../bundle/read/contents.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Originals } from "../code/messages.ts";
import { Temporary } from "../sandbox/backends/temporary.ts";
import { inspect, realPath } from "../sandbox/paths.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { keptFromReading } from "../tools/builtin/files/place.ts";

/** What tools and hooks can import or run. Any other file may be data, even the store, whose locks a read would drop. */
const CODE = /\.([cm]?[jt]sx?|json|md|txt|toml|ya?ml|wasm|sh|py)$/;

const MODULE = /\.([cm]?[jt]sx?|json)$/;

export interface LastGood {
  root: string;
  /** Gives `root` if the folder's own file has been edited or deleted. */
  originalRoot(file: string): string | undefined;
  originals(): Originals | undefined;
  /** Whether the folder now differs from it. */
  isNeeded(): boolean;
  remove(): Promise<void>;
}

const isCopied = (entry: BundleFile): boolean => isLoadedPath(entry.file) || CODE.test(entry.file);

/**
 * The model can read the folders of skills and knowledge, but for what a link or a rule puts out of bounds. Both go by
 * a file's real path, so a copy of such a file would be open to it.
 */
function withheldIn(
  { root, skills, policies }: ResolvedBundle,
  project = "/",
): (entry: BundleFile) => boolean {
  const names = [
    BUNDLE_FILES.KNOWLEDGE_DIR,
    BUNDLE_FILES.SKILLS_DIR,
    ...skills.map(({ file }) => dirname(file)),
  ];
  const shown = names.map((name) => ({ name, real: realPath(join(root, name)) }));
  const isKept = keptFromReading(project, [...policies.approval.deny, ...policies.approval.ask]);
  return ({ file, source }) => {
    const folder = shown.findLast(({ name }) => file.startsWith(`${name}/`));
    return folder !== undefined && (!isWithin(folder.real, source) || isKept(source));
  };
}

/** A tool may keep data in JSON that it imports, so the copy stands in only for a file that is broken. */
function isData(path: string): boolean {
  try {
    return path.endsWith(".json") && JSON.parse(readFileSync(path, "utf8")) !== undefined;
  } catch {
    return false;
  }
}

/** Rejects if the bundle has changed since it was loaded. What is not copied, such as node_modules, is linked. */
export async function keepLastGood(
  bundle: ResolvedBundle,
  loadedAt: number,
  runtime: Runtime,
): Promise<LastGood> {
  const source = bundle.root;
  const isWithheld = withheldIn(bundle, runtime.project);
  const { home, workspacesFolder = home } = runtime;
  // Users' files must not outlast their erasure here.
  const except = [join(source, "node_modules"), home, workspacesFolder].map(realPath);
  const list = (): BundleFile[] => listFiles(source, { keepLoaded: true, except });
  const files = list();
  const folder = join(home, "cache", "last-good");
  makePrivateFolder(folder);
  const copy = new Temporary({ folder, label: "bundle" });
  const root = copy.path;
  try {
    const folders = new Set(files.map(({ file }) => dirname(file)));
    for (const path of folders) await mkdir(join(root, path), { recursive: true });
    for (const entry of files) {
      const path = join(root, entry.file);
      if (isCopied(entry) && !isWithheld(entry))
        await copyFile(entry.source, path, constants.COPYFILE_FICLONE);
      else await symlink(entry.source, path);
      const isNewer = isLoadedPath(entry.file) && Math.floor(statSync(entry.source).ctimeMs) > loadedAt;
      if (isNewer) throw new Error(`${entry.file} changed just after it was loaded`);
    }
    for (const name of readdirSync(source)) {
      if (!inspect(join(root, name))) await symlink(join(source, name), join(root, name));
    }
  } catch (error) {
    await copy.remove();
    throw error;
  }

  const digest = (listed: BundleFile[]): number | bigint => Bun.hash(JSON.stringify(listed.filter(isCopied)));
  const copied = digest(files);
  function isNeeded(): boolean {
    try {
      return digest(list()) !== copied;
    } catch {
      return true;
    }
  }
  const isEdited = (file: string): boolean =>
    Math.floor(statOf(join(source, file))?.ctimeMs ?? Infinity) > loadedAt;
  const modules = files.flatMap(({ file }) => (MODULE.test(file) ? file : []));
  return {
    root,
    isNeeded,
    originalRoot: (file) => (isEdited(file) ? root : undefined),
    originals() {
      const edited = modules.filter((file) => isEdited(file) && !isData(join(source, file)));
      return edited.length > 0 ? { copy: root, files: edited } : undefined;
    },
    remove: () => copy.remove(),
  };
}
