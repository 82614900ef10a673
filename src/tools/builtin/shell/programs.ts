// What is known about particular programs: which of them run others, and which destroy things.
import { basename } from "node:path";

/** What a program runs, as positions among its arguments or as a line of shell. `unknown` if it cannot be told. */
export type Launch = { from: number; to?: number } | { script: string } | "unknown";

/** An argument is undefined if the shell has yet to expand it. */
type Arguments = (string | undefined)[];

/** Skips a wrapper's own options. One that is not listed might take a value, and so hide the command. */
function wrapper(flags: string, valued = "", operands = 0): (args: Arguments) => Launch[] {
  const plain = flags.split(" ");
  const taking = valued.split(" ").filter(Boolean);
  return (args) => {
    let index = 0;
    for (let arg = args[0]; arg?.startsWith("-"); arg = args[index]) {
      index += taking.includes(arg) ? 2 : 1;
      if (arg === "--") break;
      if (!plain.includes(arg) && !taking.some((option) => arg.startsWith(option))) return ["unknown"];
    }
    index += operands;
    // A word that is yet to be expanded may turn out to be several.
    if (args.slice(0, index).includes(undefined)) return ["unknown"];
    while (/^\w+=/.test(args[index] ?? "")) index++;
    return index < args.length ? [{ from: index }] : [];
  };
}

const asScript = (words: Arguments): Launch[] => [
  words.includes(undefined) ? "unknown" : { script: words.join(" ") },
];

/** Without a file to run, a shell runs whatever is piped to it. */
const runsFile = (file: string | undefined): Launch[] =>
  !file || /^\/(dev|proc)\//.test(file) ? ["unknown"] : [];

function shell(args: Arguments): Launch[] {
  let index = 0;
  let flags = "";
  for (let arg = args[0]; arg !== undefined && /^[-+]/.test(arg); arg = args[index]) {
    if (arg === "--version") return [];
    if (!arg.startsWith("--")) flags += arg;
    index += /^[-+]\w*[oO]$|^--(rcfile|init-file)$/.test(arg) ? 2 : 1;
  }
  if (flags.includes("c")) return asScript([args[index]]);
  return flags.includes("s") ? ["unknown"] : runsFile(args[index]);
}

function find(args: Arguments): Launch[] {
  const launches: Launch[] = [];
  for (let index = 0; index < args.length; index++) {
    if (!/^-(exec|ok)(dir)?$/.test(args[index] ?? "")) continue;
    const from = ++index;
    while (index < args.length && args[index] !== ";" && !(args[index] === "+" && args[index - 1] === "{}")) {
      index++;
    }
    launches.push({ from, to: index });
  }
  return launches;
}

const command = wrapper("-p");

const afterXargs = wrapper(
  "-0 -r -t -x --null --no-run-if-empty",
  "-a -d -E -I -L -n -P -s --max-args --max-procs",
);

/** It adds arguments, which a wrapper after it may take for the command. */
function xargs(args: Arguments): Launch[] {
  const launches = afterXargs(args);
  const [first] = launches;
  const program = typeof first === "object" && "from" in first ? args[first.from] : undefined;
  const launcher = LAUNCHERS.get(basename(program ?? ""));
  return launcher && launcher !== shell ? [...launches, "unknown"] : launches;
}

const LAUNCHERS = new Map<string, (args: Arguments) => Launch[]>([
  ["env", wrapper("- -i -0 --ignore-environment", "-u -C --unset --chdir")],
  ["xargs", xargs],
  ["timeout", wrapper("-v --foreground --preserve-status", "-k -s --kill-after --signal", 1)],
  ["sudo", wrapper("-E -H -n", "-u -g")],
  ["doas", wrapper("-n", "-u")],
  ["nice", wrapper("", "-n")],
  ["ionice", wrapper("-t", "-c -n")],
  ["stdbuf", wrapper("", "-i -o -e")],
  ["setsid", wrapper("-f -w")],
  ["time", wrapper("-p -v", "-f -o")],
  ["exec", wrapper("-c -l", "-a")],
  ...["nohup", "builtin", "busybox"].map((name) => [name, wrapper("")] as const),
  ["command", (args) => (/^-[vV]$/.test(args[0] ?? "") ? [] : command(args))],
  ...["sh", "bash", "dash", "ash", "zsh", "ksh"].map((name) => [name, shell] as const),
  ...["source", "."].map((name) => [name, (args: Arguments) => runsFile(args[0])] as const),
  ...["alias", "hash", "enable", "su", "watch", "flock", "parallel", "script", "chroot", "unshare"].map(
    (name) => [name, (): Launch[] => ["unknown"]] as const,
  ),
  ["eval", (args) => asScript(args.slice(args[0] === "--" ? 1 : 0))],
  ["trap", (args) => asScript(args.slice(args[0] === "--" ? 1 : 0).slice(0, 1))],
  ["find", find],
]);

export const launchesOf = (program: string, args: Arguments): Launch[] =>
  LAUNCHERS.get(program)?.(args) ?? [];

/** `git -C sub push` is a `git push`. */
export function withoutGitOptions(args: string[]): string[] {
  let index = 0;
  for (let arg = args[0]; arg?.startsWith("-"); arg = args[index]) {
    index += /^(-[cC]|--(git-dir|work-tree|namespace|config-env))$/.test(arg) ? 2 : 1;
  }
  return args.slice(index);
}

/** A program or git command, and the argument that makes it destructive if it is not always so. */
const DESTRUCTIVE: [command: RegExp, argument?: RegExp][] = [
  [/^(rm|unlink|shred|truncate|dd|wipefs|mkfs(\.\w+)?|sudo|doas|shutdown|reboot)$/],
  [/^find$/, /^-delete$/],
  [/^rsync$/, /^--(del|remove-source)/],
  [/^(chmod|chown|chgrp)$/, /^(-[a-z]*R|--recursive)/],
  [/^git (clean|restore|filter-branch)$/],
  [/^git reset$/, /^--hard$/],
  [/^git (checkout|switch|rm)$/, /^(--|\.|-[a-z]*f[a-z]*|--force|--discard-changes)$/],
  [/^git push$/, /^([+:]|-[a-z]*[fd]|--(force|delete|mirror|prune))/],
  [/^git branch$/, /^(-[a-z]*[DMf]|--force)/],
  [/^git stash$/, /^(drop|clear)$/],
];

export function isDestructive(program: string, args: string[]): boolean {
  const name = program === "git" ? `git ${args[0]}` : program;
  return DESTRUCTIVE.some(
    ([command, argument]) => command.test(name) && (!argument || args.some((arg) => argument.test(arg))),
  );
}
