// `ab dev` as a person starts it: with no port, in a terminal.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, scratch, spawnAb, until } from "../support/ab.ts";
import { startDev } from "../support/dev.ts";

const DEFAULT_PORT = 18801;

async function inTerminal(args, env) {
  let screen = "";
  const terminal = { data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const child = spawnAb(["dev", "--trust", ...args], { cwd: makeBundle(), env, terminal });
  const url = new URL(await until(() => /Workbench: (\S+)\s/.exec(screen)?.[1]));
  return {
    url,
    async [Symbol.asyncDispose]() {
      child.kill("SIGINT");
      await child.exited;
    },
  };
}

/** Undefined if something else on this machine has the port. */
function occupy(port) {
  try {
    return Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } });
  } catch {
    return undefined;
  }
}

test("the port is 18801, or another if that one is taken", async () => {
  const holder = occupy(DEFAULT_PORT);
  await using displaced = await inTerminal(["--no-open"]);
  holder?.stop(true);
  expect(Number(displaced.url.port)).not.toBe(DEFAULT_PORT);
  if (!holder) return;
  await using usual = await inTerminal(["--no-open"]);
  expect(Number(usual.url.port)).toBe(DEFAULT_PORT);
});

test("a browser is opened on an address that lets it in, unless --no-open is given", async () => {
  const opened = join(scratch(), "opened");
  const opener = `#!/bin/sh\necho "$1" >> ${opened}\n`;
  const env = { PATH: scratch({ "xdg-open": opener, open: opener }) };
  await using _quiet = await inTerminal(["--port", "0", "--no-open"], env);
  await using usual = await inTerminal(["--port", "0"], env);
  const read = () => (existsSync(opened) ? readFileSync(opened, "utf8") : "");
  await until(() => read().includes(`${usual.url.origin}/`));
  const addresses = read().trim().split("\n");
  expect(addresses).toHaveLength(1);
  expect((await fetch(addresses[0], { redirect: "manual" })).headers.get("set-cookie")).toContain("HttpOnly");
});

test("an import from outside the bundle fails with the reason and the remedy", async () => {
  const folder = scratch({
    "shared.ts": "export default {};",
    "bundle/chainless-agent.toml": 'id = "test-agent"\n',
    "bundle/tools/outward.ts": 'export { default } from "../../shared.ts";',
  });
  await using dev = await startDev({}, { bundle: join(folder, "bundle") });
  const [{ file, message }] = (await dev.status()).source.diagnostics;
  expect(file).toBe("tools/outward.ts");
  expect(message).toMatch(/shared\.ts" lies outside the bundle.*Move it/);
});
