// Which of git's settings can make it run a program.
import { join, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { pointedTo, readPointer } from "./folders.ts";
import { runGit } from "./run.ts";

/** Whatever their value, these run nothing. Any key that is not listed might. */
const PLAIN_KEYS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode)$/,
  /^core\.(autocrlf|safecrlf|eol|whitespace|quotepath|abbrev|commentchar|sparsecheckout(cone)?|untrackedcache)$/,
  /^extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)$/,
  /^(user|author|committer)\.(name|email)$/,
  /^remote\..+\.(fetch|push|tagopt|prune|prunetags|promisor|partialclonefilter)$/,
  /^branch\.(.+\.(merge|rebase|description)|autosetupmerge|autosetuprebase|sort)$/,
  /^submodule\.(.+\.(active|branch|ignore|shallow)|active|recurse)$/,
  /^(pull\.(rebase|ff)|push\.(default|autosetupremote|followtags)|fetch\.(prune|prunetags))$/,
  /^(rebase\.(autostash|autosquash|updaterefs)|merge\.(ff|conflictstyle|autostash|renames))$/,
  /^(diff\.(algorithm|renames|colormoved)|(commit|tag)\.gpgsign|tag\.sort|init\.defaultbranch|gc\.auto)$/,
  /^(index\.sparse|lfs\.repositoryformatversion)$|^(advice|color|rerere|status)\./,
];

const ADDRESS_KEY = /^(remote\..+\.(push)?url|submodule\..+\.url)$/;
const REMOTE_KEY = /^(branch\..+\.(push)?remote|remote\.pushdefault)$/;

/** Any other scheme, and `name::address`, runs a helper. */
const NETWORK_ADDRESS = /^(https?|ssh|git):\/\/\w|^\w[\w.@-]*:(?!:|\/\/)/;

/** Paths that may not lead where they seem to, or that lead into a sandbox's own /tmp. */
const ODD_PATH = /^[-~]|[:%]|[^./]\.*\/+(\.\/+)*\.\.(\/|$)|(^|\/)(proc|dev)\/|ab-sandbox-/;

const asPath = (address: string): string => address.replace(/^file:\/\/(?=\/)/, "");

type Setting = [key: string, value: string];

async function parseConfig(content: Buffer): Promise<Setting[] | undefined> {
  const { ok, output } = await runGit(["config", "--file", "-", "--no-includes", "--list", "-z"], content);
  if (!ok) return undefined;
  const settings = output.toString().split("\0").filter(Boolean);
  return settings.map((text) => [text.replace(/\n.*/s, ""), text.replace(/^[^\n]*\n?/, "")]);
}

/** A submodule's. Anywhere else, it would send the user's next checkout to a place of the command's choice. */
function isOwnTree(value: string, folder: string, writable: string[]): boolean {
  const tree = pointedTo(folder, value);
  const isInReach = writable.some((each) => isWithin(each, tree)) && !tree.includes("/.git/");
  return isInReach && readPointer(join(tree, ".git")) === folder;
}

function isPlain([key, value]: Setting, all: Setting[]): boolean {
  if (ADDRESS_KEY.test(key)) return NETWORK_ADDRESS.test(value) || !ODD_PATH.test(asPath(value));
  // Git takes a name that is no remote's for a path.
  if (REMOTE_KEY.test(key)) {
    return (
      value === "." || NETWORK_ADDRESS.test(value) || all.some(([other]) => other === `remote.${value}.url`)
    );
  }
  if (/^submodule\..+\.update$/.test(key)) return /^(checkout|rebase|merge|none)$/.test(value);
  return key === "core.worktree" || PLAIN_KEYS.some((plain) => plain.test(key));
}

/** Whether a git folder's configuration has changed in nothing but settings that run no program. */
export async function isPlainChange(
  folder: string,
  [before, after]: (Buffer | undefined)[],
  writable: string[],
): Promise<boolean> {
  const [old, current] = await Promise.all([before, after].map((each) => (each ? parseConfig(each) : [])));
  if (!old || !current) return false;
  const trees = (settings: Setting[]): string[] =>
    settings.flatMap(([key, value]) => (key === "core.worktree" ? value : []));
  if (!trees(current).every((tree) => trees(old).includes(tree) || isOwnTree(tree, folder, writable)))
    return false;
  // Their order counts too, since the last of two wins.
  const risky = (settings: Setting[]): Setting[] => settings.filter((setting) => !isPlain(setting, settings));
  return Bun.deepEquals(risky(old), risky(current));
}

/** What a configuration leads git to. Links in the paths are not followed. */
export interface Named {
  /** The hooks folder and included files. */
  settings: string[];
  /** Where a remote on this machine may be. A push runs its hooks. */
  remotes: string[];
}

/** `top` is the working tree's, if the configuration does not say. */
export async function namedByConfig(content: Buffer, folder: string, top: string): Promise<Named> {
  const named: Named = { settings: [], remotes: [] };
  if (!/hookspath|include|url\s*=(?!\s*(https:\/\/|ssh:\/\/|git@[\w.-]+:))/i.test(content.toString()))
    return named;
  const settings = (await parseConfig(content)) ?? [];
  const tree = resolve(folder, settings.findLast(([key]) => key === "core.worktree")?.[1] ?? top);
  for (const [key, value] of settings) {
    if (/^include(if\..+)?\.path$/.test(key)) named.settings.push(resolve(folder, value));
    // Husky's hooks in `.husky/_` run those in `.husky`.
    if (key === "core.hookspath") named.settings.push(resolve(tree, value.replace(/\/_\/?$/, "")));
    if (ADDRESS_KEY.test(key) && !NETWORK_ADDRESS.test(value)) {
      const path = resolve(tree, asPath(value));
      named.remotes.push(...["", "/.git", ".git", ".git/.git"].map((ending) => path + ending));
    }
  }
  return named;
}
