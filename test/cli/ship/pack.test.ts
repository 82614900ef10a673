import { describe, expect, test } from "bun:test";
import {
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { packTar, unpackTar } from "modern-tar";
import { listFiles } from "../../../src/bundle/read/contents.ts";
import { MADE_UP_TOKEN, skill } from "../../bundle/support.ts";
import { cleanEnv, makeBundle, runAb, scratch, startAb, writeFiles } from "../../support/ab.ts";
import { describeWith } from "../../support/programs.ts";
import { connect } from "../../support/socket.ts";

const LONG_NAME = `data/${"长".repeat(60)}.txt`;
const FILES = {
  "AGENTS.md": "Greet people.",
  "skills/greet/SKILL.md": skill("greet"),
  "skills/greet/scripts/a.sh": "#!/bin/sh\necho hello from the archive\n",
  "data/empty": "",
  [LONG_NAME]: "0123456789".repeat(300_000),
};

async function pack(root) {
  const out = join(scratch(), "bundle.tgz");
  return { out, ...(await runAb(["pack", root, "--out", out])) };
}

const names = async (archive) =>
  (await unpackTar(Bun.gunzipSync(readFileSync(archive)))).map(({ header }) => header.name);

async function inspect(archive, env) {
  const { stdout } = await runAb(["inspect", archive, "--json"], { env });
  return JSON.parse(stdout).resolved;
}

describe("ab pack", () => {
  test("gives the same bytes from another folder, order of writing and day", async () => {
    const other = makeBundle(Object.fromEntries(Object.entries(FILES).reverse()));
    for (const file of Object.keys(FILES)) utimesSync(join(other, file), 1e9, 1e9);
    const [first, second] = [await pack(makeBundle(FILES)), await pack(other)];
    expect(readFileSync(first.out).equals(readFileSync(second.out))).toBe(true);
    expect(first.stdout).toContain(Bun.CryptoHasher.hash("sha256", readFileSync(first.out), "hex"));
  });

  test("names the archive after the bundle, and never packs an earlier one or a built plugin", async () => {
    const cwd = makeBundle();
    await runAb(["pack", "--out", "old.tgz"], { cwd });
    await runAb(["build", "--target", "claude", "--out", "dist/claude"], { cwd });
    await runAb(["pack"], { cwd });
    expect(await names(join(cwd, "test-agent-0.1.0.tgz"))).toEqual(["chainless-agent.toml", "ab-pack.json"]);
  });

  test("never packs an AB_HOME that lies inside the bundle", async () => {
    const cwd = makeBundle({ "state/store.db": "conversations" });
    await runAb(["pack", "--out", "a.tgz"], { cwd, env: { AB_HOME: "state" } });
    expect(await names(join(cwd, "a.tgz"))).toEqual(["chainless-agent.toml", "ab-pack.json"]);
  });

  test("leaves out private and ignored files, through a symlink too", async () => {
    const hidden = ".git/config .env .env.local skills/x/.env .agent-bundle/a a.log build/b sub/c USER.md";
    const root = makeBundle({
      ...Object.fromEntries(`${hidden} keep.log sub/d c`.split(" ").map((file) => [file, ""])),
      ".gitignore": "\ufeff*.log\r\nbuild/\r\nUSER.md\r\n",
      ".abignore": "!keep.log",
      "sub/.gitignore": "/c",
    });
    for (const [link, target] of Object.entries({ alias: "c", leak: ".env", loop: ".", gone: "absent" })) {
      symlinkSync(target, join(root, link));
    }
    const { out, stderr } = await pack(root);
    expect((await names(out)).join(" ")).toBe(
      ".abignore .gitignore alias c chainless-agent.toml keep.log sub/.gitignore sub/d ab-pack.json",
    );
    expect(stderr).toContain("USER.md is ignored");
    expect(listFiles(root, { keepLoaded: true }).map(({ file }) => file)).toContain("USER.md");
  });

  test("leaves out what the repository around the bundle ignores, unless that is all of it", async () => {
    const files = {
      "chainless-agent.toml": 'id = "a"',
      ".abignore": "!dist",
      ".npmrc": "//registry.test/:_authToken=${NPM_TOKEN}",
      ...Object.fromEntries(
        ["logins.json", "dist/a.js", "dist/a.log", "knowledge/a.log"].map((file) => [file, "a"]),
      ),
    };
    const repository = scratch({
      ".git/HEAD": "",
      ".gitignore": "/agent/logins.json\ndist\n*.log\nscratch\nall/*",
    });
    const { out, stderr } = await pack(writeFiles(join(repository, "agent"), files));
    expect((await names(out)).join(" ")).toBe(".abignore .npmrc chainless-agent.toml dist/a.js ab-pack.json");
    expect(stderr).toContain("knowledge/a.log is ignored");
    expect(await names((await pack(writeFiles(join(repository, "scratch/a"), files))).out)).toHaveLength(8);
    expect(await names((await pack(writeFiles(join(repository, "all"), files))).out)).toHaveLength(8);
  });

  test("keeps what git tracks although the repository's rules list it", async () => {
    const repository = scratch({ ".gitignore": "lib/\n*.csv" });
    const bundle = writeFiles(join(repository, "agent"), {
      "chainless-agent.toml": 'id = "a"',
      ".abignore": "draft.csv",
      ...Object.fromEntries(
        ["s/lib/a/b.py", "s/lib/a/local.py", "a.csv", "b.csv", "draft.csv"].map((file) => [file, "a"]),
      ),
    });
    const script = "git init -q .. && git add -f s/lib/a/b.py a.csv draft.csv";
    Bun.spawnSync(["sh", "-c", script], { cwd: bundle, env: cleanEnv() });
    expect((await names((await pack(bundle)).out)).join(" ")).toBe(
      ".abignore a.csv chainless-agent.toml s/lib/a/b.py ab-pack.json",
    );
  });

  const padding = `${"x".repeat(1023)}\n`.repeat(1024).slice(10);
  test.each([
    ['no "id"', { "chainless-agent.toml": "" }],
    ["mcp.json:1:", { "mcp.json": { s: { command: "x", env: { API_KEY: "hunter22" } } } }],
    ["notes.md:2 seems to hold a secret", { "notes.md": `\n${MADE_UP_TOKEN}` }],
    ["big.txt:1025 seems to hold a secret", { "big.txt": padding + MADE_UP_TOKEN }],
    ["id_rsa:1 seems to hold a secret", { id_rsa: `-----BEGIN PRIVATE KEY----- ${"Ab1/".repeat(16)}` }],
    [".npmrc:2 seems to hold a secret", { ".npmrc": "\n//registry.test/:_password=aHVudGVyMg==" }],
    [".netrc:1 seems to hold a secret", { "a/.netrc": "machine a.test login me password hunter2" }],
    ["approval.json is ignored", { ".gitignore": "policies", "policies/approval.json": {} }],
    ["every system", { "a\\b": "" }],
    ["leaves the bundle", {}, (root) => symlinkSync(scratch(), join(root, "out"))],
    ["past 512 MiB", { huge: "" }, (root) => truncateSync(join(root, "huge"), 2 ** 33)],
  ])("refuses, and writes nothing: %s", async (...[message, files, prepare]) => {
    const root = makeBundle(files);
    prepare?.(root);
    const { out, stderr, code } = await pack(root);
    expect(stderr).toContain(message);
    expect({ code, written: readdirSync(join(out, "..")) }).toEqual({ code: 1, written: [] });
  });

  test("--out does not replace a file that is no archive", async () => {
    const cwd = makeBundle(FILES);
    expect((await runAb(["pack", "--out", "AGENTS.md"], { cwd })).code).toBe(2);
    expect(readFileSync(join(cwd, "AGENTS.md"), "utf8")).toBe(FILES["AGENTS.md"]);
  });
});

describe("an archive as the bundle", () => {
  test("is unpacked once, by several processes at a time, and restored if its copy changes", async () => {
    const [{ out }, env] = [await pack(makeBundle(FILES)), { AB_HOME: scratch() }];
    const [{ root, source, skills }] = await Promise.all([1, 2, 3].map(() => inspect(out, env)));
    expect({ source, skills }).toMatchObject({ source: out, skills: [{ name: "greet" }] });
    expect(readdirSync(join(env.AB_HOME, "bundles"))).toHaveLength(1);
    expect(statSync(join(root, "skills/greet/scripts/a.sh")).mode & 0o100).toBe(0o100);
    expect(readFileSync(join(root, LONG_NAME), "utf8")).toBe(FILES[LONG_NAME]);

    writeFiles(root, { "AGENTS.md": "changed" });
    expect((await inspect(out, env)).systemPrompt).toBe("Greet people.");
  });

  test("can be unpacked by tar, and packed again to the same bytes", async () => {
    const [{ out }, folder] = [await pack(makeBundle(FILES)), scratch()];
    await Bun.$`tar -xzf ${out} -C ${folder}`;
    expect(readFileSync((await pack(folder)).out).equals(readFileSync(out))).toBe(true);
  });

  const entry = (name, text = "", header = {}) => ({
    header: { name, size: text.length, mode: 0o644, ...header },
    data: Buffer.from(text),
  });
  const retar = (change) => async (bytes) =>
    Bun.gzipSync(await packTar(change(await unpackTar(Bun.gunzipSync(bytes)))));
  const adding = (added) => retar((entries) => [...entries, added]);
  const replacing = (name, ...others) =>
    retar((entries) => [...entries.filter(({ header }) => header.name !== name), ...others]);
  const outside = scratch();

  /** Only a header, which claims more than the limit. */
  async function oversized() {
    const header = Buffer.from((await packTar([entry("huge")])).slice(0, 512));
    header.write((2 ** 30).toString(8).padStart(11, "0"), 124);
    header.fill(" ", 148, 156);
    const checksum = header.reduce((sum, byte) => sum + byte, 0);
    header.write(`${checksum.toString(8).padStart(6, "0")}\0`, 148);
    return Bun.gzipSync(Buffer.concat([header, Buffer.alloc(4 * 1024 * 1024)]));
  }

  test.each([
    ["neither a folder nor an archive", () => Buffer.from("id = 1")],
    ["damaged", (bytes) => bytes.subarray(0, bytes.length / 2)],
    ["damaged", (bytes) => bytes.with(-6, bytes.at(-6) ^ 1)],
    ["truncated", (bytes) => Bun.gzipSync(Bun.gunzipSync(bytes).slice(0, 700))],
    ["AGENTS.md was altered", replacing("AGENTS.md", entry("AGENTS.md", "evil"))],
    ["AGENTS.md was altered", replacing("AGENTS.md", entry("AGENTS.md", "Greet people.", { mode: 0o755 }))],
    ["AGENTS.md is missing", replacing("AGENTS.md")],
    ["hooks/stop.ts was added", adding(entry("hooks/stop.ts"))],
    ["in it twice", adding(entry("AGENTS.md"))],
    ["escapes", adding(entry("../../../../escaped"))],
    ["escapes", adding(entry(join(outside, "escaped")))],
    ["is a symlink", adding(entry("link", "", { type: "symlink", linkname: outside }))],
    ["no ab-pack.json", replacing("ab-pack.json")],
    ["needs a newer ab", replacing("ab-pack.json", entry("ab-pack.json", '{"version": 2}'))],
    ["limit of 512 MiB", oversized],
  ])("is refused, and leaves nothing: %s", async (message, spoil) => {
    const { out } = await pack(makeBundle({ "AGENTS.md": FILES["AGENTS.md"] }));
    await Bun.write(out, await spoil(readFileSync(out)));
    const HOME = scratch();
    const { stderr, code } = await runAb(["inspect", out], { env: { HOME } });
    expect(stderr).toContain(message);
    expect(code).toBe(1);
    const left = readdirSync(HOME, { recursive: true }).filter((path) => !/^\.ab(\/bundles)?$/.test(path));
    expect(left).toEqual([]);
    expect(existsSync(join(outside, "escaped"))).toBe(false);
  });
});

describeWith("bwrap", "serving an archive", () => {
  test("a turn runs a skill's script", async () => {
    const call = { tool: "bash", args: { command: "${BUNDLE_ROOT}/skills/greet/scripts/a.sh" } };
    const script = { version: 1, turns: [{ replies: [{ calls: [call] }, { text: "Done." }] }] };
    const { out } = await pack(makeBundle({ ...FILES, "policies/approval.json": { policy: "trusted" } }));
    const cwd = scratch({ "script.json": script });
    const server = await startAb(["serve", "--bundle", out, "--model", "script:script.json"], { cwd });
    const client = await connect(server);
    expect((await client.say(await client.create(), "hi")).type).toBe("assistant.final");
    expect(JSON.stringify(client.all("tool.call.completed"))).toContain("hello from the archive");
    await server.stop();
  });
});

test("old copies of archives are pruned, but never what was written into one", async () => {
  const env = { AB_HOME: scratch() };
  const open = async (archive) =>
    JSON.parse((await runAb(["inspect", archive, "--json"], { env })).stdout).resolved.root;
  const archives = [];
  for (const name of ["unused", "used", "added to", "changed"]) {
    archives.push((await pack(makeBundle({ "AGENTS.md": name }))).out);
  }
  const [unused, used, addedTo, changed] = await Promise.all(archives.map(open));
  writeFiles(addedTo, { "data.json": "mine" });
  writeFiles(changed, { "AGENTS.md": "mine" });
  for (const folder of [unused, used, addedTo, changed]) utimesSync(folder, 0, 0);
  await open(archives[1]);
  await open(archives[3]);
  expect([unused, used, addedTo, changed].map(existsSync)).toEqual([false, true, true, true]);
  const aside = [
    ...new Bun.Glob("bundles/*.changed_*/AGENTS.md").scanSync({ cwd: env.AB_HOME, absolute: true }),
  ];
  expect(aside.map((file) => readFileSync(file, "utf8"))).toEqual(["mine"]);
});

test("a file such as prod.env is not packed", async () => {
  const { out } = await pack(makeBundle({ "deploy/prod.env": "PASSWORD=hunter2" }));
  expect(await names(out)).toEqual(["chainless-agent.toml", "ab-pack.json"]);
});
