// Commands that are known to change nothing. The list is short because most programs have an option that writes.

export const READERS = "ls cat head tail wc grep cut tr nl diff du stat pwd echo true sleep".split(" ");

export const GIT_READERS = ["status", "log", "diff", "show", "blame", "ls-files", "rev-parse"];

/** With any other argument, `git branch` may make, move or delete one. */
const LISTS_BRANCHES = /^(--show-current|--list|--all|--remotes|-[arv]+)$/;

/** Options that write a file or run a program, and their abbreviations. */
const ACTIVE_GIT_OPTION = /^--(ou|ext|show-sig|help)/;

/** `args` are undefined where the shell has yet to expand them. */
export function isReader(program: string | undefined, args: (string | undefined)[]): boolean {
  if (program !== "git") return READERS.includes(program ?? "");
  if (args[0] === "branch") return args.slice(1).every((arg) => LISTS_BRANCHES.test(arg ?? ""));
  // A wildcard or a brace can become an option too, unless it comes after `--`.
  const end = args.indexOf("--");
  const isPlain = (arg: string | undefined): boolean =>
    arg !== undefined && !ACTIVE_GIT_OPTION.test(arg) && !/^[*?[{]|^-.*[*?[{]/.test(arg);
  const options = end > 0 && !args[end - 1]?.startsWith("-") ? args.slice(0, end) : args;
  return GIT_READERS.includes(args[0] ?? "") && options.every(isPlain);
}
