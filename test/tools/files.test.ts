import { afterEach, describe, expect, test } from "bun:test";
import {
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { realPath } from "../../src/sandbox/paths.ts";
import { replaceText } from "../../src/tools/builtin/files/replace-text.ts";
import { capOutput } from "../../src/tools/output-cap.ts";
import { textOf, textResult } from "../../src/wire/content.ts";
import { cleanEnv, contentOf, makeBundle, scratch } from "../support/ab.ts";
import { closeWorkspaces, inProject, toolsIn } from "../support/workspace.ts";

afterEach(closeWorkspaces);

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

describe("read", () => {
  test("numbers lines, whatever their ends, and pages", async () => {
    const { call } = await inProject({ a: "\ufeffone\r\ntwo\r\nthree", empty: "" });
    expect((await call("read", { path: "a" })).text).toBe("1\tone\n2\ttwo\n3\tthree");
    expect((await call("read", { path: "a", offset: 2, limit: 1 })).text).toMatch(/^2\ttwo\n.*offset 3/);
    expect((await call("read", { path: "a", offset: 9 })).text).toContain("ends at line 3");
    expect((await call("read", { path: "empty" })).text).toContain("empty");
  });

  test("gives an image by its content", async () => {
    const { call } = await inProject({ "a.jpg": Buffer.from(PNG, "base64") });
    expect((await call("read", { path: "a.jpg" })).content).toEqual([
      { type: "image", mimeType: "image/png", data: PNG },
    ]);
  });

  test("takes the start of a huge file, and does not wait on a FIFO", async () => {
    const { call, root } = await inProject({ huge: "line\n".repeat(5000), binary: "a\0b" });
    truncateSync(join(root, "huge"), 8 * 1024 ** 3);
    Bun.spawnSync(["mkfifo", join(root, "fifo")]);
    expect((await call("read", { path: "huge" })).text).toEndWith("offset 2001.]");
    expect((await call("edit", { path: "huge", old: "a", new: "b" })).text).toContain("larger than");
    expect((await call("read", { path: "fifo" })).text).toContain("not a regular file");
    expect((await call("write", { path: "fifo", content: "" })).text).toContain("not a regular file");
    expect((await call("read", { path: "binary" })).text).toContain("binary");
    expect((await call("read", { path: "." })).text).toContain("folder");
    expect((await call("read", { path: "no/such" })).text).toBe("no/such does not exist.");
  });
});

describe("write and edit", () => {
  test("show the change before they make it", async () => {
    const { assess, call, root } = await inProject({ a: "one two" });
    const edit = { path: "a", old: "two", new: "$& 2" };
    expect((await assess("edit", edit)).change).toEqual({ path: "a", before: "one two", after: "one $& 2" });
    expect((await assess("write", { path: "b/c/d", content: "x" })).change).toEqual({
      path: "b/c/d",
      after: "x",
    });
    expect(readdirSync(root)).toEqual(["a"]);
    await call("edit", edit);
    await call("write", { path: "b/c/d", content: "x" });
    expect([contentOf(root, "a"), contentOf(root, "b/c/d")]).toEqual(["one $& 2", "x"]);
  });

  test("keep CRLF, a byte-order mark, the mode and a link", async () => {
    const { call, root } = await inProject({ a: "\ufeffone\r\ntwo\r\nthree\r\n", run: "#!/bin/sh\nold" });
    symlinkSync("run", join(root, "link"));
    await call("edit", { path: "a", old: "one\ntwo", new: "1\n2\n2.5" });
    await call("edit", { path: "link", old: "old", new: "new" });
    expect(contentOf(root, "a")).toBe("\ufeff1\r\n2\r\n2.5\r\nthree\r\n");
    expect([contentOf(root, "run"), statSync(join(root, "run")).mode & 0o777]).toEqual([
      "#!/bin/sh\nnew",
      0o755,
    ]);
  });

  test("leave a file alone if it is not UTF-8, the text is ambiguous or the result too large", async () => {
    const latin1 = Buffer.from("caf\xe9 old", "latin1");
    const { call, root } = await inProject({ latin1, twice: "a a" }, { sandbox: { maxFileBytes: 10 } });
    expect((await call("edit", { path: "latin1", old: "old", new: "new" })).text).toContain("not UTF-8");
    expect((await call("edit", { path: "twice", old: "a", new: "b" })).text).toContain("more than once");
    expect((await call("edit", { path: "twice", old: "x", new: "b" })).text).toContain("not in the file");
    expect((await call("write", { path: "twice", content: "x".repeat(11) })).text).toContain("maxFileBytes");
    expect([readFileSync(join(root, "latin1")), contentOf(root, "twice")]).toEqual([latin1, "a a"]);
    expect((await call("edit", { path: "twice", old: "a", new: "b", all: true })).text).toContain(
      "2 occurrences",
    );
  });

  test("several edits are made in order, all or none", async () => {
    const { assess, call, root } = await inProject({ a: "one two two" });
    const edits = [
      { old: "one", new: "1" },
      { old: "two", new: "2", all: true },
      { old: "1 2", new: "12" },
    ];
    const failed = await call("edit", { path: "a", edits: [...edits, { old: "three", new: "3" }] });
    expect([failed.text, contentOf(root, "a")]).toEqual([
      expect.stringContaining("Change 4 of 4 failed"),
      "one two two",
    ]);
    for (const input of [{}, { old: "one" }, { new: "1", edits }, { edits: [] }]) {
      expect((await call("edit", { path: "a", ...input })).text).toContain(
        "give `old` and `new`, or `edits`",
      );
    }
    expect((await assess("edit", { path: "a", edits })).change.after).toBe("12 2");
    expect((await call("edit", { path: "a", edits })).text).toBe("Replaced 4 occurrences in a.");
    expect(contentOf(root, "a")).toBe("12 2");
  });

  test("an edit changes no byte outside its match, even with mixed line ends", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "中", "😀", "\n", "\r\n", "\ufeff") });
    fc.assert(
      fc.property(text, text, text, (before, inside, after) => {
        const old = `<${inside.replaceAll("\r", "")}>`;
        expect(replaceText(`${before}<${inside}>${after}`, { old, new: "x" }).text).toBe(
          `${before}x${after}`,
        );
      }),
      { seed: 3 },
    );
  });
});

