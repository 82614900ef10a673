// The deny rules that name paths, as the sandbox applies them.
import { resolve } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { parseRule, type Rule, stopsSubject } from "../bundle/rules.ts";
import type { Layout } from "./types.ts";

export function deniedPaths(deny: string[]): Layout["denied"] {
  const rules = deny.map(parseRule).filter((rule): rule is Rule => "patterns" in rule);
  const unreadable = rules.filter(({ tool }) => tool === "read");
  const unwritable = rules.filter(({ tool }) => tool === "write" || tool === "edit");
  return unreadable.length + unwritable.length > 0 ? { unreadable, unwritable } : undefined;
}

/** No pattern spells out a NUL, so only one that covers every name in a folder matches this one. */
const ANY_NAME = "/\0";

/** A folder is denied if all that it could hold is. */
export function isDenied(
  { root, denied }: Layout,
  path: string,
  isFolder: boolean,
): "unreadable" | "unwritable" | undefined {
  const spellings = isWithin(root, path) ? [path.slice(root.length + 1), path] : [path];
  const covers = (rule: Rule): boolean =>
    spellings.some((spelling) => stopsSubject(rule, isFolder ? spelling + ANY_NAME : spelling));
  if (denied?.unreadable.some(covers)) return "unreadable";
  return denied?.unwritable.some(covers) ? "unwritable" : undefined;
}

/** The files and whole folders that rules spell out. They may lie where no survey looks, or not exist yet. */
export function namedPaths(root: string, rules: Rule[] = []): string[] {
  return rules
    .flatMap(({ patterns = [] }) => patterns)
    .filter(([start = "", ...rest]) => rest.length === 0 || (start.endsWith("/") && rest.join("") === ""))
    .map(([start = ""]) => resolve(root, start))
    .filter((path) => !isWithin(path, root));
}
