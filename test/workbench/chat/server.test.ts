import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch, until } from "../../support/ab.ts";
import { FOREVER } from "../../support/mocks/mock-model.ts";
import { describeWith } from "../../support/programs.ts";
import { deployment } from "../../support/socket.ts";
import { button, gone, SERVER_AWAY, say, sees, useBrowser } from "../browser.ts";

async function serve(replies, options) {
  const { model, start } = deployment(replies, options);
  const server = await start();
  const restart = () => start(["--port", new URL(server.url).port]);
  return { ...server, model, restart, link: `${server.url}/#token=${server.token}` };
}

const log = (page) => page.getByRole("log");

test("the page and its assets are compressed, cached and locked down", async () => {
  const { url } = await serve("unused");
  const page = await fetch(url);
  const policy = page.headers.get("content-security-policy");
  expect(policy).toContain("default-src 'none'");
  expect(policy).toContain("frame-ancestors 'none'");
  expect(policy).not.toMatch(/unsafe|http|\*/);
  expect(page.headers.get("x-content-type-options")).toBe("nosniff");
  const again = await fetch(url, { headers: { "if-none-match": page.headers.get("etag") } });
  expect(again.status).toBe(304);

  const script = new URL(/src="([^"]+)"/.exec(await page.text())[1], url);
  const zipped = await fetch(script);
  expect(zipped.headers.get("content-encoding")).toBe("gzip");
  expect(zipped.headers.get("cache-control")).toContain("immutable");
  const plain = await fetch(script, { headers: { "accept-encoding": "identity" } });
  expect(plain.headers.get("content-encoding")).toBeNull();
  expect(await plain.text()).toBe(await zipped.text());
  expect((await fetch(`${url}/trace`)).status).toBe(404);
});

