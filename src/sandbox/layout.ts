// Which paths are open, read-only, secret or hidden. The file tools and the sandbox both go by this.

import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import {
  BUNDLE_FILES,
  DEV_STATE,
  isWithin,
  LOADED_PATHS,
  PLUGIN_AGENTS,
  PLUGIN_MANIFEST,
} from "../bundle/files.ts";
import { type BundleCode, reachedCode } from "../bundle/reached-code.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { serverVariables } from "../bundle/variables.ts";
import { GIT_SETTINGS, outerRepository } from "./git/folders.ts";
import { deniedPaths } from "./path-rules.ts";
import { inspect, realPath } from "./paths.ts";
import type { Layout } from "./types.ts";

/** In the user's home folder. */
const CREDENTIALS = `
  .ssh .gnupg .aws .azure .kube .docker .password-store .netrc .npmrc .pypirc .pgpass .git-credentials
  .vault-token .bash_history .zsh_history .claude.json .claude/.credentials.json .codex/auth.json
  .cargo/credentials.toml .config/gh .config/gcloud .config/google-chrome .config/chromium .mozilla
  .local/share/keyrings Library/Keychains`
  .trim()
  .split(/\s+/);

/** In the user's home folder. */
const STARTUP_FILES = `
  .profile .bashrc .bash_profile .bash_login .zshrc .zshenv .zprofile .gitconfig .ssh .npmrc
  .config/git .config/fish .config/systemd .config/autostart`
  .trim()
  .split(/\s+/);

/** What Claude Code and Codex obey in whichever folder they start. */
export const HOST_SETTINGS = [".claude", ".codex", ".mcp.json"];

/** What Claude Code obeys in `.claude`, for a sandbox that must know of a path before it exists. */
const CLAUDE_SETTINGS = ["settings.json", "settings.local.json", "hooks", "skills", "commands", "agents"];

/**
 * Plugins keep their state in files such as `.claude/loop.local.md` and `.claude/.loop-phase`, and replace it through
 * a temporary file. A script is no note, since a hook in the project's settings may run it.
 */
const NOTE =
  /^(?!claude\.|settings\.|\.(claude|git|env))([\w.-]+\.(local\.(md|json|ya?ml|txt)|log)|\.\w+-[\w-]+)(\.tmp(\.?\w{4,}|\.?\d+)?)?$/i;

export const isNote = ({ notes }: Layout, path: string): boolean =>
  dirname(path) === notes && NOTE.test(basename(path));

/** Where a conversation's command hooks find their input and its transcript. A sandbox can only read it. */
export const hooksFolder = (output: string): string => join(output, "hooks");

export function isEnvFile(name: string): boolean {
  const isHarmless = /\b(example|sample|template|dist)\b|\.(d\.[cm]?ts|schema|md)$/i;
  return /^\.env(rc)?($|[._-])|\.env$/i.test(name) && !isHarmless.test(name);
}

export type Zone = "workspace" | "skills" | "output" | "hidden" | "outside";

export function zoneOf(layout: Layout, real: string): Zone {
  // Of two equal folders the earlier one decides.
  const zones: [Zone, string[]][] = [
    ["hidden", layout.hidden],
    ["workspace", [layout.root]],
    ["skills", layout.skills],
    ["output", [layout.output]],
  ];
  let innermost = { zone: "outside" as Zone, folder: "" };
  for (const [zone, folders] of zones) {
    for (const folder of folders) {
      if (folder.length > innermost.folder.length && isWithin(folder, real)) innermost = { zone, folder };
    }
  }
  return namesBelow(innermost.folder, real).includes(DEV_STATE) ? "hidden" : innermost.zone;
}

/** In lower case, because `.GIT` is `.git` on some file systems. */
const namesBelow = (folder: string, path: string): string[] =>
  relative(folder, path).toLowerCase().split(sep);

export function isProtected(layout: Layout, path: string): boolean {
  if (layout.isExposed === false) return false;
  const names = isNote(layout, path) ? [] : namesBelow(layout.root, path);
  return (
    names.some((name) => name === ".git" || HOST_SETTINGS.includes(name)) ||
    layout.protected.some((entry) => isWithin(entry.toLowerCase(), path.toLowerCase()))
  );
}

export interface LayoutOptions {
  bundle: Pick<ResolvedBundle, "root" | "skills" | "subagents" | "commands" | "plugin" | "policies"> &
    BundleCode;
  /** The folder or archive that the bundle is loaded from, if `bundle.root` is a copy of it. */
  source?: string;
  /** The user's home folder. */
  userHome?: string;
  hide: string[];
}

/** The entry of a real folder, which may be a link, and what it leads to. */
function endsIn(folder: string, name: string): string[] {
  const path = join(folder, name);
  return inspect(path)?.isSymbolicLink() ? [path, realPath(path)] : [path];
}

export const bothEnds = (path: string): string[] => endsIn(realPath(dirname(path)), basename(path));

function outermost(paths: string[]): string[] {
  const kept: string[] = [];
  for (const path of paths.map((each) => each + sep).sort()) {
    if (!path.startsWith(kept.at(-1) ?? "\0")) kept.push(path);
  }
  return kept.map((path) => path.slice(0, -1));
}

