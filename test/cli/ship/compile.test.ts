import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { findEmbedded, trailerFor } from "../../../src/bundle/archive/embedded.ts";
import { skill } from "../../bundle/support.ts";
import { makeBundle, ROOT, runAb, scratch, spawnAb, startAb, until } from "../../support/ab.ts";
import { MODELS, startMockModel } from "../../support/mocks/mock-model.ts";
import { describeWith } from "../../support/programs.ts";
import { connect } from "../../support/socket.ts";
import { inspect, refusal, refused, startRegistry } from "./support.ts";

const tool = (imports, result) =>
  `${imports}\nexport default { description: "A tool", risk: "low", input: { type: "object" }, run: () => ${result} };`;

/** Calls the tool that the prompt names, and answers with its result. */
const model = startMockModel(({ last }) =>
  last.role === "tool" ? `Got ${last.text}` : { calls: [JSON.parse(/\{.*\}/.exec(last.text)[0])] },
);
const call = (name, args = {}) => JSON.stringify({ tool: name, args });
const env = { ...model.env, AB_MODEL: MODELS.anthropic, AB_ALLOW: "stem,both,grep" };
afterAll(() => model.stop());

describeWith("docker-registry", "a bundle with an npm dependency", () => {
  let pinned = "";
  let registry: Awaited<ReturnType<typeof startRegistry>>;
  const binary = join(scratch(), "stems");
  beforeAll(async () => {
    const bundle = makeBundle({
      ".gitignore": "node_modules\n",
      "package.json": { dependencies: { stemmer: "2.0.1" } },
      "tools/stem.ts": tool('import { stemmer } from "stemmer";', 'stemmer("shipping")'),
      "hooks/tool/before.ts":
        'export default ({ toolName }) => toolName === "glob" ? { outcome: "deny", reason: "Hooked." } : undefined;',
      "skills/greet/SKILL.md": skill("greet"),
    });
    cpSync(join(ROOT, "node_modules/stemmer"), join(bundle, "node_modules/stemmer"), { recursive: true });
    registry = await startRegistry();
    pinned = (await runAb(["push", `oci://${registry.host}/stems:1`, bundle])).stdout.trim();
    const { code, stderr } = await runAb(["compile", pinned, "--out", binary], { env: { PATH: "/nowhere" } });
    expect([code, stderr]).toEqual([0, ""]);
  });
  afterAll(() => registry.stop());

  test("runs by its digest in an empty home", async () => {
    expect((await runAb(["agent", "--bundle", pinned, "-p", call("stem")], { env })).stdout).toBe(
      "Got ship\n",
    );
  });

  describeWith("bwrap", "compiled", () => {
    test("runs with its tools, hooks and children where there is only libc", async () => {
      const libraries = (await $`ldd ${binary}`.text())
        .match(/\/\S+/g)
        .flatMap((path) => ["--ro-bind", path, path]);
      const [home, work] = [scratch(), scratch({ "notes.txt": "a needle\n" })];
      const mounts = [
        ...libraries,
        "--ro-bind",
        binary,
        "/stems",
        "--bind",
        home,
        "/home",
        "--bind",
        work,
        "/work",
      ];
      const empty = [
        ...mounts,
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "--tmpfs",
        "/tmp",
        "--chdir",
        "/work",
        "--unshare-pid",
      ];
      const ask = async (prompt) => {
        const { stdout, stderr } = await runAb([...empty, "/stems", "-p", prompt], {
          binary: "bwrap",
          env: { ...env, HOME: "/home" },
        });
        return stdout || stderr;
      };
      expect(await ask(call("stem"))).toBe("Got ship\n");
      expect(await ask(call("glob", { pattern: "*" }))).toContain("Hooked.");
      expect(await ask(call("grep", { pattern: "ne+dle" }))).toContain("notes.txt");
    });

    test("runs commands in the sandbox, as it does when it is fetched", async () => {
      const HOME = scratch();
      const { root } = await inspect(binary, { HOME });
      const command = `head -2 ${root}/skills/greet/SKILL.md; touch ${root}/skills/greet/a || echo sealed`;
      const args = ["-p", call("bash", { command }), "--allow", "bash"];
      const compiled = await runAb(args, { binary, env: { ...env, HOME } });
      const fetched = await runAb(["agent", "--bundle", pinned, "--trust", ...args], {
        env: { ...env, HOME },
      });
      for (const { stdout } of [compiled, fetched]) expect(stdout).toMatch(/name: greet[\s\S]*sealed/);
    });
  });

  test("compiled, it opens the chat, and serves", async () => {
    let text = "";
    const data = (_, bytes) => {
      text += Buffer.from(bytes);
    };
    const chat = spawnAb([], { binary, env: { ...env, TERM: "xterm-256color" }, terminal: { data } });
    await until(() => text.includes("───"));
    expect(text).toContain("test-agent");
    chat.terminal.write("\x04");
    expect(await chat.exited).toBe(0);

    const server = await startAb(["serve"], { binary, env });
    const client = await connect(server);
    expect(JSON.stringify(await client.say(await client.create(), call("stem")))).toContain("Got ship");
    await server.stop();
  });

  test("compiled again, it holds one bundle, and it replaces no other file", async () => {
    const cwd = scratch({ notes: "mine" });
    await runAb(["compile", "--out", "again"], { binary, cwd });
    expect(findEmbedded(join(cwd, "again"))).toEqual(findEmbedded(binary));
    expect(statSync(join(cwd, "again")).size).toBe(statSync(binary).size);
    expect((await runAb(["compile", "--out", "notes"], { binary, cwd })).code).toBe(2);
    expect([readdirSync(cwd).sort(), readFileSync(join(cwd, "notes"), "utf8")]).toEqual([
      ["again", "notes"],
      "mine",
    ]);
  });
});

