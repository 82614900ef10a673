import type { Kind } from "../diagnostics/codes.ts";
import { BUNDLE_FILES } from "../files.ts";
import { type Line, markdownLines } from "../read/markdown.ts";
import type { Reader } from "../read/reader.ts";
import type { MemorySeed } from "../types.ts";

interface Section {
  /** 2 is a memory, 1 a title, and 0 the text before any heading. */
  level: number;
  heading: string;
  line: number;
  body: Line[];
}

const HEADING = /^ {0,3}(#{1,2})[ \t\u00a0\u3000]+(\S.*)/s;

/** One memory for each `##` section that has text. */
export const parseUserMdSeed = (markdown: string | null): MemorySeed[] => parseUserMd(markdown);

/** A `reader` is told of whatever else the file holds. */
export function parseUserMd(markdown: string | null, reader?: Reader): MemorySeed[] {
  const report = (kind: Kind, line: number, message: string, hint?: string): void =>
    reader?.report(kind, { file: BUNDLE_FILES.USER_MD, line, column: 1 }, message, hint);
  const { lines, unclosed } = markdownLines(markdown?.replace(/^\ufeff/, "") ?? "");
  const seeds = new Map<string, MemorySeed>();

  for (const { level, heading, line, body } of splitSections(lines)) {
    const first = body.find(({ text }) => text.trim());
    if (level === 2 && !first) report("empty-section", line, `"${heading}" has no text, so it is no memory`);
    if (!first) continue;
    if (level === 1) {
      const message = `the text under "# ${heading}" is not a memory`;
      report("text-outside-section", line, message, `only "##" starts one: write "## ${heading}"`);
    } else if (level === 0) {
      const hint = 'start a memory with "##", a space and a heading';
      report("text-outside-section", first.number, "this text is in no section, so it is not a memory", hint);
    } else {
      const content = body
        .slice(body.indexOf(first))
        .map(({ text }) => text)
        .join("\n")
        .trimEnd();
      const earlier = seeds.get(heading);
      if (earlier) {
        report("repeated-section", line, `"${heading}" is repeated, so both sections make one memory`);
        earlier.content += `\n\n${content}`;
      } else seeds.set(heading, { heading, content, scope: "user" });
    }
  }
  if (unclosed) report("unclosed-fence", unclosed, 'this code fence never ends, so no "##" after it counts');
  return [...seeds.values()];
}

function splitSections(lines: Line[]): Section[] {
  let section: Section = { level: 0, heading: "", line: 1, body: [] };
  const sections = [section];
  for (const line of lines) {
    const [, marks, title] = (!line.fence && HEADING.exec(line.text)) || [];
    if (marks && title) {
      // Seeds are stored by heading, so the same heading must be the same string on every system.
      const heading = title.trimEnd().replace(/\s#+$/, "").trimEnd().normalize();
      section = { level: marks.length, heading, line: line.number, body: [] };
      sections.push(section);
    } else section.body.push(line);
  }
  return sections;
}