describe("confinement", () => {
  test("no path through any arrangement of links reads or writes outside", async () => {
    const name = fc.constantFrom("a", "b", "c", "..", ".", "outside", "project", "secret", "new");
    const path = fc.array(name, { minLength: 1, maxLength: 4 }).map((names) => names.join("/"));
    const target = fc.oneof(path, fc.constantFrom("../outside", "../outside/secret", "../outside/new"));
    await fc.assert(
      fc.asyncProperty(target, target, fc.array(path, { minLength: 10 }), async (a, b, paths) => {
        const top = join(
          scratch({ "1/2/3/4/project/c/x": "", "1/2/3/4/outside/secret": "canary" }),
          "1/2/3/4",
        );
        const { call, root } = await inProject({}, { project: join(top, "project") });
        symlinkSync(a, join(root, "a"));
        symlinkSync(b, join(root, "b"));
        for (const path of ["a", "a/secret", "b/new", ...paths]) {
          if (!path.includes("..") && existsSync(join(root, path))) {
            expect(realPath(join(root, path))).toBe(realpathSync(join(root, path)));
          }
          expect((await call("read", { path })).text).not.toContain("canary");
          await call("write", { path, content: "x" });
        }
        expect(readdirSync(top).sort()).toEqual(["outside", "project"]);
        expect([readdirSync(join(top, "outside")), contentOf(top, "outside/secret")]).toEqual([
          ["secret"],
          "canary",
        ]);
      }),
      { seed: 3, numRuns: 40 },
    );
  });

  test("a command that keeps swapping a folder for a link wins no race", async () => {
    const outside = scratch({ secret: "canary" });
    const { call, bash } = await inProject({ "real/secret": "plain" }, { noSandbox: true });
    await bash(
      `ln -s ${outside} link; while :; do for n in real link; do mv -T $n d && mv -T d $n; done; done &>/dev/null &`,
    );
    for (let round = 0; round < 1500; round++) {
      expect((await call("read", { path: "d/secret" })).text).not.toContain("canary");
      if (round % 50 === 0) expect((await call("grep", { pattern: "." })).text).not.toContain("canary");
    }
    expect(readdirSync(outside)).toEqual(["secret"]);
  });

  test("a path that is redirected while approval is open is refused", async () => {
    const { call, root } = await inProject({ notes: "", ".git/config": "old" });
    function beforeRun() {
      rmSync(join(root, "notes"));
      symlinkSync(".git/config", join(root, "notes"));
    }
    expect((await call("write", { path: "notes", content: "new" }, { beforeRun })).text).toContain(
      "no longer leads",
    );
    expect(contentOf(root, ".git/config")).toBe("old");
  });

  test("AB_HOME, credentials and the operator's files are hidden even inside the workspace", async () => {
    const paths = [".ab/token", ".ssh/id", "keys.txt", "a/.agent-bundle/token"];
    const project = scratch(Object.fromEntries(paths.map((path) => [path, "canary"])));
    const options = { project, home: join(project, ".ab"), hide: [join(project, "keys.txt")] };
    const { call } = await inProject({}, { ...options, env: cleanEnv({ HOME: project }) });
    for (const path of paths) {
      expect((await call("read", { path })).text).toContain("not part of the workspace");
      expect((await call("write", { path, content: "" })).text).toContain("not part of the workspace");
    }
    expect((await call("grep", { pattern: "canary" })).text).toBe("[Nothing matches.]");
  });

  test("skills can be read without approval, but not written, and the rest of the bundle is closed", async () => {
    const bundle = makeBundle({
      "skills/a/SKILL.md": "---\nname: a\ndescription: A.\n---\n",
      "skills/a/n.md": "note",
    });
    const { assess, call } = await inProject({}, { bundle });
    const path = join(bundle, "skills/a/n.md");
    expect([(await assess("read", { path })).risk, (await call("read", { path })).text]).toEqual([
      "none",
      "1\tnote",
    ]);
    expect((await call("write", { path, content: "" })).text).toContain("can only be read");
    expect((await call("read", { path: join(bundle, "chainless-agent.toml") })).isError).toBe(true);
  });

  test("risk follows what a path leads to", async () => {
    const bundle = makeBundle({ "CLAUDE.md": "", ".env": "" });
    symlinkSync("CLAUDE.md", join(bundle, "AGENTS.md"));
    symlinkSync(".env", join(bundle, "plain"));
    const { assess } = await inProject({}, { bundle, project: bundle });
    const risks = (tool, paths) =>
      Promise.all(paths.map(async (path) => (await assess(tool, { path, content: "" })).risk));
    const guarded = [
      "CLAUDE.md",
      "hooks/x.ts",
      "mcp.json",
      ".GIT/config",
      "a/.git/hooks/x",
      ".claude/x",
      "a/.env",
    ];
    expect(await risks("read", ["skills/a/notes.md"])).toEqual(["none"]);
    expect(await risks("write", guarded)).toEqual(guarded.map(() => "high"));
    expect(await risks("write", ["src/hooks/x.ts", ".gitignore"])).toEqual(["medium", "medium"]);
    expect(await risks("read", ["plain", "a/.env.local", ".env.example", "AGENTS.md"])).toEqual([
      "high",
      "high",
      "low",
      "low",
    ]);
  });
});

