// Reads one of Codex's patches as the `write` and `edit` calls that it amounts to, one for each file.
import { Failure } from "../../wire/failure.ts";
import type { TranslatedCall } from "../../wire/hosts/native.ts";

/** Codex trims a line before it looks for a header, so an indented one counts too. */
const HEADER = /^[\s\u0085]*\*\*\* (Add File|Update File|Delete File|Move to): (.+?)[\s\u0085]*$/s;

interface Section {
  verb: string;
  path: string;
  lines: string[];
}

function side({ lines }: Section, marks: string): string {
  return lines
    .filter((line) => marks.includes(line.charAt(0)))
    .map((line) => `${line.slice(1)}\n`)
    .join("");
}

function callOf(section: Section): TranslatedCall {
  const { verb, path } = section;
  if (verb === "Add File" || verb === "Delete File") {
    return { tool: "write", input: { path, content: side(section, "+") } };
  }
  return { tool: "edit", input: { path, old: side(section, " -"), new: side(section, " +") } };
}

export function patchCalls(patch: string): TranslatedCall[] {
  const sections: Section[] = [];
  for (const line of patch.trim().split(/\r?\n/)) {
    const [, verb, path] = HEADER.exec(line) ?? [];
    if (verb && path) sections.push({ verb, path, lines: [] });
    else sections.at(-1)?.lines.push(line);
  }
  if (sections.length === 0) throw new Failure("HOOK_PAYLOAD", "the patch names no file");
  // A moved file is overwritten at its new path, so that path is assessed as a write as well.
  return sections.flatMap((section) =>
    section.verb === "Move to"
      ? [callOf(section), { tool: "write", input: { path: section.path, content: side(section, " +") } }]
      : [callOf(section)],
  );
}