/** Gives what the bundle's code reaches in a workspace, and follows it again whenever a part has changed. */
function watchCode(bundle: BundleCode, folder: string): (root: string) => string[] {
  const variables = bundle.mcpServers.flatMap(serverVariables);
  const usesWorkspace =
    bundle.commandHooks.length > 0 || variables.some(({ source }) => source === "workspace");
  let paths: string[] = [];
  let known: string | undefined;

  return (root) => {
    const workspace = usesWorkspace ? root : undefined;
    const stamp = (): string => [workspace, ...paths.map((path) => inspect(path)?.ctimeMs)].join();
    if (known !== stamp()) {
      paths = [...new Set([...reachedCode(bundle, folder, workspace).paths].flatMap(bothEnds))];
      known = stamp();
    }
    // A script at the top of a project must not put all of the project out of bounds.
    return paths.filter((path) => !isWithin(path, root) && !isWithin(path, folder));
  };
}

/** Does the work that all of a bundle's workspaces share, and gives a function for the rest. */
export function planLayouts(
  options: LayoutOptions,
): (root: string, output: string, isPrivate?: boolean) => Layout {
  const { bundle, source = bundle.root, userHome = homedir() } = options;
  const inHome = (name: string): string => resolve(userHome, name);
  const hidden = [...options.hide, ...CREDENTIALS.map(inHome)].map((path) => realPath(resolve(path)));
  const skillFolders = bundle.skills.map((skill) => dirname(skill.file)).filter((folder) => folder !== ".");
  const hasHooks = bundle.commandHooks.length > 0;
  const isForClaude = Boolean(bundle.plugin) || hasHooks || bundle.commands.length > 0;
  // A plugin's prompts and hooks may name any file of it.
  const scripts = [bundle.plugin && ".", isForClaude && "scripts", hasHooks && BUNDLE_FILES.HOOKS_DIR];
  const inBundle = (folder: string): string => realPath(join(bundle.root, folder));
  const skills = outermost(
    [BUNDLE_FILES.SKILLS_DIR, BUNDLE_FILES.KNOWLEDGE_DIR, ...skillFolders].map(inBundle),
  );
  const shown = outermost([...skills, ...scripts.flatMap((folder) => (folder ? inBundle(folder) : []))]);
  const isArchive = inspect(realPath(source))?.isFile();
  const codeIn = watchCode(bundle, isArchive ? bundle.root : source);
  const loaded = [
    ...(isArchive ? ["."] : []),
    DEV_STATE,
    ...LOADED_PATHS,
    ...Object.values(BUNDLE_FILES),
    ...skillFolders,
    ...[...bundle.skills, ...bundle.tools, ...bundle.hooks, ...bundle.subagents].map(({ file }) => file),
    ...[...bundle.commands, ...bundle.commandHooks].map(({ file }) => file),
    ...(bundle.plugin ? [dirname(PLUGIN_MANIFEST), PLUGIN_AGENTS, "bin"] : []),
  ].map((file) => resolve(source, file));
  const everywhere = outermost([...loaded, ...STARTUP_FILES.map(inHome), process.execPath].flatMap(bothEnds));

  const denied = deniedPaths(bundle.policies.approval.deny);
  // A tool, hook or server may run git in a private workspace, or a file from it.
  const runsCode = bundle.tools.length + bundle.hooks.length + bundle.mcpServers.length > 0;

  return (root, output, isPrivate = false) => {
    const isExposed = !isPrivate || runsCode;
    const repository = isPrivate ? undefined : outerRepository(root, userHome);
    const top = repository?.top ?? root;
    const git = endsIn(root, ".git").at(-1) ?? root;
    const claude = join(root, ".claude");
    const notes = isForClaude && inspect(claude)?.isDirectory() !== false ? claude : undefined;
    const settings = HOST_SETTINGS.flatMap((name) => endsIn(root, name)).flatMap((path) =>
      path === notes ? CLAUDE_SETTINGS.map((name) => join(path, name)) : path,
    );
    const candidates = [
      ...outermost([...everywhere, ...codeIn(root)]),
      ...settings,
      ...GIT_SETTINGS.flatMap((name) => endsIn(git, name)),
    ];
    const layout = { root, output, hidden, skills: [], skillsInWorkspace: [], protected: [] };
    // Of a plugin that is shown whole, these may hold the operator's credentials.
    const withheld = bundle.plugin ? [".git", BUNDLE_FILES.DOT_MCP_JSON].map(inBundle) : [];
    return {
      ...layout,
      hidden: [
        ...hidden,
        ...withheld.filter(
          (path) => zoneOf(layout, path) === "outside" && !isWithin(path, repository?.git ?? git),
        ),
      ],
      skills: [
        ...shown.filter((folder) => zoneOf(layout, folder) !== "workspace"),
        ...(hasHooks ? [hooksFolder(output)] : []),
      ],
      skillsInWorkspace: skills.filter((folder) => zoneOf(layout, folder) === "workspace"),
      ...(notes && { notes }),
      protected: isExposed ? [...new Set(candidates)].filter((path) => isWithin(top, path)) : [],
      isExposed,
      denied,
      repository,
    };
  };
}
