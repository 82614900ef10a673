import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { until } from "../../support/ab.ts";
import { describeWith } from "../../support/programs.ts";
import { aimAt, button, gone, link, say, sees, useBrowser, violations } from "../browser.ts";
import { PAGE, startWorld } from "./world.ts";

const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };
const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const log = (page) => page.getByRole("log");
const box = (page) => page.getByLabel("Message", { exact: true });
const chats = (page) => page.getByRole("navigation", { name: "Chats" });
const card = (page) => page.getByRole("region", { name: "Approval" });
const prompts = (page) => log(page).locator(".prompt").allInnerTexts();
const states = (page) => log(page).locator("summary .badge").allInnerTexts();
const holds = (page, text) => until(async () => (await box(page).inputValue()) === text);
const isFocused = (locator) => until(() => locator.evaluate((element) => element === document.activeElement));

async function turn(page, text, answer = `You said: ${text}`) {
  await say(page, text);
  await sees(log(page).locator("article[aria-busy=false]").last(), answer);
}

/** A line that stops passing frames, in either direction, and never closes. A new connection works. */
function faultyLine() {
  const line = {
    current: null,
    async prepare(page) {
      await page.clock.install();
      await page.routeWebSocket(/./, (socket) => {
        const state = { up: true, down: true };
        const server = socket.connectToServer();
        socket.onMessage((frame) => state.up && server.send(frame));
        server.onMessage((frame) => state.down && socket.send(frame));
        line.current = state;
      });
    },
    /** Lets time pass until the page has connected again. */
    async outwait(page) {
      const dead = line.current;
      for (let seconds = 0; line.current === dead; seconds++) {
        expect(seconds).toBeLessThan(25);
        await page.clock.runFor(1000);
      }
    },
  };
  return line;
}

