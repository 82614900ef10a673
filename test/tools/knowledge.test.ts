import { expect, test } from "bun:test";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { openSegments, writeSegment } from "../../src/store/search/segment.ts";
import { cutPassages } from "../../src/tools/builtin/knowledge/passages.ts";
import { runAb, scratch, spawnAb, until, writeFiles } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { CJK_PDF, pdf, pdfText } from "../support/pdf.ts";

const DOCUMENTS = {
  "knowledge/hr/leave.md":
    "# Leave\n\nAsk your manager.\n\n## Parents\n\nParental leave lasts 16 weeks.\n\n```sh\n# no heading\n```\n",
  "knowledge/travel.md": "# Travel\n\nTrains are refunded within a week. Leave the receipts with us.\n",
  "knowledge/报销.txt": "差旅费用需要在三十天内提交发票。\n",
  "knowledge/office.html":
    "<script>parking()</script><h1>Office</h1><p>The garage opens at seven &amp; a half.",
  "knowledge/handbook.pdf": pdf([pdfText("Welcome"), pdfText("Laptops are replaced every third year")]),
  "knowledge/asia.pdf": CJK_PDF,
  "knowledge/prices.csv": `item,euros\n${"pen,1\n".repeat(400)}stapler,12\n`,
};

/** An agent that makes the call which its prompt spells, and answers with the result. */
function agent(files) {
  const reply = (request) => {
    const last = request.messages.at(-1);
    return last.role === "user" ? calling(...JSON.parse(last.text)) : quoteResults(request);
  };
  const setup = oneShot(reply, files);
  const use = (...call) => setup.run(JSON.stringify(call));
  const search = async (query) => (await use("search_knowledge", { query })).stdout;
  return { ...setup, use, search };
}

test("the best passage comes first, with its source", async () => {
  using a = agent(DOCUMENTS);
  for (const [query, start] of [
    ["how long is leave for a parent?", "knowledge/hr/leave.md, lines 5-11, Leave > Parents\n## Parents"],
    ["refunding a train", "knowledge/travel.md, lines 1-3, Travel\n"],
    ["发票什么时候交", "knowledge/报销.txt, line 1\n差旅"],
    ["报销", "knowledge/报销.txt"],
    ["garage", "knowledge/office.html, Office\n# Office\n\nThe garage opens at seven & a half."],
    ["laptop", "knowledge/handbook.pdf, page 2\nLaptops"],
    ["月末", "knowledge/asia.pdf, page 2\n経費は月末までに申請します"],
    ["stapler", "knowledge/prices.csv, lines 333-402, item,euros\n"],
  ]) {
    expect(await a.search(query)).toStartWith(`[1] ${start}`);
  }
  expect(await a.search("parking")).toStartWith("No document matches.");
});

test("the whole of a document can be read without asking, and not written", async () => {
  using a = agent(DOCUMENTS);
  const path = join(/start from (.+)/.exec(await a.search("trains"))[1], "knowledge/travel.md");
  expect(await a.use("read", { path })).toMatchObject({ code: 0, stdout: expect.stringContaining("Trains") });
  expect((await a.use("write", { path, content: "" })).stdout).toContain("can only be read");
});

test("an edit of the same size, a new file and a deletion are seen by the next run", async () => {
  using a = agent({ "knowledge/a.md": "The code is 1111", "knowledge/b.md": "Another code" });
  expect(await a.search("code")).toContain("1111");
  writeFiles(a.bundle, { "knowledge/a.md": "The code is 2222" });
  expect(await a.search("code")).toContain("2222");
  writeFiles(a.bundle, { "knowledge/c.md": "A third code" });
  rmSync(join(a.bundle, "knowledge/b.md"));
  expect((await a.search("code")).match(/\w\.md/g).sort()).toEqual(["a.md", "c.md"]);
});

test("a byte-order mark and CRLF change nothing", async () => {
  const text = DOCUMENTS["knowledge/hr/leave.md"];
  using a = agent({ "knowledge/a.md": text });
  const clean = await a.search("leave");
  writeFiles(a.bundle, { "knowledge/a.md": `\ufeff${text.replaceAll("\n", "\r\n")}` });
  expect(await a.search("leave")).toBe(clean);
});

test("secret, denied and outside files are not found, and what cannot be searched is named", async () => {
  using a = agent({
    "knowledge/open.md": "token: open",
    "knowledge/.env": "token=1",
    "knowledge/pay/list.md": "token: 2",
    "knowledge/old.txt": Buffer.from("token Größe", "latin1"),
    "knowledge/scan.pdf": pdf([""]),
    "policies/approval.json": { policy: "strict", deny: ["read(*/pay/*)"] },
  });
  symlinkSync(join(scratch({ key: "token: 3" }), "key"), join(a.bundle, "knowledge/link.md"));
  const { stdout, stderr } = await a.use("search_knowledge", { query: "token" });
  expect(stdout.match(/knowledge\/\S+,/g)).toEqual(["knowledge/open.md,"]);
  expect(stderr).toContain("knowledge/scan.pdf is not searched: it holds no text");
  const { diagnostics } = JSON.parse((await runAb(["validate", a.bundle, "--format", "json"])).stdout);
  expect(diagnostics).toMatchObject([
    { code: "AB1065", file: "knowledge/link.md", message: expect.stringContaining("symlink") },
    { code: "AB1065", file: "knowledge/old.txt", message: expect.stringContaining("UTF-8") },
  ]);
});

