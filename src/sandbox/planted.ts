// A read-only mount protects only what exists, and a placeholder for all else would litter the user's project.
// So a protected path that appears, or a link that changes, while a sandbox lives is put out of action.
import { readdirSync, type Stats, symlinkSync } from "node:fs";
import { dirname, relative } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { shellWord } from "../wire/text.ts";
import { changeEntry, takeOut, unlock } from "./guard/held.ts";
import { inspect, readSmallFile } from "./paths.ts";
import type { Survey } from "./survey.ts";
import type { Layout } from "./types.ts";

const MAX_CONFIG_BYTES = 16_384;

/** The lines that `git init`, `git clone` and setting a name write. None of them makes git run a program. */
const PLAIN_GIT_LINES = [
  /^$/,
  /^\[(core|user|extensions|(remote|branch) "[\w./-]+")\]$/,
  /^(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|objectformat|refstorage) = \w+$/,
  /^(name|email|fetch|remote|merge|url) = (?!.*::)[^\\\r]*$/,
];

/** Whether this is a part of a new repository, as git itself makes it. */
function isPlainGit(path: string, stats: Stats): boolean {
  try {
    if (path.endsWith("/.git/hooks") && stats.isDirectory()) {
      return readdirSync(path).every((name) => name.endsWith(".sample"));
    }
    if (!path.endsWith("/.git/config")) return false;
    const lines = readSmallFile(path, MAX_CONFIG_BYTES)?.toString().split("\n");
    return lines?.every((line) => PLAIN_GIT_LINES.some((plain) => plain.test(line.trim()))) ?? !inspect(path);
  } catch {
    // What cannot be read cannot be vouched for. What has gone does no harm.
    return !inspect(path);
  }
}

function isSuspect(path: string): boolean {
  const stats = inspect(path);
  return stats !== undefined && !isPlainGit(path, stats);
}

/** Cheap enough to call many times a second: it looks only at the paths that the layout names. */
export function hasPlanted(layout: Layout, before: Survey): boolean {
  return layout.protected.some((path) => {
    const known = before.protected.get(path);
    if (!known) return isSuspect(path);
    return known.link !== undefined && inspect(path)?.ino !== known.inode;
  });
}

/** Looks again for as long as unlocking the folders that a command locked brings others to light. */
async function surveyUnlocked(before: Survey, takeSurvey: () => Promise<Survey>): Promise<Survey> {
  const tried = new Set(before.locked);
  for (;;) {
    const survey = await takeSurvey();
    const locked = survey.locked.filter((folder) => !tried.has(folder));
    if (locked.length === 0) return survey;
    for (const folder of locked) {
      tried.add(folder);
      unlock(folder);
    }
  }
}

/** Moves what was planted into `home`, so that nothing is lost if it was the user's after all. Says what it did. */
export async function setAsidePlanted(
  root: string,
  home: string,
  before: Survey,
  takeSurvey: () => Promise<Survey>,
): Promise<string[]> {
  const after = await surveyUnlocked(before, takeSurvey);
  const notes: string[] = [];
  const moved = new Set([...before.protected.values()].flatMap(({ inode, link }) => (link ? [] : [inode])));
  // Innermost first, so that each path still leads where it did.
  for (const [path, { inode, link }] of [...after.protected].reverse()) {
    const known = before.protected.get(path);
    const isKnown = known ? known.link === link : moved.has(inode);
    if (isKnown || !isWithin(root, path) || !isSuspect(path)) continue;
    const held = takeOut(path, home);
    notes.push(
      `${relative(root, path)} is protected, so a command may not create it. It was taken out of the project. ` +
        `The user can put it back with: mv ${shellWord(held)} ${shellWord(path)}`,
    );
  }
  for (const [path, { link }] of before.protected) {
    if (link === undefined || inspect(path) || !inspect(dirname(path))) continue;
    changeEntry(path, (entry) => symlinkSync(link, entry));
    notes.push(`${relative(root, path)} is a protected link, so it was put back.`);
  }
  return notes;
}