describe("the trailer", () => {
  const embedded = { offset: 512, size: 3, sha256: "ab".repeat(32) };
  const fileOf = (...parts) => join(scratch({ file: Buffer.concat(parts) }), "file");

  test("is found before the certificates that signing for Windows appends", () => {
    const program = Buffer.alloc(515);
    const trailer = trailerFor(embedded);
    program.write("MZ");
    program.writeUInt32LE(120, 60);
    program.writeUInt32LE(program.length + trailer.length, 120 + 24 + 112 + 4 * 8);
    expect((program.length + trailer.length) % 8).toBe(0);
    expect(findEmbedded(fileOf(program, trailer, Buffer.alloc(1000, 1)))).toEqual(embedded);
  });

  test("keeps a damaged archive from being used", async () => {
    expect(await refusal(fileOf(Buffer.alloc(515), trailerFor(embedded)))).toEqual(refused(/has the digest/));
  });
});

describe("an archive of a bundle whose node_modules git ignores", () => {
  const pack = async (root, out = join(scratch(), "a.tgz")) => ({
    out,
    ...(await runAb(["pack", root, "--out", out])),
  });
  const packageAt = (folder, code, dependencies = {}) => ({
    [`${folder}/package.json`]: { main: "dist/index.js", dependencies },
    [`${folder}/.gitignore`]: "dist",
    [`${folder}/dist/index.js`]: `module.exports = ${code};`,
  });
  const CODE = {
    ".gitignore": "node_modules\n",
    "tools/both.ts": tool('import a from "a"; import b from "b";', "a + b"),
  };
  const A = ['"a" + require("b") + require("c")', { b: "1", c: "1" }];

  test("has the version that each importer finds, from npm, pnpm or a monorepo, and nothing else", async () => {
    const installed = {
      ...packageAt("node_modules/a", ...A),
      ...packageAt("node_modules/a/node_modules/b", '"b1"'),
      ...packageAt("node_modules/b", '"b2"'),
      ...packageAt("node_modules/c", '"c"'),
      ...packageAt("node_modules/linter", '"unused"'),
    };
    const monorepo = scratch(installed);
    cpSync(makeBundle(CODE), join(monorepo, "agent"), { recursive: true });
    const store = (name, within = name) => `node_modules/.pnpm/${within}/node_modules/${name[0]}`;
    const pnpm = makeBundle({
      ...CODE,
      ...packageAt(store("a"), ...A),
      ...Object.assign({}, ...["b1", "b2", "c"].map((name) => packageAt(store(name), `"${name}"`))),
    });
    const links = {
      "node_modules/a": "a",
      "node_modules/b": "b2",
      [store("b", "a")]: "b1",
      [store("c", "a")]: "c",
    };
    for (const [link, name] of Object.entries(links)) {
      mkdirSync(dirname(join(pnpm, link)), { recursive: true });
      symlinkSync(join(pnpm, store(name)), join(pnpm, link));
    }

    const [first, ...others] = await Promise.all(
      [makeBundle({ ...CODE, ...installed }), pnpm, join(monorepo, "agent")].map((root) => pack(root)),
    );
    for (const { out } of others) expect(readFileSync(out).equals(readFileSync(first.out))).toBe(true);
    expect((await runAb(["agent", "--bundle", first.out, "-p", call("both")], { env })).stdout).toBe(
      "Got ab1cb2\n",
    );
    expect(await $`tar -tzf ${first.out}`.text()).not.toContain("linter");
  });

  test.each([
    ['imports "a", which is not installed', { ...CODE, "package.json": { dependencies: { a: "1" } } }],
    ['imports "a/b", which is not installed', { "tools/a.ts": tool('import "a/b";', "1") }],
    [
      'imports "c", which is not installed',
      { "tools/a.ts": tool("", 'import("c")'), "package.json": { dependencies: { c: "1" } } },
    ],
    ['imports "./_gone.js", which does not exist', { "tools/a.ts": tool('import "./_gone.js";', "1") }],
    [
      'imports "../../b.ts", which is outside the bundle',
      { "tools/a.ts": tool('import "../../b.ts";', "1") },
    ],
    [
      "dist/a.js is ignored, but the bundle runs it",
      { ".gitignore": "dist", "dist/a.js": "", "tools/a.ts": tool('import "../dist/a.js";', "1") },
    ],
  ])("is refused when %s", async (cause, files) => {
    expect(await pack(makeBundle(files))).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  });

  test("may import what only the runtime finds, and lack what it only tries", async () => {
    const imports = 'import "node-fetch"; import own from "me/own"; import text from "../a.txt?raw";';
    const tries = 'try { require("fast"); require("../local.json"); } catch {}';
    const { out, stderr } = await pack(
      makeBundle({
        "tools/a.ts": tool(imports + tries, "own + text"),
        "package.json": { name: "me", exports: { "./own": "./own.ts" } },
        "own.ts": 'export default "own ";',
        "a.txt": "text",
        "mcp.json": { s: { command: "tsx", args: ["server/main.ts"], optional: true } },
        "server/main.ts": 'import "@lib/a";',
        "server/tsconfig.json": { compilerOptions: { paths: { "@lib/*": ["./*"] } } },
      }),
    );
    expect(stderr.match(/(?<=^warning: .* imports ")[^"]+/gm)).toEqual(["fast", "../local.json", "@lib/a"]);
    const { stdout } = await runAb(["agent", "--bundle", out, "--allow", "a", "-p", call("a")], { env });
    expect(stdout).toBe("Got own text\n");
  });

  test("may lack what it imports only for types, or what .abignore says that it can do without", async () => {
    const code = tool('import { Shape } from "types";', 'import("fast").then(() => "fast", () => "slow")');
    const { out } = await pack(makeBundle({ "tools/a.ts": code, ".abignore": "node_modules/fast" }));
    expect((await runAb(["agent", "--bundle", out, "--allow", "a", "-p", call("a")], { env })).stdout).toBe(
      "Got slow\n",
    );
  });
});