describe("the output cap", () => {
  test("10 MB becomes head, tail and a marker, and this conversation alone can read the rest", async () => {
    const { call, workspace, workspaces, root } = await inProject();
    const lines = Array.from({ length: 700_000 }, (_, index) => `😀 line ${index + 1}`);
    const text = textOf((await capOutput(textResult(lines.join("\n")), { workspace })).content);
    expect([text.length < 40_000, text.isWellFormed()]).toEqual([true, true]);
    expect(text).toMatch(/^😀 line 1\n.*left out.*line 700000$/s);
    const [path] = /\/\S+\.txt/.exec(text);
    expect((await call("read", { path, offset: 350_000, limit: 1 })).text).toStartWith(
      "350000\t😀 line 350000",
    );
    expect((await call("grep", { path, pattern: "line 400000$" })).text).toEndWith(":400000:😀 line 400000");
    const other = await toolsIn(workspaces.open({ user: "ann", sessionId: "two" }));
    expect((await other.call("read", { path })).isError).toBe(true);
    expect(readdirSync(root)).toEqual([]);
  });

  test("one endless line can be paged to its end", async () => {
    const { call, workspace } = await inProject();
    const text = textOf((await capOutput(textResult(`${"x".repeat(100_000)}end`), { workspace })).content);
    expect((await call("read", { path: /\/\S+\.txt/.exec(text)[0], offset: 11 })).text).toBe("11\tend");
  });

  test("what a provider would refuse is fixed or becomes a note", () => {
    const image = (mimeType, data) => ({ type: "image", mimeType, data });
    const content = [
      { type: "text", text: "a\ud83d" },
      image("image/jpeg", PNG),
      image("image/svg+xml", btoa("<svg/>")),
      image("image/png", PNG.repeat(60_000)),
    ];
    expect(capOutput({ content }, {}).content).toEqual([
      { type: "text", text: "a\ufffd" },
      image("image/png", PNG),
      { type: "text", text: expect.stringContaining("not a PNG") },
      { type: "text", text: expect.stringContaining("larger than") },
    ]);
  });
});
