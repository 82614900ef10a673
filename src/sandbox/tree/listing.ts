// What one folder holds that the sandbox must know of.
import { accessSync, constants, type Dirent, readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { DEV_STATE } from "../../bundle/files.ts";
import { GIT_SETTINGS, isGitFolder, refsIn } from "../git/folders.ts";
import { HOST_SETTINGS, isEnvFile, isNote } from "../layout.ts";
import { isDenied } from "../path-rules.ts";
import type { Layout } from "../types.ts";
import type { Listed } from "./tree.ts";

export type Finding =
  /** `locked` cannot be looked into. `unreadable` and `unwritable` are so by a deny rule. */
  | { kind: "secret" | "hidden" | "locked" | "protected" | "unreadable" | "unwritable"; path: string }
  | { kind: "git"; path: string }
  | { kind: "tips"; path: string; ids: string[] };

export interface Listing extends Listed {
  findings: Finding[];
}

function entriesOf(folder: string): Dirent[] | undefined {
  try {
    accessSync(folder, constants.X_OK);
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return undefined;
  }
}

function kindOf(entry: Dirent, isInSettings: boolean): Exclude<Finding["kind"], "tips"> | undefined {
  if (entry.name === DEV_STATE) return "hidden";
  // A `.git` that is a file or a link points git elsewhere, so it is a setting itself.
  if (entry.name === ".git" && !entry.isDirectory()) return "protected";
  if (HOST_SETTINGS.includes(entry.name) || (isInSettings && entry.isSymbolicLink())) return "protected";
  return undefined;
}

/** The folder that holds a plugin's notes is protected entry by entry, so that the notes can be written. */
function kindBesideNotes(
  layout: Layout,
  folder: string,
  entry: Dirent,
  isInSettings: boolean,
): ReturnType<typeof kindOf> {
  const kind = kindOf(entry, isInSettings);
  if (folder === layout.root && entry.name === ".claude" && entry.isDirectory()) return undefined;
  if (folder !== layout.notes || (entry.isFile() && isNote(layout, join(folder, entry.name)))) return kind;
  return kind ?? "protected";
}

export function listFolder(layout: Layout, folder: string): Listing {
  const entries = entriesOf(folder);
  if (!entries)
    return { folders: [], findings: [{ kind: "locked", path: folder }], isNotable: true, readsFiles: false };
  const isGit = isGitFolder(folder, entries);
  const inGit = isGit || folder.includes(`${sep}.git${sep}`);
  const isInSettings = /\/(\.claude(?!\/worktrees)|\.codex|\.git\/hooks)(\/|$)/.test(
    folder.replace(layout.root, ""),
  );
  const folders: string[] = [];
  const findings: Finding[] = [];
  for (const entry of entries) {
    const path = (): string => join(folder, entry.name);
    const isFolder = entry.isDirectory();
    const kind = layout.notes
      ? kindBesideNotes(layout, folder, entry, isInSettings)
      : kindOf(entry, isInSettings);
    if (kind) findings.push({ kind, path: path() });
    const denied = layout.denied && isDenied(layout, path(), isFolder);
    if (denied) findings.push({ kind: denied, path: path() });
    if (kind === "hidden" || denied === "unreadable") continue;
    if (!isFolder) {
      // A branch may be named like a secret file.
      if (!inGit && isEnvFile(entry.name)) findings.push({ kind: "secret", path: path() });
    } else if (entry.name !== "node_modules" && !(isGit && entry.name === "objects")) {
      if (!layout.hidden.includes(path())) folders.push(path());
    }
  }
  if (isGit) {
    findings.push({ kind: "git", path: folder });
    for (const name of GIT_SETTINGS) findings.push({ kind: "protected", path: join(folder, name) });
  }
  const ids = inGit ? refsIn(folder, entries) : undefined;
  if (ids) findings.push({ kind: "tips", path: folder, ids });
  return { folders, findings, isNotable: findings.length > 0, readsFiles: ids !== undefined };
}
