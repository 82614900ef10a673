// How a change that was undone is put to the user and to the model.
import { basename, relative } from "node:path";
import { maskSecrets } from "../../bundle/secrets.ts";
import { clip, printable } from "../../wire/text.ts";
import { isEnvFile } from "../layout.ts";
import { redoCommand, type Undone } from "./undo.ts";
import type { Difference } from "./versions.ts";

const MAX_NAMES = 10;
const MAX_EXCERPT = 2000;

function namesOf(root: string, undone: Undone[]): string {
  const names = new Set(undone.slice(0, MAX_NAMES).map(({ path }) => relative(root, path)));
  const more = undone.length > MAX_NAMES ? ` and ${undone.length - MAX_NAMES} more` : "";
  return printable([...names].join(", ") + more);
}

const whatHappened = (root: string, undone: Undone[]): string =>
  `${namesOf(root, undone)} ${undone.length === 1 ? "is" : "are"} protected, and changed while a command was running.`;

function excerptOf(root: string, { path, before, after }: Difference): string[] {
  if (after?.kind === "folder") return [];
  const heading = `${relative(root, path)}${after ? "" : " (deleted)"}:`;
  if (!after || isEnvFile(basename(path))) return [heading];
  const [old = [], current = []] = [before, after].map((version) =>
    version ? maskSecrets(version.content.toString()).split("\n") : [],
  );
  const only = (lines: string[], others: string[]): string[] => [
    ...new Set(lines).difference(new Set(others)),
  ];
  return [
    heading,
    ...only(old, current).map((line) => `- ${line}`),
    ...only(current, old).map((line) => `+ ${line}`),
  ];
}

export function questionAbout(root: string, undone: Undone[]): string {
  const lines = undone.flatMap(({ differences }) => differences).flatMap((each) => excerptOf(root, each));
  const excerpt = printable(clip(lines.join("\n"), MAX_EXCERPT));
  return `${whatHappened(root, undone)} Such files run code or grant rights later.\n\n${excerpt}\n\nKeep the change?`;
}

export const warningAbout = (root: string, undone: Undone[]): string =>
  `${whatHappened(root, undone)} The change was undone. To put it back:\n` +
  printable(undone.map((each) => `  ${redoCommand(each)}`).join("\n"));

export const noteAbout = (root: string, undone: Undone[], isKept: boolean): string =>
  `${whatHappened(root, undone)} ${isKept ? "The user approved the change." : "The change was undone, and only the user can put it back. A commit that holds it still does."}`;
