// Files that come with a prompt, and what each kind of model is sent for them.
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/ab.ts";
import { calling, oneShot, resultOf } from "../support/agent.ts";
import { png } from "../support/images.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { pdf, pdfText } from "../support/pdf.ts";
import { served } from "../support/socket.ts";

const REPORT = pdf([pdfText("Revenue rose"), pdfText("Costs fell")]);

test("a project's files are attached as read gives them, and under its rules", async () => {
  const project = scratch({
    "notes.txt": "alpha\nbeta\n",
    "chart.png": Buffer.from(png(4, 4).data, "base64"),
    "report.pdf": REPORT,
    "sheet.xlsx": Buffer.from([80, 75, 0, 0]),
    ".env": "KEY=1",
    "private/a.txt": "denied",
    "asked.txt": "asked",
    "hooked.txt": "hooked",
  });
  symlinkSync(join(scratch({ outside: "outside" }), "outside"), join(project, "link"));
  await using s = await served("Seen", {
    args: ["--project", project],
    files: {
      "policies/approval.json": { policy: "strict", deny: ["read(private/*)"], ask: ["read(asked.txt)"] },
      "hooks/tool/before.ts": `export default ({ toolInput }) =>
        toolInput.path === "hooked.txt" ? { outcome: "deny", reason: "not that" } : { outcome: "continue" };`,
    },
  });
  const { client, sessionId, model } = s;
  const attach = (attachments, content = "Look") =>
    client.end(client.send("session-message", { sessionId, content, attachments }));

  for (const path of [".env", "private/a.txt", "asked.txt", "hooked.txt", "link", "../x"]) {
    expect([path, (await attach(["notes.txt", path])).payload.code]).toEqual([path, "FILE_REFUSED"]);
  }
  expect((await attach(["missing.txt"])).payload.code).toBe("FILE_NOT_FOUND");
  expect((await attach(Array(21).fill("notes.txt"))).payload.code).toBe("TOO_LARGE");
  expect(model.requests).toEqual([]);

  const paths = ["notes.txt", "chart.png", "report.pdf", "sheet.xlsx"];
  expect((await attach(paths, "")).payload.content).toBe("Seen");
  const [{ last, body }] = model.requests;
  expect(last.text).toContain('<attachment path="notes.txt" bytes="11">\n1\talpha\n2\tbeta\n</attachment>');
  expect(last.text).toContain("sheet.xlsx is a spreadsheet");
  expect(last.images).toBe(1);
  expect(body.messages[0].content.find(({ type }) => type === "document").source).toEqual({
    type: "base64",
    media_type: "application/pdf",
    data: REPORT.toBase64(),
  });

  const { attachments } = (await client.next("turn.started")).payload;
  expect(attachments.map(({ path }) => path)).toEqual(paths);
  expect(attachments[0]).toEqual({ path: "notes.txt", size: 11, mimeType: "text/plain" });
  const { history, record } = (await client.request("session-resume", { sessionId })).payload;
  expect(history[0]).toMatchObject({ role: "user", content: "", attachments });
  expect(record.title).toBe("notes.txt");
});

const partsIn = ({ body }) => (body.input ?? body.messages).find(({ role }) => role === "user").content;
const FILE_FIELDS = { filename: "report.pdf", file_data: `data:application/pdf;base64,${REPORT.toBase64()}` };

test.each([
  [MODELS.responses, { type: "input_file", ...FILE_FIELDS }],
  ["openrouter/google/gemini-2.5-pro", { type: "file", file: FILE_FIELDS }],
])("%s is sent the PDF itself", async (model, part) => {
  using s = oneShot("Seen", {}, { "report.pdf": REPORT });
  await s.run("Look", ["--attach", "report.pdf", "--model", model]);
  expect(partsIn(s.model.requests[0]).at(-1)).toEqual(part);
});

test.each([
  ["the model takes none", { model: MODELS.chat }],
  ["it has too many pages", { report: pdf(Array(101).fill(pdfText("Revenue rose"))) }],
  [
    "a hook checks results",
    { files: { "hooks/tool/after.ts": 'export default () => ({ outcome: "continue" });' } },
  ],
  ["the provider refuses it", { refuses: true }],
])("a PDF goes as text if %s", async (_, { model = MODELS.anthropic, report = REPORT, files, refuses }) => {
  const hasPdf = ({ body }) => JSON.stringify(body).includes("application/pdf");
  const refusal = {
    status: 400,
    error: "messages.0.content.2.pdf.source.base64.data: The PDF specified was not valid.",
  };
  using s = oneShot((request) => (hasPdf(request) ? refusal : "Seen"), files, { "report.pdf": report });
  expect((await s.run("Look", ["--attach", "report.pdf", "--model", model, "--trust"])).stdout).toBe(
    "Seen\n",
  );
  await s.run("More", ["--continue", "--model", model]);
  expect(s.model.requests.map(hasPdf)).toEqual([...(refuses ? [true] : []), false, false]);
  expect(s.model.requests.at(-1).messages[0].text).toMatch(
    /path="report.pdf".*\n\[Page 1 of \d+\]\nRevenue rose/,
  );
});

test("--attach brings a file from elsewhere, and what is sent is told and listed", async () => {
  const elsewhere = scratch({ "data.csv": "a,b\n", ".env": "KEY=1" });
  const sendBack = ({ last }) => calling("send_file", { path: /path="(.*?)"/.exec(last.text)[1] });
  using s = oneShot([sendBack, "Done"]);
  const { files, stderr } = await resultOf(s, [
    "--attach",
    join(elsewhere, "data.csv"),
    "--approval",
    "trusted",
  ]);
  expect(s.model.requests[0].last.text).toContain("1\ta,b");
  expect(files).toMatchObject([{ path: "data.csv", size: 4, mimeType: "text/csv" }]);
  expect(stderr).toMatch(/The agent sent you a file: \/.*\/data.csv \(4 bytes\)/);
  for (const [name, problem] of [
    ["missing", "does not exist"],
    [".", "is not a regular file"],
    [".env", "may hold secrets"],
  ]) {
    expect(await s.run("Look", ["--attach", join(elsewhere, name)])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(problem),
    });
  }
});

test("a file that a subagent sends is the turn's", async () => {
  const step = ({ system, last }) => {
    if (last.role === "tool") return "Done";
    return system.includes("Deliver")
      ? calling("send_file", { path: "a.txt" })
      : calling("task", { agent: "helper", prompt: "Go" });
  };
  using s = oneShot(
    step,
    { "subagents/helper.md": "---\ndescription: Helps.\n---\nDeliver.\n" },
    { "a.txt": "a" },
  );
  expect((await resultOf(s, ["--approval", "trusted"])).files).toMatchObject([{ path: "a.txt" }]);
});
