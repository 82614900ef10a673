import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BUNDLE_FILES } from "../../bundle/files.ts";
import { spawnChild, temporary } from "../../system/children.ts";
import { bundleEnvironment } from "../../system/environment.ts";
import { Failure } from "../../wire/failure.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../bundle.ts";
import { command } from "../command.ts";
import { askConsent, TRUST_FLAG } from "../consent.ts";

const TESTS = new Bun.Glob(
  `{${BUNDLE_FILES.TOOLS_DIR},${BUNDLE_FILES.HOOKS_DIR}}/**/*.{test,spec}.{ts,mts,js,mjs}`,
);

export default command({
  name: "test",
  description: "Run the unit tests in a bundle's tools/ and hooks/",
  flags: {
    ...DIR_FLAGS,
    ...TRUST_FLAG,
    filter: { type: "string", valueHint: "pattern", description: "Only the tests whose names match" },
  },
  async run(flags) {
    const { resolved } = await requireBundle(bundlePath(flags));
    if (resolved.origin) await askConsent(resolved, { trust: flags.trust });
    const { root } = resolved;
    const files = [...TESTS.scanSync(root)].filter((file) => !/[\\/]node_modules[\\/]/.test(file)).sort();
    if (files.length === 0) {
      const hint = "The tests of tools/count.ts go in tools/count.test.ts.";
      throw new Failure("NO_TESTS", `the bundle at ${root} has no tests`, { hint });
    }
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), "ab-test-")));
    using _ = { [Symbol.dispose]: temporary(scratch) };
    const options = ["--no-env-file", "--no-install", "--preload", await kitIn(scratch)];
    if (flags.filter) options.push(`--test-name-pattern=${flags.filter}`);
    // BUN_BE_BUN makes this executable act as the Bun that it holds.
    const runner = spawnChild([process.execPath, "test", ...options, ...files.map((file) => `./${file}`)], {
      cwd: root,
      env: {
        ...bundleEnvironment(process.env),
        NO_COLOR: process.env.NO_COLOR,
        BUN_BE_BUN: "1",
        AB_TEST_FOLDER: scratch,
      },
      stdio: ["ignore", "inherit", "inherit"],
    });
    process.exitCode = (await runner.exited) === 0 ? 0 : 1;
  },
});

/** Acting as Bun, the executable cannot reach its own modules, so the build embeds the kit as one file. */
async function kitIn(folder: string): Promise<string> {
  const embedded = Bun.embeddedFiles.find((file) => (file as File).name.startsWith("test-kit"));
  if (!embedded) return join(import.meta.dir, "test/kit.ts");
  const path = join(folder, "kit.js");
  await Bun.write(path, await embedded.bytes());
  return path;
}