describeWith("chromium", "the chat page", () => {
  const open = useBrowser();
  let world = null;
  beforeAll(async () => {
    world = await startWorld({ args: ["--max-user-cost", "500"] });
  });
  afterAll(() => world.stop());
  const visit = async (options) => open((await world.newUser()).link, options);

  describe("never does what was not meant", () => {
    test("a double click approves one call, and Stop leaves the other not run", async () => {
      const page = await visit({ prepare: (page) => page.clock.install() });
      await say(page, "twice");
      await button(card(page), "Allow").click({ trial: true });
      await page.clock.pauseAt(await page.evaluate(() => Date.now() + 200));
      await button(card(page), "Allow").click();
      await until(async () => {
        await page.clock.runFor(20);
        return (await card(page).allInnerTexts()).join().includes('"n": 2');
      });
      // A second tap, which a browser may not count as one.
      await button(card(page), "Allow").dispatchEvent("click", { detail: 1 });
      await page.clock.resume();
      // The second click of a slow double click.
      await (await aimAt(page, button(card(page), "Allow")))(2);
      await button(page, "Stop").click();
      await sees(log(page), "Stopped");
      expect(await states(page)).toEqual(["done", "not run"]);
    });

    test("a double click on Send sends once, and a second message steers the turn", async () => {
      const { promise: hold, resolve: release } = Promise.withResolvers();
      world.scripts.slow = [{ text: "Thinking it over", hold }];
      const page = await visit();
      await box(page).fill("slow");
      const press = await aimAt(page, button(page, "Send"));
      await press(1);
      await button(page, "Stop").waitFor();
      await press(2);
      await say(page, "Briefly");
      await sees(log(page), "next step");
      release();
      await sees(log(page), "You said: Briefly");
      expect(await prompts(page)).toEqual(["slow", "Briefly"]);
      expect(await log(page).locator("article").count()).toBe(1);
    });

    test("a silent line is replaced, and a message that had arrived leaves the box", async () => {
      const line = faultyLine();
      const page = await visit({ prepare: line.prepare });
      await say(page, "hang");
      await sees(log(page), "So far");
      Object.assign(line.current, { up: false, down: false });
      await line.outwait(page);
      await button(page, "Stop").click();
      await sees(log(page), "Stopped");

      line.current.down = false;
      await say(page, "Arrives");
      await until(() => world.model.requests.at(-1).last.text === "Arrives");
      await line.outwait(page);
      await sees(log(page), "You said: Arrives");
      await holds(page, "");

      Object.assign(line.current, { up: false, down: false });
      await say(page, "Lost");
      await line.outwait(page);
      await sees(page.getByRole("alert"), "send it again");
      await button(page, "Send").click();
      await sees(log(page), "You said: Lost");
      expect(await prompts(page)).toEqual(["hang", "Arrives", "Lost"]);
    });

    test("each chat has its draft, and the next user finds none of them", async () => {
      const [ann, bob] = [await world.newUser(), await world.newUser()];
      const page = await open(ann.link);
      await turn(page, "Mine");
      const address = page.url();
      await box(page).fill("for this chat");
      await button(page, "New chat").click();
      await holds(page, "");
      await box(page).fill("for a new one");
      await page.reload();
      await holds(page, "for a new one");
      await link(chats(page), "Mine").click();
      await holds(page, "for this chat");

      await button(page, "Sign out").click();
      await page.getByLabel("Token").waitFor();
      expect(await violations(page)).toEqual([]);
      await page.getByLabel("Token").fill(bob.token);
      await page.keyboard.press("Enter");
      await holds(page, "");
      expect(new URL(page.url()).search).toBe("");
      await page.goto(address);
      await sees(page.getByRole("status"), "somebody else's");
      await turn(page, "Fresh");
      expect(await page.getByRole("status").count()).toBe(0);
    });
  });

  describe("says what happened", () => {
    test("an answer reads as it was written, and code gets its colours on demand", async () => {
      const text = [
        "5~10 days and 20~30 dollars, 2*3*4 and 2**8 or 2**9, *soft* and ~~gone~~\nsecond line",
        "| A |\n|---|\n| one<br>two |",
        "مرحبا بالعالم",
        "1. first\n3. third",
      ];
      world.scripts.prose = [text.join("\n\n")];
      world.scripts.long = [
        `${`**Bold** ${"x".repeat(991)}\n\n`.repeat(250)}\`\`\`py\ndef last(): pass\n\`\`\``,
      ];
      const page = await visit();
      const scripts = () =>
        page.evaluate(
          () => performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".js")).length,
        );
      await turn(page, "prose", "third");
      const answer = log(page).locator(".markdown");
      expect(await answer.locator("p").first().innerText()).toBe(
        "5~10 days and 20~30 dollars, 2*3*4 and 2**8 or 2**9, soft and gone\nsecond line",
      );
      expect(await answer.locator("td").innerText()).toBe("one\ntwo");
      expect(await answer.locator("li").evaluateAll((items) => items.map(({ value }) => value))).toEqual([
        1, 3,
      ]);
      const gap = await answer
        .locator("p")
        .last()
        .evaluate((paragraph) => {
          const range = new Range();
          range.selectNodeContents(paragraph);
          return paragraph.getBoundingClientRect().right - range.getBoundingClientRect().right;
        });
      expect(gap).toBeLessThan(1);

      const before = await scripts();
      await say(page, "long");
      await sees(log(page).locator(".hljs-keyword"), "def");
      expect(await log(page).locator("strong").count()).toBe(250);
      expect(await scripts()).toBeGreaterThan(before);
    });

    test("a Python name keeps its underscores, and a long list number all its digits on a phone", async () => {
      world.scripts.names = ["See __init__.py and __main__, __but not this__\n\n1048576. bytes"];
      const page = await visit(PHONE);
      await turn(page, "names", "bytes");
      const answer = log(page).locator(".markdown");
      expect(await answer.locator("p").innerText()).toBe("See __init__.py and __main__, but not this");
      const [margin, number] = await answer.locator("ol").evaluate((list) => {
        const { paddingLeft, font } = getComputedStyle(list);
        const pen = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font });
        return [Number.parseFloat(paddingLeft), pen.measureText(`${list.start}.`).width];
      });
      expect(number).toBeGreaterThan(50);
      expect(margin).toBeGreaterThanOrEqual(number);
    });

    test("a model's failure is a sentence with Retry, and a refusal outlives a reload", async () => {
      const page = await visit();
      await turn(page, "refuse", "declined");
      await turn(page, "broken", "The model did not answer");
      await page.reload();
      await sees(log(page).getByRole("alert"), "The model did not answer");
      await sees(log(page).locator("article").first(), /Up to here.*declined/);
      expect(await page.content()).not.toContain("sk-ant");
      expect(await log(page).locator("details").count()).toBe(0);
      expect(world.server.stderr()).toContain("invalid x-api-key");

      world.scripts.broken = ["Fixed."];
      await button(page, "Retry").dblclick();
      await sees(log(page), "Fixed.");
      expect(await prompts(page)).toEqual(["refuse", "broken"]);
    });

    test("the list shows a chat from another device, and that it waits", async () => {
      const user = await world.newUser();
      const page = await open(user.link, { prepare: (page) => page.clock.install() });
      await sees(chats(page), "Your chats are kept");
      const device = await user.device();
      device.send("session-message", { sessionId: await device.create(), content: "twice" });
      await device.next("question");
      await page.clock.fastForward(10_000);
      await link(chats(page), "twice Needs you").click();
      await card(page).waitFor();
      await device.request("session-delete", { sessionId: new URL(page.url()).searchParams.get("session") });
      await sees(page.getByRole("status"), "deleted");
    });

    test("a subagent's steps lie under its call, beside the latest to-do list, also after a reload", async () => {
      const page = await visit();
      await turn(page, "plan", "Halfway.");
      const items = page.getByRole("list", { name: "To-do list" }).getByRole("listitem");
      expect(await items.allTextContents()).toEqual(["Done: Read", "Open: Write"]);
      async function opened() {
        await log(page).locator("summary", { hasText: "scout · 1 step" }).click();
        await sees(log(page).locator(".steps"), "*.scouted");
        return log(page).locator(".steps").innerText();
      }
      const live = await opened();
      await page.reload();
      expect(await opened()).toBe(live);
    });
  });

  describe("lets a user", () => {
    test("attach, drop and paste files", async () => {
      const page = await visit();
      const hand = (type, name, mimeType, base64) =>
        box(page).evaluate(
          (element, [type, name, mimeType, base64]) => {
            const data = new DataTransfer();
            data.items.add(
              new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name, { type: mimeType }),
            );
            const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
            element.dispatchEvent(
              type === "drop" ? new DragEvent(type, init) : new ClipboardEvent(type, init),
            );
          },
          [type, name, mimeType, base64],
        );
      const [chooser] = await Promise.all([
        page.waitForEvent("filechooser"),
        button(page, "Attach files").click(),
      ]);
      await chooser.setFiles([
        { name: "销售 #1.csv", mimeType: "text/csv", buffer: Buffer.from("north,42") },
        { name: "wrong.txt", mimeType: "text/plain", buffer: Buffer.from("a mistake") },
      ]);
      await button(page, "Remove wrong.txt").click();
      await hand("drop", "notes.txt", "text/plain", btoa("dropped words"));
      await hand("paste", "image.png", "image/png", PNG);
      await turn(page, "Read these", "You said");
      const { text, images } = world.model.requests.at(-1).last;
      expect([/north,42/.test(text), /dropped words/.test(text), /mistake/.test(text), images]).toEqual([
        true,
        true,
        false,
        1,
      ]);
      await until(() =>
        log(page)
          .locator("img")
          .evaluate((image) => image.naturalWidth === 1),
      );
      expect(await page.getByRole("list", { name: "Attached files" }).count()).toBe(0);
    });

    test("preview and download what the agent sends, never as a page", async () => {
      const page = await visit();
      await turn(page, "report", "Here they are.");
      await button(page, "Preview report.html").click();
      await sees(page.getByRole("dialog"), PAGE);
      expect(await violations(page)).toEqual([]);
      await page.keyboard.press("Escape");
      await isFocused(button(page, "Preview report.html"));
      await button(page, "Preview chart.svg").click();
      await until(() =>
        page
          .getByRole("dialog")
          .locator("img")
          .evaluate((image) => image.naturalWidth === 40),
      );
      await button(page, "Close").click();
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        link(page, "Download report.html").click(),
      ]);
      expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
        "report.html",
        PAGE,
      ]);
      expect(await page.title()).not.toBe("taken");
    });

    test("edit an earlier message, which loses nothing if it is refused", async () => {
      const page = await visit();
      for (const text of ["One", "Two", "Three"]) await turn(page, text);
      async function edit(text) {
        await button(log(page).locator("article").nth(1), "Edit").click();
        await page.getByLabel("New wording").fill(text);
        await page.keyboard.press("Enter");
      }
      await edit("forbidden words");
      await sees(page.getByRole("alert"), "Not today");
      await holds(page, "forbidden words");
      await until(async () => (await prompts(page)).join() === "One,Two,Three");
      await page.reload();
      await sees(log(page), "You said: Three");
      await edit("Deux");
      await sees(log(page), "You said: Deux");
      expect(await prompts(page)).toEqual(["One", "Deux"]);
      expect(JSON.stringify(world.model.requests.at(-1).messages)).not.toMatch(/Two|Three/);
    });

    test("pick an agent, and rename, search and delete chats", async () => {
      world.scripts.travel = ["Take the night train to ZÜRICH."];
      const page = await visit();
      await page.getByRole("radio", { name: "Poet" }).check();
      expect(await violations(page)).toEqual([]);
      await turn(page, "travel", "night train");
      expect(world.model.requests.at(-1).system).toContain("You rhyme.");
      await button(page, "New chat").click();
      await turn(page, "Other");
      async function choose(title, action) {
        await button(chats(page).getByRole("listitem").filter({ hasText: title }), "Options").click();
        await button(page, action).click();
      }
      await choose("travel", "Rename");
      await page.keyboard.type("Holiday\n");
      await sees(chats(page), "Holiday");
      await page.getByLabel("Search chats").fill("zürich");
      await sees(chats(page), "to ZÜRICH");
      expect(await chats(page).innerText()).not.toContain("Other");
      await page.getByLabel("Search chats").fill("");
      await choose("Other", "Delete");
      await button(page.getByRole("dialog"), "Delete").click();
      await gone(chats(page).getByText("Other"));
      await page.reload();
      await sees(chats(page), "Holiday");
      expect(await chats(page).innerText()).not.toContain("Other");
    });

    test("see their spending, and make the agent forget", async () => {
      const page = await visit({ colorScheme: "dark" });
      await turn(page, "remember", "I will.");
      await link(page, "Your account").click();
      const memories = page.getByRole("region", { name: "Memories" });
      await sees(memories, "Takes tea without milk");
      await sees(page.getByRole("region", { name: "Spending" }), /\$0\.0[1-9] of \$500\.00 today/);
      expect(await violations(page)).toEqual([]);
      await button(memories, "Forget").click();
      await button(page.getByRole("dialog"), "Forget").click();
      await sees(memories, "None yet.");
    });

    test("open a long chat at its end, and scroll back to its start", async () => {
      const user = await world.newUser();
      const device = await user.device();
      const sessionId = await device.create();
      const said = Array.from({ length: 30 }, (_, n) => (n === 0 ? "look" : `Turn ${n}`));
      for (const text of said) await device.say(sessionId, text);
      const page = await open(user.link.replace("#", `?session=${sessionId}#`));
      await sees(log(page), "You said: Turn 29");
      expect(await prompts(page)).toEqual(said.slice(10));
      const anchor = log(page).getByText("Turn 10", { exact: true });
      const top = await anchor.evaluate((element) => {
        element.closest(".conversation").scrollTo(0, 0);
        return element.getBoundingClientRect().top;
      });
      await sees(log(page), "Looked.");
      expect(await prompts(page)).toEqual(said);
      expect(await states(page)).toEqual(["done"]);
      expect((await anchor.boundingBox()).y).toBeCloseTo(top, -1);
    });

    test("do it all by keyboard, and open a diff again", async () => {
      const page = await visit();
      await isFocused(box(page));
      await page.keyboard.type("ask\n");
      await isFocused(page.getByLabel("Your answer"));
      await page.keyboard.type("Blue\n");
      await sees(log(page), "Noted.");
      await isFocused(box(page));
      await page.keyboard.type("rewrite\n");
      await isFocused(card(page));
      await page.keyboard.press("Enter");
      expect(await violations(page)).toEqual([]);
      await button(card(page), "Allow").click({ trial: true });
      // The first stop is the diff, which scrolls.
      for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
      await sees(log(page), "Written.");
      await isFocused(box(page));
      await page.reload();
      await log(page).locator("summary", { hasText: "long.txt" }).press("Enter");
      await sees(log(page).locator(".diff .added"), "line 149");
    });

    test("do it all on a phone", async () => {
      world.scripts.code = [`\`\`\`sh\necho ${"wide ".repeat(60)}\n\`\`\``];
      const page = await visit({ ...PHONE, colorScheme: "dark" });
      await box(page).pressSequentially("code\nplease");
      await holds(page, "code\nplease");
      await button(page, "Send").tap();
      await sees(log(page), "tokens in");
      expect(
        await button(page, "Copy").evaluate((element) => element.checkVisibility({ opacityProperty: true })),
      ).toBe(true);
      await say(page, "rewrite");
      await button(card(page), "Allow").tap({ trial: true });
      expect((await card(page).getByRole("heading").boundingBox()).y).toBeGreaterThan(52);
      const small = () =>
        page
          .locator("button:visible, a:visible, summary:visible, input:visible")
          .evaluateAll((targets) =>
            targets
              .filter(({ offsetWidth, offsetHeight }) => Math.min(offsetWidth, offsetHeight) < 44)
              .map(({ outerHTML }) => outerHTML),
          );
      expect(await violations(page)).toEqual([]);
      await button(page, "Past chats").tap();
      await sees(chats(page), "Waiting for you");
      expect(await small()).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    });
  });
});