describeWith("chromium", "the chat of ab serve", () => {
  const open = useBrowser();

  test("says that a reply was cut off, also after a reload", async () => {
    const page = await open((await serve({ text: "Half an", stop: "length" })).link);
    await say(page, "Go");
    await sees(log(page), "cut off");
    await page.reload();
    await sees(log(page), "Half an");
    await sees(log(page), "cut off");
  });

  test("asks for a token, refuses a wrong one, and forgets it on signing out", async () => {
    const { url, token } = await serve("Hello there.");
    const page = await open(url);
    await page.getByLabel("Token").fill("wrong");
    await button(page, "Sign in").click();
    await sees(page.getByRole("alert"), "not valid");
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await say(page, "Hi");
    await sees(log(page), "Hello there.");
    // The server never answers.
    await page.route("**/auth/sign-out", () => {});
    await button(page, "Sign out").click();
    await page.reload();
    await page.getByLabel("Token").waitFor();
  });

  test("needs no token with --no-auth, and loads none of the Workbench", async () => {
    const page = await open((await serve("Come in.", { args: ["--no-auth"] })).url);
    await say(page, "Hi");
    await sees(log(page), "Come in.");
    const loaded = await page.evaluate(() =>
      performance.getEntriesByType("resource").map(({ name }) => name),
    );
    const texts = await Promise.all(loaded.map(async (name) => (await fetch(name)).text()));
    expect(texts.join()).toContain("session-resume");
    expect(texts.join()).not.toMatch(/xterm|\/api\/trace/);
  });

  test("renders Markdown, but neither HTML nor images", async () => {
    const server = await serve(() => ({
      text: `**Bold** <b id="raw">raw</b> ![chart](${server.model.url}/chart.png) [run](javascript:void(0))`,
      usage: { input: 1200, output: 34 },
    }));
    const page = await open(server.link);
    await say(page, "<i>Show me</i>");
    await sees(log(page), "1,200 tokens in, 34 out");
    await sees(log(page), "chart] run");
    expect(page.url()).not.toContain(server.token);
    expect(await log(page).locator("strong").innerText()).toBe("Bold");
    expect(await log(page).innerText()).toContain('<b id="raw">raw</b>');
    expect(await log(page).locator("b, i, img").count()).toBe(0);
    expect(await log(page).getByRole("link").allInnerTexts()).toEqual(["[image: chart]"]);
  });

  test("shows a change as a diff, asks again after a reload, and does as it is told", async () => {
    const project = scratch({ "list.txt": "milk\neggs\n" });
    const edit = (old, to) => ({ calls: [{ tool: "edit", args: { path: "list.txt", old, new: to } }] });
    const replies = [edit("eggs", "tofu"), edit("milk", "beer"), "All done."];
    const page = await open((await serve(replies, { args: ["--project", project] })).link);
    await say(page, "Change the list");
    const approval = page.getByRole("region", { name: "Approval" });
    await sees(approval.locator(".removed"), "eggs");
    await page.reload();
    await sees(approval.locator(".added"), "tofu");
    await button(approval, "Allow").click();
    await sees(approval.locator(".added"), "beer");
    await button(approval, "Deny").click();
    await sees(log(page), "All done.");
    expect(readFileSync(join(project, "list.txt"), "utf8")).toBe("milk\ntofu\n");
    expect(await log(page).locator("summary .badge").allInnerTexts()).toEqual(["done", "denied"]);
  });

  test("allows a tool for the rest of a chat, and answers the agent's question", async () => {
    const glob = { calls: [{ tool: "glob", args: { pattern: "*" } }] };
    const ask = { calls: [{ tool: "ask", args: { question: "Which colour?" } }] };
    const page = await open((await serve([glob, glob, ask, ({ last }) => `You chose ${last.text}`])).link);
    await say(page, "Go");
    await button(page, "Allow for this chat").click();
    await page.getByLabel("Your answer").fill("青色");
    await page.keyboard.press("Enter");
    await sees(log(page), /You chose .*青色/);
  });

  test("a reload in the middle of a long reply loses and doubles nothing", async () => {
    const words = Array.from({ length: 900 }, (_, index) => `w${index}`);
    const { promise: hold, resolve: release } = Promise.withResolvers();
    const first = { text: "Looking.", calls: [{ tool: "glob", args: { pattern: "*" } }] };
    const replies = [first, { text: words.join(" "), hold, holdAfter: 800, paceMs: 1 }];
    const page = await open((await serve(replies, { args: ["--approval", "autopilot"] })).link);
    const texts = () => log(page).locator(".markdown").allInnerTexts();
    await say(page, "Count");
    await sees(log(page), "w799");
    await page.reload();
    await sees(log(page), "w799");
    expect(await texts()).toEqual(["Looking.", words.slice(0, 800).join(" ")]);
    release();
    await sees(log(page), "w899");
    expect(await texts()).toEqual(["Looking.", words.join(" ")]);
  });

  test("stops a reply, keeps past chats apart, and fits a phone", async () => {
    const reply = ({ last }) => (last.text === "First" ? { text: "Half a", hold: FOREVER } : "x".repeat(300));
    const page = await open((await serve(reply)).link, { viewport: { width: 390, height: 780 } });
    await say(page, "First");
    await sees(log(page), "Half a");
    await button(page, "Stop").click();
    await sees(log(page), "Stopped");

    await button(page, "Past chats").click();
    await button(page, "New chat").click();
    await say(page, "Second");
    await sees(log(page), "xxx");
    expect(await log(page).innerText()).not.toContain("First");
    expect(await log(page).evaluate((element) => element.scrollWidth)).toBeLessThanOrEqual(390);
    await button(page, "Past chats").click();
    await page.getByRole("link", { name: "First" }).click();
    await sees(log(page), "Stopped");
  });

  test("tells an approval that nobody answered from one that was denied", async () => {
    const replies = [{ calls: [{ tool: "glob", args: { pattern: "*" } }] }, "Never mind."];
    const page = await open((await serve(replies, { args: ["--approval-timeout", "1"] })).link);
    await say(page, "Go");
    await sees(log(page), "Never mind.");
    expect(await log(page).locator("summary .badge").allInnerTexts()).toEqual(["not answered in time"]);
  });

  test("keeps a message that is refused", async () => {
    const files = {
      "hooks/prompt/submit.ts": 'export default () => ({ outcome: "deny", reason: "Not today" });',
    };
    const page = await open((await serve("unused", { files })).link);
    await say(page, "A long and careful message");
    await sees(page.getByRole("alert"), "Not today");
    expect(await page.getByLabel("Message").inputValue()).toBe("A long and careful message");
  });

  test("says when the server is away, and carries on when it is back", async () => {
    const reply = ({ last }) => (last.text.includes("Again") ? "Back." : { text: "So far", hold: FOREVER });
    const server = await serve(reply);
    const page = await open(server.link, { expected: SERVER_AWAY });
    await say(page, "Once");
    await sees(log(page), "So far");
    await server.stop("SIGKILL");
    await sees(page.getByRole("status"), "cannot be reached");
    await server.restart();
    await sees(log(page), "The server stopped unexpectedly");
    await gone(page.getByRole("status").filter({ hasText: "cannot be reached" }));
    await say(page, "Again");
    await sees(log(page), "Back.");
    await until(async () => (await log(page).locator("[aria-busy=true]").count()) === 0);
    expect(await log(page).locator(".prompt").allInnerTexts()).toEqual(["Once", "Again"]);
  });
});
