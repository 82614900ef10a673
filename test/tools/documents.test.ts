import { afterEach, expect, test } from "bun:test";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { CJK_PDF, pdf, pdfText } from "../support/pdf.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterEach(closeWorkspaces);

const REPORT = pdf([pdfText("Größe", "two"), "", pdfText("End")]);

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

test("Chinese, Japanese and Korean are read through the character maps that a PDF only names", async () => {
  const mixed = `${pdfText("Total: 12")} BT /C 12 Tf 72 600 Td <d6d0cec4> Tj ET`;
  expect(await readWithAb(pdf([mixed]))).toBe("[Page 1 of 1]\nTotal: 12\n中文");
  expect((await readWithAb(CJK_PDF)).split(/\n?\[Page.*\n/).slice(1)).toEqual([
    "年假共有二十八天",
    "経費は月末までに申請します",
    "회의는 월요일에 열립니다",
    "縦書きの文章",
  ]);
});

test("a long PDF stops between pages", async () => {
  const page = pdfText(...Array(40).fill("word ".repeat(10)));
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
