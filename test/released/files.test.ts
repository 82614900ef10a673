import { expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openBundle } from "../../src/bundle/open.ts";
import { setUpChat, UP } from "../cli/terminal.ts";
import { makeBundle, runAb, writeFiles } from "../support/ab.ts";

const BUNDLE = join(import.meta.dir, "bundle");
const ARCHIVE = join(import.meta.dir, "tea-shop.tgz");

test("an archive gives every file, with its bytes and its mode, and runs", async () => {
  const { root, diagnostics } = (await openBundle(ARCHIVE)).resolved;
  expect(diagnostics).toEqual([]);
  const files = [...new Bun.Glob("**").scanSync(BUNDLE)];
  expect(files).toHaveLength(12);
  const describe = (path) => [readFileSync(path), statSync(path).mode & 0o100];
  for (const file of files) expect(describe(join(root, file))).toEqual(describe(join(BUNDLE, file)));
  expect((await runAb(["eval", ARCHIVE])).stdout).toStartWith("pass  shop (recorded");
});

test("a bundle whose default model has no provider runs on the operator's", async () => {
  const cwd = makeBundle({
    "chainless-agent.toml": 'defaultModel = "qwen2.5:7b"',
    "script.json": { version: 1, turns: [{ replies: [{ text: "Hi" }] }] },
  });
  const run = (...flags) => runAb(["agent", "-p", "Hello", ...flags], { cwd });
  expect(await run("--model", "script:script.json")).toMatchObject({ code: 0, stdout: "Hi\n" });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("error: cannot tell which") });
});

/** The bundle and the `AB_HOME` of the release, in new folders. */
function releasedChat() {
  const place = setUpChat([]);
  const home = join(place.home, ".ab");
  cpSync(BUNDLE, place.bundle, { recursive: true });
  cpSync(join(import.meta.dir, "home"), home, { recursive: true });
  const record = join(home, "consent", readdirSync(join(home, "consent"))[0]);
  writeFileSync(record, readFileSync(record, "utf8").replace("/tmp/tea-shop", place.bundle));
  return { ...place, [Symbol.dispose]: () => void place.model.stop() };
}

test("consent still holds, and the history has every prompt", async () => {
  using place = releasedChat();
  const chat = place.open([]);
  await chat.idle();
  expect(chat.text()).not.toContain("Run it?");
  for (const prompt of ["有绿茶吗", "What is in stock?"]) {
    chat.type(UP);
    await chat.sees(prompt);
  }
  chat.child.kill();
});

test("consent covers only the code that was agreed to", async () => {
  using place = releasedChat();
  writeFiles(place.bundle, { "tools/price.ts": "export default {};" });
  const chat = place.open([]);
  await chat.sees("Run it?");
  expect(chat.text()).toContain("tools/price.ts, which has changed");
  expect(chat.text()).not.toContain("tools/stock.ts");
  chat.type("n\r");
  expect(await chat.child.exited).toBe(1);
});
