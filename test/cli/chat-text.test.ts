import { expect, test } from "bun:test";
import { visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { describeQuestion } from "../../src/cli/chat/approval.ts";
import { fold } from "../../src/cli/chat/lines.ts";
import { MarkdownStream } from "../../src/cli/chat/markdown.ts";
import { View } from "../../src/cli/chat/view.ts";
import { NO_USAGE } from "../../src/wire/content.ts";

const SEEDED = { seed: 3, numRuns: 200 };
const PIECES = [
  "\n",
  "\n\n",
  "```\n",
  "- ",
  "> ",
  "**",
  "word ",
  "中文",
  "\x1b[8m",
  "&#27;",
  "&#x9b;",
  "\r",
  "[a](b)",
];
const markdown = fc.array(fc.constantFrom(...PIECES), { maxLength: 40 });

function rendered(tokens) {
  const rows = [];
  const stream = new MarkdownStream((block) => rows.push(...block(40)));
  for (const token of tokens) stream.push(token);
  stream.end();
  return rows;
}

test("a reply looks the same however it is cut into tokens, and holds no control of its own", () => {
  fc.assert(
    fc.property(markdown, (pieces) => {
      const rows = rendered([...pieces.join("")]);
      expect(rows).toEqual(rendered([pieces.join("")]));
      expect(rows.join("")).not.toContain("\x1b[8m");
      expect(Bun.stripANSI(rows.join(""))).not.toMatch(/\p{Cc}/u);
    }),
    SEEDED,
  );
});

test.each([
  ["paragraphs", "", "word\n\n"],
  ["a list", "", "- word\n"],
  ["code", "```\n", "word\n"],
  ["a table", "| a |\n|---|\n", "| word |\n"],
  ["one line", "", "word "],
])("of %s, only a short tail is laid out again, and nothing is lost", (_, opening, piece) => {
  const tokens = [opening, ...Array(5000).fill(piece)];
  const stream = new MarkdownStream(() => {});
  for (const token of tokens) stream.push(token);
  expect(stream.pending(40).join().split("word").length).toBeLessThan(1000);
  expect(rendered(tokens).join().split("word")).toHaveLength(5001);
});

test("folding keeps every character", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom("a", " ", "中", "😀"), maxLength: 60 }), (line) => {
      const rows = fold(line, 7);
      expect(rows.join("")).toBe(line);
      expect(Math.max(...rows.map(visibleWidth))).toBeLessThanOrEqual(7);
    }),
    SEEDED,
  );
});

test("an approval shows what is invisible, every argument and who asks", () => {
  const args = { command: "ls\u200b\r\nrm\u202e x\u{e0041}", timeout: 5 };
  const approval = { tool: "bash", args, risk: "high", rules: [] };
  const text = Bun.stripANSI(describeQuestion({ approval, agent: "scout" })(80).join("\n"));
  expect(text).toContain("$ ls\\u{200b}␍\n  │   rm\\u{202e} x\\u{e0041}\n  │ timeout: 5");
  expect(text).toContain("The subagent scout");
  expect(text).not.toContain("always");
});

test("the chat counts what a stopped or failed turn used", () => {
  const view = new View();
  view.show({ type: "session.interrupted", usage: { ...NO_USAGE, inputTokens: 700 } });
  view.show({ type: "error", code: "BUDGET", message: "Over", usage: { ...NO_USAGE, inputTokens: 50 } });
  expect(view.usage.inputTokens).toBe(750);
});
