// Files that come with a prompt, and what each kind of model is sent for them.
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/ab.ts";
import { png } from "../support/images.ts";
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
