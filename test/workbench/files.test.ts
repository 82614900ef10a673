import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { startDev } from "../support/dev.ts";
import { describeWith } from "../support/programs.ts";
import { button, link, say, sees, useBrowser } from "./browser.ts";

const FILES = { "policies/approval.json": { policy: "trusted" }, "report.txt": "All is well." };
const replies = [{ calls: [{ tool: "send_file", args: { path: "report.txt" } }] }, "Here it is."];

describeWith("chromium", "files in the Workbench's chat", () => {
  const open = useBrowser();

  test("they go both ways, and only for the Workbench's own pages", async () => {
    await using dev = await startDev(FILES, { replies });
    await using page = await open(dev.pageUrl("/chat"));
    await page
      .locator("input[type=file]")
      .setInputFiles({ name: "sales.csv", mimeType: "text/csv", buffer: Buffer.from("north,42") });
    await say(page, "Report on this");
    await sees(page.getByRole("log"), "Here it is.");
    expect(dev.model.requests[0].last.text).toContain("north,42");

    for (const [name, text] of [
      ["sales.csv", "north,42"],
      ["report.txt", "All is well."],
    ]) {
      await button(page, `Preview ${name}`).click();
      await sees(page.getByRole("dialog"), text);
      await button(page, "Close").click();
    }
    const save = link(page, "Download report.txt");
    const [download] = await Promise.all([page.waitForEvent("download"), save.click()]);
    expect(readFileSync(await download.path(), "utf8")).toBe("All is well.");

    const sessionId = new URL(page.url()).searchParams.get("session");
    const { body } = await dev.post("/api/evals/cases", { sessionId });
    expect(body.diagnostic.message).toContain("a message has an attachment");

    const path = `/${await save.getAttribute("href")}`;
    for (const method of ["GET", "PUT"]) {
      for (const headers of [{}, { ...dev.auth, origin: "http://127.0.0.1:1" }])
        expect((await dev.request(method, path, undefined, headers)).status).toBe(403);
    }
  });
});
