// Which entries of a folder checkpoints cover, and for which of them git holds a copy.
import type { Stats } from "node:fs";
import { join, relative, sep } from "node:path";
import { DEV_STATE } from "../../bundle/files.ts";
import { type Ignores, isIgnored } from "../../bundle/read/ignores.ts";
import { type Repository, repositoryOf } from "../../sandbox/git/folders.ts";
import { GitIndex } from "../../sandbox/git/index-file.ts";
import { HOST_SETTINGS, isEnvFile } from "../../sandbox/layout.ts";
import { isDenied } from "../../sandbox/path-rules.ts";
import { inspect, stampOf } from "../../sandbox/paths.ts";
import type { Layout } from "../../sandbox/types.ts";
import type { Environment } from "../../system/environment.ts";
import { readIgnores } from "../../tools/builtin/files/search/ignore-files.ts";
import type { Skip } from "../../wire/checkpoints.ts";
import { readConversions, repositoryConversions } from "./conversions.ts";

/** When one of these changes, a scope is out of date. */
export const RULE_FILES = new Set([".git", ".gitignore", ".gitattributes"]);

/** What all folders of a workspace share. */
interface Project {
  layout: Layout;
  env: Environment;
  hidden: Set<string>;
  protected: Set<string>;
}

/** What all folders of a repository share. It is read only if a command runs, or a file may be ignored. */
interface Git {
  repository: Repository;
  index?: GitIndex;
}

/** Compiling the rules would cost each edit more than the edit does. */
const compiled = new Map<string, { stamp: string; rules: Ignores[] }>();

function rulesIn(folder: string, name: string): Ignores[] {
  const file = join(folder, name);
  const stats = inspect(file);
  if (!stats) return [];
  const known = compiled.get(file);
  if (known?.stamp === stampOf(stats)) return known.rules;
  const rules = readIgnores(folder, name);
  compiled.set(file, { stamp: stampOf(stats), rules });
  return rules;
}

export class Scope {
  /** The folder's path, with a slash at its end. */
  readonly prefix: string;
  readonly #git?: Git;
  /** The folder as the index spells it. */
  readonly #inGit: string;
  readonly #ignores: Ignores[];
  /** Whether it is looked into only for the files that git tracks. Undefined until an untracked one asks. */
  #isIgnored?: boolean;
  readonly #isProtected: boolean;
  #conversions?: Ignores[];

  private constructor(
    private readonly project: Project,
    folder: string,
    private readonly parent?: Scope,
  ) {
    this.prefix = join(folder, sep);
    const name = folder.slice(parent?.prefix.length);
    const repository = inspect(`${this.prefix}.git`) && repositoryOf(folder);
    const isOwn = repository?.top === folder;
    if (isOwn) this.#git = { repository };
    else if (parent) this.#git = parent.#git;
    this.#inGit = this.prefix.slice(join(this.#git?.repository.top ?? folder, sep).length);
    const ignores = isOwn || !parent ? rulesIn(folder, ".git/info/exclude") : parent.#ignores;
    // A project that lies in an ignored folder is covered all the same.
    const isAbove = folder.length <= project.layout.root.length;
    const startsAfresh = isAbove && !isOwn && this.#isIgnoredByParent();
    this.#ignores = [...rulesIn(folder, ".gitignore"), ...(startsAfresh ? [] : ignores)];
    if (isOwn || isAbove) this.#isIgnored = false;
    this.#isProtected = !isAbove && parent !== undefined && parent.#protects(name);
  }

  static ofRoot(layout: Layout, env: Environment): Scope {
    const project = { layout, env, hidden: new Set(layout.hidden), protected: new Set(layout.protected) };
    const top = layout.repository?.top ?? layout.root;
    const names = relative(top, layout.root).split(sep).filter(Boolean);
    return names.reduce((scope, name) => scope.enter(name), new Scope(project, top));
  }

  /** Why a file below the root is not covered, if it is not. */
  static skipAt(layout: Layout, env: Environment, path: string): Skip | undefined {
    const names = relative(layout.root, path).split(sep);
    const file = names.pop() ?? "";
    let scope = Scope.ofRoot(layout, env);
    for (const name of names) {
      const skip = scope.skipOf(name, true);
      if (skip) return skip;
      scope = scope.enter(name);
    }
    return scope.skipOf(file, false);
  }

  get index(): GitIndex | undefined {
    if (this.#git) this.#git.index ??= new GitIndex(this.#git.repository);
    return this.#git?.index;
  }

  enter(name: string): Scope {
    return new Scope(this.project, this.prefix + name, this);
  }

  skipOf(name: string, isFolder: boolean): Skip | undefined {
    const { layout, hidden } = this.project;
    const path = this.prefix + name;
    if (name.toLowerCase() === ".git" || name === DEV_STATE || hidden.has(path)) return "hidden";
    if (layout.denied && isDenied(layout, path, isFolder) === "unreadable") return "hidden";
    if (!isFolder && isEnvFile(name)) return "secret";
    // Ignore rules are slow to apply, and so is an index to read.
    const isCovered = this.#git?.index
      ? this.#tracks(name, isFolder) || !this.#matches(name, isFolder)
      : !this.#matches(name, isFolder) || this.#tracks(name, isFolder);
    return isCovered ? undefined : "ignored";
  }

  /** The file's entry in `index`, if its blob is a copy of it. A command can forge an index, so not for a protected file. */
  entryOf(name: string, stats: Stats): number | undefined {
    const entry = this.index?.entryOf(this.#inGit, name);
    if (entry === undefined || !this.index?.isUnchanged(entry, stats) || this.#protects(name))
      return undefined;
    return isIgnored(this.#converted(), this.prefix + name) ? undefined : entry;
  }

  #tracks(name: string, isFolder: boolean): boolean {
    const { index } = this;
    if (index?.entryOf(this.#inGit, name) !== undefined) return true;
    return isFolder && index?.hasFolder(`${this.#inGit}${name}/`) === true;
  }

  #matches(name: string, isFolder: boolean): boolean {
    this.#isIgnored ??= this.#isIgnoredByParent();
    if (this.#isIgnored || name === "node_modules") return true;
    return isIgnored(this.#ignores, this.prefix + name + (isFolder ? "/" : ""));
  }

  #isIgnoredByParent(): boolean {
    const { parent, prefix } = this;
    return parent ? parent.#matches(prefix.slice(parent.prefix.length, -1), true) : false;
  }

  #protects(name: string): boolean {
    return (
      this.#isProtected || HOST_SETTINGS.includes(name) || this.project.protected.has(this.prefix + name)
    );
  }

  #converted(): Ignores[] {
    const { parent, project, prefix } = this;
    if (!this.#git) return [];
    this.#conversions ??= [
      ...readConversions(`${prefix}.gitattributes`, prefix),
      ...(parent && parent.#git === this.#git
        ? parent.#converted()
        : repositoryConversions(this.#git.repository, project.env)),
    ];
    return this.#conversions;
  }
}
