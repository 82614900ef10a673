// What git's commands do to a repository, which decides what the sandbox opens to them.
import type { GitUse } from "../../../sandbox/types.ts";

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

/** `args` start with git's command. */
export function gitUse([command, ...args]: string[]): GitUse {
  if (!command || (/^(stash|worktree)$/.test(command) && /^(list|show)$/.test(args[0] ?? ""))) return "reads";
  // A new branch at the same commit changes no file.
  if (/^(checkout|switch)$/.test(command) && /^-[bc]$/.test(args[0] ?? "") && args.length === 2)
    return "records";
  return COMMANDS.find(([, names]) => names.split(/\s+/).includes(command))?.[0] ?? "switches";
}

export const greaterUse = (a: GitUse | undefined, b: GitUse): GitUse =>
  a && ORDER.indexOf(a) > ORDER.indexOf(b) ? a : b;
