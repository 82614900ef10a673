import { afterAll, beforeAll, expect, test } from "bun:test";
import { paste, setUpChat } from "../cli/terminal.ts";
import { makeBundle, spawnAb, tokenFor, until } from "../support/ab.ts";
import { startProvider } from "../support/oidc.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";
import { callAt, connectTo, startTracker, tokenOf } from "../support/tracker.ts";
import { button, gone, say, sees, useBrowser } from "../workbench/browser.ts";
import { contentsOf, TRUSTED } from "./support.ts";

const STEPS = [
  connectTo("tracker"),
  connectTo("personal"),
  callAt("tracker", "whoami"),
  callAt("personal", "whoami"),
  ({ messages }) => `Both: ${messages.at(-3).text} ${messages.at(-1).text}`,
];

let [provider, tracker, files] = [];
beforeAll(async () => {
  provider = await startProvider("http://127.0.0.1/");
  tracker = startTracker(provider);
  const personal = { url: tracker.url, headers: { Authorization: "Bearer ${user:TOKEN}" } };
  files = { "mcp.json": { mcpServers: { tracker: { url: tracker.url }, personal } }, ...TRUSTED };
});
afterAll(() => {
  for (const part of [provider, tracker]) part[Symbol.dispose]();
});

test("in the terminal, the browser finishes a login, and a token is typed unseen", async () => {
  const { open, home, model } = setUpChat(STEPS, files);
  const chat = open();
  await chat.send("Who am I?");
  await chat.sees("Enter opens it");
  const link = /^http:\/\/localhost.*(\n\S+)+/m.exec(chat.text())[0].replaceAll("\n", "");
  await fetch(await provider.authorize(link, "ann"));
  await chat.sees("needs your TOKEN");
  chat.type(paste(tokenOf("bob")));
  await chat.sees("••••");
  chat.type("\r");
  await chat.sees("Both: You are ann. You are bob.");
  expect(await chat.exit()).toBe(0);
  const seen = chat.raw() + contentsOf(home);
  expect([...tracker.tokens].filter((token) => seen.includes(token))).toEqual([]);
  expect(new Set(model.requests.map(({ body }) => JSON.stringify([body.tools, body.system]))).size).toBe(1);
  await model.stop();
});

test("`ab mcp login` does not echo a token", async () => {
  let shown = "";
  const data = (_, bytes) => {
    shown += Buffer.from(bytes);
  };
  const child = spawnAb(["mcp", "login", "personal", "--trust"], {
    cwd: makeBundle(files),
    terminal: { data },
  });
  await until(() => shown.includes("needs your TOKEN"));
  child.terminal.write(`${tokenOf("eve")}\r`);
  await until(() => shown.includes("Stored the secrets"));
  expect([await child.exited, shown.includes(tokenOf("eve"))]).toEqual([0, false]);
});

describeWith("chromium", "on the chat page", () => {
  const open = useBrowser();

  test("a login is finished only in the browser that began it, and a token goes into a masked field", async () => {
    const { start, model, env } = deployment(STEPS, { files });
    const server = await start();
    const [cat, dan] = await Promise.all([tokenFor("cat", env), tokenFor("dan", env)]);
    const expected = new RegExp(`^${provider.issuer}`);
    const [page, other] = await Promise.all(
      [cat, dan].map((token) => open(`${server.url}/#token=${token}`, { expected })),
    );
    const linkOf = (chat) => chat.getByRole("link", { name: "Log in at localhost" });
    async function logIn(tab, account) {
      await tab.getByLabel("Account").fill(account);
      await button(tab, "Continue").click();
    }
    await Promise.all([say(page, "Who am I?"), say(other, "Who am I?")]);

    // Dan has a login of his own under way when he opens the link that Cat sent him.
    const [tab] = await Promise.all([other.context().waitForEvent("page"), linkOf(other).click()]);
    await tab.goto(await linkOf(page).getAttribute("href"));
    await logIn(tab, "dan");
    await sees(tab.locator("body"), "If somebody sent you the link, close this page");
    expect(tab.url()).toBe(`${server.url}/mcp-login`);
    for (const token of [cat, dan]) {
      const client = await connect({ url: server.url, token });
      expect((await client.request("credential-list")).payload.credentials).toEqual([]);
    }

    const [own] = await Promise.all([page.context().waitForEvent("page"), linkOf(page).click()]);
    await logIn(own, "cat");
    const field = page.getByLabel("Secret");
    expect(await field.getAttribute("type")).toBe("password");
    await field.fill(tokenOf("cathy"));
    await button(page, "Save").click();
    await sees(page.getByRole("log"), "Both: You are cat. You are cathy.");
    expect(await linkOf(other).count()).toBe(1);

    await page.getByRole("link", { name: "Your account" }).click();
    const logins = page.getByRole("region", { name: "Logins" }).getByRole("listitem");
    await button(logins.filter({ hasText: "The secret TOKEN" }), "Remove").click();
    await button(page.getByRole("dialog"), "Remove").click();
    await gone(logins.filter({ hasText: "TOKEN" }));
    expect(await logins.allInnerTexts()).toEqual([expect.stringContaining("A login")]);
    await Promise.all([server.stop("SIGKILL"), model.stop()]);
  });
});
