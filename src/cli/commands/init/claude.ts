// What a project keeps for Claude Code, and how it becomes part of a bundle. The originals stay as they are.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { applyEdits, modify, parse } from "jsonc-parser";
import { BUNDLE_FILES, COMMAND_HOOKS, statOf } from "../../../bundle/files.ts";
import { CLAUDE_SETTINGS, type ClaudeSettings, readClaudeSettings } from "../../../bundle/plugin/settings.ts";
import { counted } from "../../../wire/text.ts";

export interface Find {
  /** For people: what it is, and where it goes. */
  text: string;
  /** Absent if it cannot be brought over. */
  bring?(): void;
}

const FOLDERS = [
  ["skills", BUNDLE_FILES.SKILLS_DIR],
  ["commands", BUNDLE_FILES.COMMANDS_DIR],
  ["agents", BUNDLE_FILES.SUBAGENTS_DIR],
] as const;

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** `policy` is the text of the approval policy that rules are added to, if the folder has none yet. */
export function findClaudeParts(dir: string, policy: string): Find[] {
  if (!statOf(join(dir, ".claude"))?.isDirectory()) return [];
  const settings = readClaudeSettings(dir);
  const isBroken = !settings && existsSync(join(dir, CLAUDE_SETTINGS));
  return [
    ...copies(dir),
    ...(settings ? [...rules(dir, settings, policy), ...hooks(dir, settings)] : []),
    ...(settings?.lost.map((rule) => ({ text: `not the rule ${rule}, which ab has no spelling for` })) ?? []),
    ...(isBroken ? [{ text: `not ${CLAUDE_SETTINGS}, which is not valid JSON` }] : []),
  ];
}

/** Nothing that the bundle has already is replaced. */
function copies(dir: string): Find[] {
  const instructions = ["CLAUDE.md", ".claude/CLAUDE.md"].find((file) => existsSync(join(dir, file)));
  const pairs = FOLDERS.flatMap(([theirs, ours]) => {
    const folder = `.claude/${theirs}`;
    const names = statOf(join(dir, folder))?.isDirectory() ? readdirSync(join(dir, folder)).sort() : [];
    return names
      .filter((name) => !name.startsWith("."))
      .map((name) => [`${folder}/${name}`, `${ours}/${name}`] as const);
  });
  return [...(instructions ? [[instructions, BUNDLE_FILES.AGENTS_MD] as const] : []), ...pairs].map(
    ([from, to]) =>
      existsSync(join(dir, to))
        ? { text: `not ${from}, because ${to} exists` }
        : {
            text: `${from} as ${to}`,
            bring: () => cpSync(join(dir, from), join(dir, to), { recursive: true, force: false }),
          },
  );
}

function rules(dir: string, settings: ClaudeSettings, policy: string): Find[] {
  const path = join(dir, BUNDLE_FILES.APPROVAL_POLICY);
  const lists = Object.entries(settings.rules).filter(([, added]) => added.length > 0);
  return lists.map(([list, added]) => ({
    text: `${counted(added.length, `${list} rule`)} in ${BUNDLE_FILES.APPROVAL_POLICY}: ${added.join(", ")}`,
    bring() {
      const text = existsSync(path) ? readFileSync(path, "utf8") : policy;
      const all = [...new Set([parse(text)?.[list] ?? [], added].flat())];
      const formattingOptions = { insertSpaces: true, tabSize: 2 };
      write(path, applyEdits(text, modify(text, [list], all, { formattingOptions })));
    },
  }));
}

function hooks(dir: string, { hooks }: ClaudeSettings): Find[] {
  if (!hooks) return [];
  const path = join(dir, COMMAND_HOOKS);
  const what = `the hooks for ${Object.keys(hooks).join(", ")}`;
  if (existsSync(path)) return [{ text: `not ${what}, because ${COMMAND_HOOKS} exists` }];
  const bring = (): void => write(path, `${JSON.stringify({ hooks }, null, 2)}\n`);
  return [{ text: `${what} as ${COMMAND_HOOKS}`, bring }];
}
