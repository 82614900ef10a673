import ignore, { type Ignore } from "ignore";

/** An ignore file's rules, and the start of the paths that they are relative to. */
export interface Ignores {
  prefix: string;
  rules: Ignore;
  /** For an ignore file above the folder that is listed: the way from it down to there, with a final slash. */
  above?: string;
}

/** As in git, the nearest ignore file with a matching rule decides. A folder's path ends in a slash. */
export function isIgnored(innermostFirst: Ignores[], path: string): boolean {
  for (const { prefix, rules, above = "" } of innermostFirst) {
    const { ignored, unignored } = rules.test(above + path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** For what lies in `folder`. Once a nearer file has brought it back, the rule that ignored it says nothing of that. */
export function rulesWithin(ignores: Ignores[], folder: string): Ignores[] {
  return ignores.map((each) => {
    const path = (each.above ?? "") + folder.slice(each.prefix.length);
    if (!each.rules.ignores(path)) return each;
    const negation = `!/${path.replace(/[\\*?[\]]/g, "\\$&")}`;
    return { ...each, rules: ignore({ allowRelativePaths: true }).add(each.rules).add(negation) };
  });
}
