import { expect, test } from "bun:test";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { asWritten } from "../../src/workbench/ui/content/as-written.ts";

const render = (text) =>
  renderToStaticMarkup(createElement(ReactMarkdown, { remarkPlugins: [remarkGfm, asWritten] }, text));

test.each([
  String.raw`Delete C:\temp\*.txt and D:\*.log`,
  String.raw`Open \\server\share\_old or C:\Users\me\.ssh`,
  String.raw`Run ..\..\build\$name`,
  String.raw`It matches \d+\.\d+ here`,
  "Check src/*/*.ts",
  "Check src/**/*.ts and test/**/*.ts",
  "Check src/*.ts and test/*.ts",
])("%s is shown as it was written", (text) => {
  expect(render(text)).toBe(`<p>${text}</p>`);
});

test.each([
  [String.raw`\*plain\* snake\_case C:\a\*`, String.raw`<p>*plain* snake_case C:\a\*</p>`],
  [String.raw`C:\\temp\\a\_b`, String.raw`<p>C:\temp\a_b</p>`],
  [String.raw`**C:\a\.b** and/*or*`, String.raw`<p><strong>C:\a\.b</strong> and/<em>or</em></p>`],
  ["> a &amp;\n> C:\\a\\.b", "<blockquote>\n<p>a &amp;\nC:\\a\\.b</p>\n</blockquote>"],
])("%s is still Markdown", (text, html) => {
  expect(render(text)).toBe(html);
});

test("in a table, an escaped bar is a bar, also in a pattern", () => {
  expect(render("| Pattern |\n|---|\n| \\d\\.\\d\\|none |")).toContain(String.raw`<td>\d\.\d|none</td>`);
});
