import { expect, test } from "bun:test";
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { hold } from "../../src/system/executable.ts";
import { AB, cleanEnv, ROOT, scratch, startAb, until, writeFiles } from "../support/ab.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { connect, deployment } from "../support/socket.ts";

function replace(path) {
  writeFiles(dirname(path), { next: "#!/bin/sh\necho another version >&2\nexit 1\n" });
  renameSync(join(dirname(path), "next"), path);
}

test.each([
  ["replaced", replace],
  ["deleted", rmSync],
])("a server whose executable is %s still runs hooks, tools and searches", async (_, change) => {
  const calls = [
    { tool: "greet", args: {} },
    { tool: "glob", args: { pattern: "*.none" } },
  ];
  const { bundle, env, model } = deployment([{ calls }, "Done"], {
    files: {
      "policies/approval.json": { policy: "autopilot" },
      "hooks/prompt/submit.ts":
        'export default () => ({ outcome: "continue", additionalContext: "From the hook" })',
      "tools/greet.ts":
        'export default { description: "Greets", input: { type: "object" }, run: () => "From the tool" }',
    },
  });
  const binary = join(scratch(), "ab");
  copyFileSync(AB, binary);
  const server = await startAb(["serve", "--bundle", bundle, "--model", MODELS.anthropic], { binary, env });
  change(binary);

  const client = await connect(server);
  expect((await client.say(await client.create(), "Hi")).payload).toMatchObject({ content: "Done" });
  const [prompt, , ...results] = model.requests.at(-1).messages.map(({ text }) => text);
  expect(prompt).toContain("From the hook");
  expect(results).toEqual(["From the tool", "[Nothing matches.]"]);
  expect((await fetch(server.url)).status).toBe(200);
  expect(await server.stop()).toBe(0);
  await model.stop();
});

test.each([
  ["replaced", replace],
  ["deleted", rmSync],
])("without /proc, a held file that is %s is still found", (_, change) => {
  const root = scratch({ ab: "this version" });
  const find = hold(join(root, "ab"), join(root, "running/1/ab"));
  change(join(root, "ab"));
  expect(readFileSync(find(), "utf8")).toBe("this version");
});

test("a file that cannot be held serves until it is replaced, and then the error says to restart", () => {
  const root = scratch({ ab: "this version", running: "not a folder" });
  const path = join(root, "ab");
  const find = hold(path, join(root, "running/1/ab"));
  expect(find()).toBe(path);
  replace(path);
  expect(find).toThrow(expect.objectContaining({ code: "EXECUTABLE_REPLACED", hint: "Restart it." }));
});

test("the second name goes when its process is killed", async () => {
  const root = scratch({ ab: "this version" });
  const script = `import { hold } from "${ROOT}/src/system/executable.ts";
    hold("${root}/ab", "${root}/running/1/ab");
    setInterval(() => {}, 1000);`;
  const child = Bun.spawn([process.execPath, "-e", script], { env: cleanEnv() });
  await until(() => existsSync(join(root, "running/1/ab")));
  child.kill("SIGKILL");
  await until(() => !existsSync(join(root, "running/1")));
  expect(existsSync(join(root, "ab"))).toBe(true);
});
