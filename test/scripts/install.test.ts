// Installs the package with npm, outside the checkout. npm keeps this machine's settings; `ab` does not.
import { beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, cpSync, existsSync, lstatSync, readdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { $ } from "bun";
import { name, version } from "../../package.json";
import { loadBundle, resolveBundle } from "../../src/index.ts";
import { cleanEnv, ROOT, runAb, scratch, startAb, writeFiles } from "../support/ab.ts";
import { EXAMPLE, expectScriptedTurn } from "../support/example.ts";
import { describeWith } from "../support/programs.ts";

const INSTALL_MS = 600_000;
const VERSION_LINE = `agent-bundle ${version}\n`;

/** Without what `npm test` adds, which would point npm at the checkout. */
const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([key]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(key)),
);
const npm = (cwd, ...args) => $`npm ${args} --prefer-offline --no-audit`.cwd(cwd).env(npmEnv).quiet();

async function expectWorkingCommands(bin) {
  const cwd = scratch({
    "bunfig.toml": 'preload = ["./preload.ts"]',
    "preload.ts": 'require("node:fs").writeFileSync(import.meta.dir + "/preloaded", "")',
    ".env": "AB_TOKEN=from-the-folder-0123456789abcdef",
  });
  const options = { cwd, binary: join(bin, "ab") };
  // The first run, which compiles.
  const server = await startAb(
    ["serve", "--bundle", EXAMPLE, "--model", `script:${EXAMPLE}/script.json`],
    options,
  );
  await expectScriptedTurn(server);
  expect(server.token).not.toContain("from-the-folder");
  expect(await server.stop()).toBe(0);

  const validation = await runAb(["validate", EXAMPLE, "--format", "json"], options);
  expect(JSON.parse(validation.stdout)).toEqual({ ok: true, diagnostics: [] });
  expect(existsSync(join(cwd, "preloaded"))).toBe(false);

  // The kit for tests was built into this executable too.
  await runAb(["init", "new"], options);
  expect((await runAb(["test", "new"], options)).stderr).toContain("1 pass");

  // With no PATH there is no Node: the command is now the executable itself.
  const direct = await runAb(["--version"], { binary: join(bin, "agent-bundle"), env: { PATH: scratch() } });
  expect(direct).toEqual({ stdout: VERSION_LINE, stderr: "", code: 0 });
}

/** The specification's two debugging scripts. */
async function expectWorkingLibrary(cwd) {
  const printed = async (source) => {
    const { stdout, stderr } = await runAb(["-e", source], { binary: "node", cwd });
    expect(stderr).toBe("");
    return JSON.parse(stdout);
  };
  const bundle = await printed(`
    const { loadBundle } = require('${name}');
    loadBundle('${EXAMPLE}').then(b => console.log(JSON.stringify(b, null, 2)));`);
  const resolved = await printed(`
    const { loadBundle, resolveBundle } = require('${name}');
    loadBundle('${EXAMPLE}')
      .then(b => resolveBundle(b))
      .then(r => console.log(JSON.stringify(r, null, 2)));`);
  expect(bundle).toEqual(await loadBundle(EXAMPLE));
  expect(resolved).toEqual(resolveBundle(bundle));
}

describe("the tarball, installed in a project with scripts turned off", () => {
  const project = scratch({ "package.json": {} });
  const installed = join(project, "node_modules", name);
  const binary = join(project, "node_modules/.bin/ab");
  let packed = null;

  beforeAll(async () => {
    const folder = scratch();
    [packed] = await npm(ROOT, "pack", "--json", "--pack-destination", folder).json();
    await npm(project, "install", "--ignore-scripts", join(folder, packed.filename));
  }, INSTALL_MS);

  test("holds the source and nothing of the tests", () => {
    const tops = new Set(packed.files.map(({ path }) => path.replace(/^(bin|lib|schemas|src)\/.*/, "$1")));
    expect([...tops].sort().join(" ")).toBe(
      "LICENSE README.md bin lib package.json schemas scripts/build.ts scripts/bytecode.order src tsconfig.json",
    );
  });

  test("says what to do if Bun's package for the platform was left out", async () => {
    const [platforms, aside] = [join(project, "node_modules/@oven"), join(project, "aside")];
    renameSync(platforms, aside);
    const { code, stderr } = await runAb(["--version"], { binary });
    renameSync(aside, platforms);
    expect(stderr).toContain("--include=optional");
    expect(code).toBe(1);
  });

  test("compiles into the user's cache if the package belongs to someone else", async () => {
    const HOME = scratch();
    chmodSync(HOME, 0o777);
    chmodSync(project, 0o755);
    chmodSync(installed, 0o555);
    // Root may write anywhere.
    const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
    const options = { binary, cwd: HOME, env: { HOME }, ...user };
    const first = await runAb(["--version"], options);
    const second = await runAb(["nonsense"], options);
    chmodSync(installed, 0o755);
    expect(first).toMatchObject({ stdout: VERSION_LINE, code: 0 });
    expect(readdirSync(join(HOME, ".cache/agent-bundle"))).toHaveLength(1);
    expect(second.stderr).not.toContain("Compiling");
    expect(second.code).toBe(2);
  });

  test("validates and serves a turn", () => expectWorkingCommands(join(project, "node_modules/.bin")));

  test("is a library under Node", () => expectWorkingLibrary(project));

  test.each(["node16", "preserve"])("has types for a strict project whose module is %s", async (module) => {
    const source = `import { type Bundle, loadBundle, resolveBundle } from "${name}";
      export const policy: Promise<string> = loadBundle(".").then((b: Bundle) => resolveBundle(b).policies.approval.policy);
      // @ts-expect-error
      loadBundle(".").then((b) => resolveBundle(b, { mode: "cloud" }));`;
    const compilerOptions = { module, strict: true, noEmit: true, types: [], lib: ["es2022"] };
    writeFiles(project, {
      "a.cts": source,
      "a.mts": source,
      "tsconfig.json": { compilerOptions, files: ["a.cts", "a.mts"] },
    });
    expect(await $`${ROOT}/node_modules/.bin/tsc`.cwd(project).nothrow().text()).toBe("");
  });

  test("imports as a library under Bun", async () => {
    const source = `import { loadBundle } from "${name}"; console.log((await loadBundle(process.argv[2])).manifest.id);`;
    writeFiles(project, { "use.ts": source });
    const output = await $`${process.execPath} use.ts ${EXAMPLE}`.cwd(project).env(cleanEnv()).text();
    expect(output).toBe("code-reviewer\n");
  });
});

describeWith("git", "a git URL, installed globally", () => {
  const prefix = scratch();

  // A new repository of the present files, since the checkout may be shallow, have changes, or be no repository.
  beforeAll(async () => {
    const repository = scratch();
    const filter = (path) => ![".git", "dist", "node_modules"].includes(basename(path));
    cpSync(ROOT, repository, { recursive: true, filter });
    await $`git init && git add . && git -c user.name=Test -c user.email=test@example.com commit -m Test`
      .cwd(repository)
      .env(cleanEnv())
      .quiet();
    await npm(prefix, "install", "--global", "--prefix", prefix, `git+file://${repository}`);
  }, INSTALL_MS);

  test("validates and serves a turn", async () => {
    // A script such as `build` or `prepare` makes npm leave a link to its temporary clone here.
    expect(lstatSync(join(prefix, "lib/node_modules", name)).isDirectory()).toBe(true);
    await expectWorkingCommands(join(prefix, "bin"));
  });

  test("is a library under Node", () => expectWorkingLibrary(join(prefix, "lib")));
});
