import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { splitBlocks } from "../../src/workbench/ui/content/blocks.ts";

const FILLER = "word ".repeat(150).trim();
const BLOCKS = [
  FILLER,
  `# ${FILLER}`,
  `1. ${FILLER}\n\n1. again\n\n   inside`,
  `> ${FILLER}`,
  `| A | B |\n|---|---|\n| ${FILLER} | 2 |`,
  `\`\`\`js\n${FILLER}\n\nmore\n\`\`\``,
  `\`\`\`\`md\n\`\`\`\n${FILLER}\n\nnested\n\`\`\`\n\`\`\`\``,
  `~~~\n\`\`\`\n\n${FILLER}\n\nmore\n~~~`,
  "- ```\n  in a list\n  ```",
  "```inline``` code",
];

const render = (text) =>
  renderToStaticMarkup(createElement(ReactMarkdown, { remarkPlugins: [remarkGfm] }, text));

test("Markdown that is cut into pieces reads as it does whole", () => {
  let cuts = 0;
  const property = fc.property(fc.array(fc.constantFrom(...BLOCKS), { minLength: 6 }), (blocks) => {
    const text = blocks.join("\n\n");
    const pieces = splitBlocks(text);
    cuts += pieces.length - 1;
    expect(pieces.map(render).join("\n")).toBe(render(text));
  });
  fc.assert(property, { seed: 20, numRuns: 25 });
  expect(cuts).toBeGreaterThan(20);
  const linked = `[far] ${`${FILLER}\n\n`.repeat(9)}[far]: https://example.com`;
  expect(splitBlocks(linked)).toEqual([linked]);
});