test("only a page's own headings are headings, and the text after one is no part of it", async () => {
  const page =
    "<h1>Setup</h1>First<pre>```\n<b>#</b> comment\nmake</pre>Then<p># 1 rule<h2>Use</h2><p>Press start";
  using a = agent({ "knowledge/a.html": page });
  expect(await a.search("make")).toStartWith(
    "[1] knowledge/a.html, Setup\n# Setup\n\nFirst\n\n```\n # comment\nmake\n\nThen\n\n # 1 rule\n",
  );
  expect(await a.search("press")).toStartWith("[1] knowledge/a.html, Setup > Use\n");
});

test.each([
  "````md\n```\n# no\n````",
  "~~~\n```\n# no\n~~~",
  "```\n```sh\n# no\n```",
  "```a``` is inline",
  "- ```sh\n  make\n  ```",
  "1) ```sh\n   make\n   ```",
])("the code in %j hides no heading and adds none", (code) => {
  const passages = cutPassages("a.md", `# One\n${code}\n# Two\nText`);
  expect(passages.map(({ heading }) => heading)).toEqual(["One", "Two"]);
});

test("a PDF whose reading was stopped is read by the next run", async () => {
  const root = scratch({ "knowledge/a.pdf": pdf(Array(300).fill(pdfText("Laptops"))) });
  const args = ["run-index", root, scratch()];
  const first = spawnAb(args);
  const findReader = () => Bun.$`pgrep -P ${first.pid} -f run-pdf`.nothrow().text();
  const reader = await until(findReader);
  // As its deadline does.
  process.kill(Number(reader), "SIGKILL");
  using stopped = openSegments(await first.stdout.json());
  expect(stopped.problems).toEqual([expect.stringContaining("it needs over 30 s")]);
  using index = openSegments(JSON.parse((await runAb(args)).stdout));
  expect([index.problems, await index.search("laptop", 1)]).toMatchObject([[], [{ text: "Laptops" }]]);
});

test("a bundle without documents has no such tool, and no index", async () => {
  using s = oneShot(["Hello"]);
  await s.run("Go");
  expect(s.model.requests[0].tools.map(({ name }) => name)).not.toContain("search_knowledge");
  expect(readdirSync(join(s.env.HOME, ".ab"))).not.toContain("cache");
});

test("passages lose no text, stay small, and lie on the lines that they name", () => {
  const piece = fc.constantFrom("word ", "End. ", "\n", "\n\n", "\n# Title\n", "\n```\n", "句。", "😀", "x");
  const runs = fc.array(fc.tuple(piece, fc.constantFrom(1, 1, 3, 700)), { maxLength: 25 });
  const dense = (text) => text.replace(/\s/g, "");
  fc.assert(
    fc.property(runs, (parts) => {
      const document = parts.map(([text, count]) => text.repeat(count)).join("");
      const passages = cutPassages("a.md", document);
      expect(dense(passages.map(({ text }) => text).join(""))).toBe(dense(document));
      const lines = document.split("\n");
      for (const { place, text } of passages) {
        const [first, last = first] = place.match(/\d+/g);
        expect(dense(lines.slice(first - 1, last).join(""))).toContain(dense(text));
        expect(text.isWellFormed() && Buffer.byteLength(text) <= 2000).toBe(true);
      }
    }),
    { seed: 17, numRuns: 100 },
  );
});

test("however the passages are divided among segments, a search finds just those with one of its words", () => {
  const words = fc.array(fc.constantFrom("apple", "pear", "plum", "fig", "发票", "合同"), { minLength: 1 });
  const folder = scratch();
  return fc.assert(
    fc.asyncProperty(fc.array(fc.array(words), { maxLength: 3 }), words, async (groups, query) => {
      const segments = groups.map((group, at) =>
        group.map((each, place) => ({
          file: "k/x",
          place: `${at}.${place}`,
          heading: "",
          text: each.join(" "),
        })),
      );
      for (const [at, passages] of segments.entries()) writeSegment(join(folder, `${at}`), passages, []);
      using index = openSegments(segments.map((_, at) => join(folder, `${at}`)));
      const found = await index.search(query.join(" "), 100);
      expect(found.toSorted((a, b) => a.place.localeCompare(b.place))).toEqual(
        segments.flat().filter(({ text }) => query.some((word) => text.includes(word))),
      );
    }),
    { seed: 17, numRuns: 40 },
  );
});
