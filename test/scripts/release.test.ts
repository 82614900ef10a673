import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { dependencies, version } from "../../package.json";
import { checkExecutable, TARGETS } from "../../scripts/release-targets.ts";
import { AB, ROOT, runAb, scratch } from "../support/ab.ts";
import { EXAMPLE } from "../support/example.ts";

const PLATFORM = `${process.platform}-${process.arch}`;
const release = (...args) => $`${process.execPath} scripts/release.ts ${args}`.cwd(ROOT).quiet();

test("this platform's archive has a checksum, the notices and an executable that works", async () => {
  const out = scratch();
  await release("--out", out, PLATFORM);
  const archive = `ab-${version}-${PLATFORM}.tar.gz`;
  const digest = Bun.CryptoHasher.hash("sha256", readFileSync(join(out, archive)), "hex");
  expect(readFileSync(join(out, "SHA256SUMS"), "utf8")).toBe(`${digest}  ${archive}\n`);

  await $`tar -xzf ${archive}`.cwd(out);
  expect(await runAb(["validate", EXAMPLE], { binary: join(out, "ab") })).toMatchObject({ code: 0 });
  const notices = readFileSync(join(out, "THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["openai", "react-dom", "@cfworker/json-schema"]) {
    expect(notices).toContain(`\n${name} ${dependencies[name]} (`);
  }
  expect(notices).toContain("JavaScriptCore");
  expect(notices).toMatch(/CMaps.*\n=+\n\n-+\nCopyright .* Adobe Systems/);
  expect(notices).toContain("@earendil-works/pi-ai");
  expect(notices.includes("@lydell/node-pty")).toBe(process.platform === "linux");
  expect(notices).not.toContain("playwright");
}, 300_000);

test("an executable passes the format check of its own platform only", () => {
  const executable = readFileSync(AB);
  for (const [platform, target] of Object.entries(TARGETS)) {
    const check = expect(() => checkExecutable(executable, target));
    (platform === PLATFORM ? check.not : check).toThrow("is not a");
  }
});

test("an unknown platform is refused, with the known ones", async () => {
  const { stderr, exitCode } = await release("macos").nothrow();
  expect(`${stderr}`).toContain("darwin-arm64");
  expect(exitCode).toBe(2);
});
