import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseUserMd, parseUserMdSeed } from "../../src/bundle/parts/user-md.ts";
import { readDocument } from "../../src/bundle/read/frontmatter.ts";
import { Reader } from "../../src/bundle/read/reader.ts";
import { scratch, writeFiles } from "../support/ab.ts";
import { SEEDED } from "./support.ts";

const root = scratch();

function read(text) {
  const reader = new Reader(writeFiles(root, { "a.md": text }));
  return { document: readDocument(reader, { file: "a.md", type: "file" }), diagnostics: reader.diagnostics };
}

test("USER.md: a fence hides headings, and deeper headings are text", () => {
  const body = "### Shell\n````md\n```\n## not a heading\n```\n````\n~~~\n# nor this\n~~~";
  expect(parseUserMdSeed(`# Title\n\n## C# ##\n\n${body}\n\n##\u3000约定\n- x`)).toEqual([
    { heading: "C#", content: body, scope: "user" },
    { heading: "约定", content: "- x", scope: "user" },
  ]);
});

test("USER.md: sections come back as they were written, with any line ends", () => {
  const words = fc.stringMatching(/^[a-z偏好é][a-z 偏好#`]{0,12}[a-z]$/);
  const sections = fc.uniqueArray(fc.tuple(words, fc.array(words, { minLength: 1 })), {
    selector: ([h]) => h,
  });
  fc.assert(
    fc.property(sections, fc.constantFrom("\n", "\r\n", "\r"), (written, end) => {
      const text = written.flatMap(([heading, lines]) => [`## ${heading}`, "", ...lines]).join(end);
      const seeds = parseUserMdSeed(text).map(({ heading, content }) => [heading, content.split("\n")]);
      expect(seeds).toEqual(written);
    }),
    SEEDED,
  );
});

test("USER.md: text is in a memory, or else something is reported", () => {
  const line = fc.constantFrom("## a", "## b", "# t", "##", "```", "~~~", "", "  ", "TEXT", "    ## c");
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      const reader = new Reader(root);
      const seeds = parseUserMd(lines.join("\n"), reader);
      const kept = seeds.flatMap(({ content }) => content.match(/TEXT/g) ?? []).length;
      const isReported = reader.diagnostics.some(({ code }) => code === "AB1030");
      expect(kept === lines.filter((text) => text === "TEXT").length || isReported).toBe(true);
      expect(new Set(seeds.map(({ heading }) => heading)).size).toBe(seeds.length);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("frontmatter: a quoted description survives whatever it holds, and so does the body", () => {
  const text = fc.string({ unit: fc.constantFrom("a", ": ", " #x", "---", "\n", '"', "'", "[", "中", "\\") });
  fc.assert(
    fc.property(text, text, (description, body) => {
      const { document, diagnostics } = read(
        `---\ndescription: ${JSON.stringify(description)}\n---\n${body}`,
      );
      expect([document.fields, document.text.slice(document.bodyStart)]).toEqual([{ description }, body]);
      expect(diagnostics).toEqual([]);
    }),
    SEEDED,
  );
});

test("frontmatter: unquoted prose is read whole, and spoils no other field", () => {
  const word = fc.constantFrom("mail", "when:", "a:b", "(x)", '"q"', "it's", "[y]", "{z}", "-", "*", "用途:");
  fc.assert(
    fc.property(fc.array(word), (words) => {
      const description = ["Sorts", ...words].join(" ");
      const { document } = read(`---\nname: a\ndescription: ${description}\ntags: [b]\n---\n`);
      expect({ ...document.fields }).toEqual({ name: "a", description, tags: ["b"] });
    }),
    SEEDED,
  );
});

test("frontmatter: anything gives fields or an error, on a line that exists", () => {
  const pieces = [
    "---\n",
    "name: ",
    "a",
    "\n",
    "  ",
    "\t",
    "- ",
    "[",
    "]",
    "{",
    '"',
    "|",
    "&x ",
    "*x",
    ": ",
    "\0",
  ];
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 16 }), (yaml) => {
      const text = `---\n${yaml}\n---\n`;
      const { document, diagnostics } = read(text);
      expect(document !== undefined || diagnostics.some(({ severity }) => severity === "error")).toBe(true);
      for (const { line } of diagnostics) expect(line).toBeWithin(1, text.split("\n").length);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});
