import type { Ignore } from "ignore";

/** An ignore file's rules, and the start of the paths that they are relative to. */
export interface Ignores {
  prefix: string;
  rules: Ignore;
}

/** As in git, the nearest ignore file that has a say decides. A folder's path ends in a slash. */
export function isIgnored(innermostFirst: Ignores[], path: string): boolean {
  for (const { prefix, rules } of innermostFirst) {
    const { ignored, unignored } = rules.test(path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}
