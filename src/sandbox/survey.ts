// Finds the secret and protected files of a workspace, at any depth, so that the sandbox can cover them.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { type Named, namedByConfig } from "./git/config.ts";
import { commonFolder, GIT_SETTINGS, readPointer } from "./git/folders.ts";
import { createTrackedSecrets } from "./git/secrets.ts";
import { bothEnds } from "./layout.ts";
import { namedPaths } from "./path-rules.ts";
import { firstLink, inspect, readSmallFile, realPath, stampOf } from "./paths.ts";
import type { Change, Watcher } from "./tree/inotify.ts";
import { type Finding, type Listing, listFolder } from "./tree/listing.ts";
import { Tree } from "./tree/tree.ts";
import type { Layout } from "./types.ts";

const MAX_CONFIG_BYTES = 1024 * 1024;

/** Every path in it exists. */
export interface Survey {
  hidden: Set<string>;
  protected: Set<string>;
  /** Those of the hidden and of the protected paths that a deny rule names. */
  denied: Set<string>;
  /** Folders that cannot be looked into. They are hidden too, since their owner could unlock them. */
  locked: string[];
  /** Secret files that hold only what git does. They are not hidden, since git could not work then. */
  inGit: string[];
  /** For hidden files that git tracks, the content that it has. */
  standIns: Map<string, Buffer>;
  gitFolders: string[];
  /** The commits that refs name, by the git folder that holds the objects. */
  tips: Map<string, string[]>;
}

const existing = (paths: string[]): Set<string> => new Set([...new Set(paths)].filter(inspect));

function tipsOf(findings: Finding[], gitFolders: string[]): Survey["tips"] {
  const commons = new Map(gitFolders.map((folder) => [folder, commonFolder(folder)]));
  const tips: Survey["tips"] = new Map();
  for (const finding of findings) {
    if (finding.kind !== "tips") continue;
    let folder = finding.path;
    while (!commons.has(folder) && folder !== dirname(folder)) folder = dirname(folder);
    const common = commons.get(folder);
    if (common) tips.set(common, (tips.get(common) ?? []).concat(finding.ids));
  }
  return tips;
}

/** A remote may lie where no survey looks. If it is a file, it points git to another folder. */
function settingsOfRemote(path: string): string[] {
  if (inspect(realPath(path))?.isFile()) return [path];
  return inspect(join(path, "HEAD")) ? GIT_SETTINGS.map((name) => join(path, name)) : [];
}

/** Reads again only what has changed since it was last asked. One call at a time. */
export class Surveyor {
  readonly #tree: Tree<Listing>;
  readonly #trackedSecrets = createTrackedSecrets();
  readonly #named = new Map<string, Named & { stamp: string }>();

  constructor(layout: Layout, watcher?: Watcher, onChange?: (path: string, kind: Change["kind"]) => void) {
    this.#tree = new Tree((folder) => listFolder(layout, folder), watcher, onChange);
  }

  close(): Promise<void> {
    return this.#tree.close();
  }

  /** What the configuration of these git folders has git run or read. */
  async #namedByGit(gitFolders: string[]): Promise<string[]> {
    const paths: string[] = [];
    for (const folder of gitFolders) {
      const file = join(commonFolder(folder), "config");
      const entry = basename(folder) === ".git" ? folder : readPointer(join(folder, "gitdir"));
      const stamp = stampOf(inspect(file)) + entry;
      let named = this.#named.get(folder);
      if (named?.stamp !== stamp) {
        const content = readSmallFile(file, MAX_CONFIG_BYTES) ?? Buffer.alloc(0);
        named = { stamp, ...(await namedByConfig(content, dirname(file), entry ? dirname(entry) : folder)) };
        this.#named.set(folder, named);
      }
      paths.push(...named.settings, ...named.remotes.flatMap(settingsOfRemote));
    }
    return paths.filter(inspect).flatMap((path) => [firstLink(path), realPath(path)]);
  }

  /** `beyond` has the folders outside the workspace that a sandbox is to show. */
  async take(layout: Layout, beyond: string[] = []): Promise<Survey> {
    const tops = [layout.root, ...beyond];
    await this.#tree.update([...tops, ...layout.skills]);
    const findings = [...this.#tree.notable.values()].flatMap((listing) => listing.findings);
    const found = (kind: Finding["kind"]): string[] =>
      findings.filter((finding) => finding.kind === kind).map(({ path }) => path);
    const isShown = (path: string): boolean =>
      tops.some((top) => isWithin(top, path)) && !tops.some((top) => isWithin(path, top));

    const gitFolders = found("git");
    const secrets = found("secret")
      .map((path) => (inspect(path)?.isFile() ? path : realPath(path)))
      .filter((path) => inspect(path)?.isFile());
    const unreadable = [...found("unreadable"), ...namedPaths(layout.root, layout.denied?.unreadable)].map(
      realPath,
    );
    const unwritable = [
      ...found("unwritable"),
      ...namedPaths(layout.root, layout.denied?.unwritable),
    ].flatMap(bothEnds);
    const alwaysHidden = new Set([...layout.hidden, ...found("hidden"), ...found("locked"), ...unreadable]);
    const tracked = await this.#trackedSecrets(
      secrets.filter((path) => !alwaysHidden.has(path)),
      gitFolders,
    );
    const settings =
      layout.isExposed === false ? [] : [...found("protected"), ...(await this.#namedByGit(gitFolders))];
    const withTargets = settings.flatMap((path) =>
      inspect(path)?.isSymbolicLink() ? [path, realPath(path)] : path,
    );
    return {
      hidden: existing([...alwaysHidden, ...secrets.filter((path) => tracked.get(path) !== "unchanged")]),
      protected: existing([...layout.protected, ...[...withTargets, ...unwritable].filter(isShown)]),
      denied: new Set([...unreadable, ...unwritable]),
      locked: found("locked"),
      inGit: secrets.filter((path) => tracked.get(path) === "unchanged"),
      standIns: new Map([...tracked].filter((entry): entry is [string, Buffer] => entry[1] !== "unchanged")),
      gitFolders,
      tips: tipsOf(findings, gitFolders),
    };
  }
}

export const takeSurvey = (layout: Layout): Promise<Survey> => new Surveyor(layout).take(layout);
