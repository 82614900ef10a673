// What git's commands do to a repository, which decides what the sandbox opens to them.
import type { GitUse, Needs } from "../../../sandbox/types.ts";

/** From the least to the most. A command that is not listed, such as an alias, may do anything. */
const COMMANDS: [GitUse, string][] = [
  [
    "reads",
    `status diff log show blame annotate grep shortlog describe whatchanged range-diff cherry archive format-patch
     ls-files ls-tree ls-remote cat-file rev-parse rev-list merge-base name-rev show-ref show-branch for-each-ref
     diff-tree diff-index diff-files check-ignore check-attr count-objects var version help`,
  ],
  [
    "records",
    `add commit branch tag remote config fetch push notes reflog init gc repack maintenance fsck bundle
     update-ref symbolic-ref update-index hash-object write-tree commit-tree mktree`,
  ],
  ["rewrites", "stash clean mv rm apply clone worktree"],
];

const ORDER: (GitUse | undefined)[] = [undefined, "reads", "records", "rewrites", "switches"];

function gitUse([command, ...args]: string[]): GitUse {
  if (!command || (/^(stash|worktree)$/.test(command) && /^(list|show)$/.test(args[0] ?? ""))) return "reads";
  // A new branch at the same commit changes no file.
  if (/^(checkout|switch)$/.test(command) && /^-[bc]$/.test(args[0] ?? "") && args.length === 2)
    return "records";
  return COMMANDS.find(([, names]) => names.split(/\s+/).includes(command))?.[0] ?? "switches";
}

function targetsOf([command = "", ...args]: string[]): string[] | undefined {
  if (args.some((arg) => /[$`]/.test(arg))) return undefined;
  const names = args.map((arg) => (arg === "-" ? "@{-1}" : arg)).filter((arg) => !arg.startsWith("-"));
  if (/^(cherry-pick|revert)$/.test(command)) {
    return names.some((name) => name.includes(".."))
      ? undefined
      : names.flatMap((name) => [name, `${name}^`]);
  }
  if (/^(merge|rebase)$/.test(command)) return names.length > 0 ? names : ["@{upstream}"];
  if (/^(checkout|switch)$/.test(command)) return names.flatMap((name) => [name, `origin/${name}`]);
  return command === "reset" ? names : undefined;
}

/** Adds one git command to what a line needs. `args` start with git's command. */
export function withGit(needs: Needs, args: string[]): Needs {
  const use = gitUse(args);
  const git = ORDER.indexOf(needs.git) > ORDER.indexOf(use) ? needs.git : use;
  if (use !== "switches") return { ...needs, git };
  const [earlier, own] = [needs.git === "switches" ? needs.targets : [], targetsOf(args)];
  return { ...needs, git, targets: earlier && own && [...earlier, ...own] };
}
