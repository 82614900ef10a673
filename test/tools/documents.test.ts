import { afterEach, expect, test } from "bun:test";
import { deflateSync } from "node:zlib";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterEach(closeWorkspaces);

/** A PDF with a page for each content stream, which is packed as often as `times` says. */
function pdf(streams, times = 1) {
  const pack = (bytes, left) => (left === 0 ? bytes : pack(deflateSync(bytes), left - 1));
  const pages = streams.map((_, index) => `${4 + 2 * index} 0 R`);
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${pages.join(" ")}]/Count ${pages.length}>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ...streams.flatMap((stream, index) => {
      const packed = pack(Buffer.from(stream, "latin1"), times).toString("latin1");
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents ${5 + 2 * index} 0 R>>`,
        `<</Length ${packed.length}/Filter[${"/FlateDecode".repeat(times)}]>>\nstream\n${packed}\nendstream`,
      ];
    }),
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`, "latin1");
}

const text = (...lines) => `BT /F 12 Tf 14 TL 72 700 Td ${lines.map((line) => `(${line}) '`).join(" ")} ET`;
const REPORT = pdf([text("Größe", "two"), "", text("End")]);

async function readWithAb(file, input = {}) {
  using s = oneShot([calling("read", { path: "a.pdf", ...input }), quoteResults], {}, { "a.pdf": file });
  return (await s.run("Go", ["--approval", "trusted"])).stdout.trimEnd();
}

test("a PDF is read by page", async () => {
  expect(await readWithAb(REPORT)).toMatch(
    /^\[Page 1 of 3\]\nGröße\ntwo\n\[Page 2 of 3\]\n\[No text.*\]\n\[Page 3 of 3\]\nEnd$/,
  );
  expect(await readWithAb(REPORT, { offset: 2, limit: 1 })).toMatch(/^\[Page 2 of 3\]\n.*\n.*offset 3.\]$/);
  expect(await readWithAb(REPORT, { offset: 4 })).toBe("[The file ends at page 3.]");
});

test("a long PDF stops between pages", async () => {
  const page = text(...Array(40).fill("word ".repeat(10)));
  expect(await readWithAb(pdf(Array(30).fill(page)))).toMatch(
    /Page 19 of 30[^[]+\[There is more.*offset 20.\]$/,
  );
});

test("a broken PDF, or one that unpacks beyond the limit, is an error", async () => {
  expect(await readWithAb(REPORT.subarray(0, 60))).toContain("a.pdf cannot be read as a PDF: Invalid PDF");
  expect(await readWithAb(pdf([`BT (${"a".repeat(200_000_000)}) Tj ET`], 2))).toContain("or 512 MiB");
});

test.each([
  ["Q1 plan.XLSX", /is a spreadsheet.*\n.*--convert-to csv .* 'Q1 plan.XLSX'/],
  ["a.docx", /is a document.*\n.*pandoc -t plain a.docx/],
])("%s gets a way to convert it", async (path, expected) => {
  const { call } = await inProject({ [path]: "PK\x03\x04\0\0" });
  expect((await call("read", { path })).text).toMatch(expected);
});
