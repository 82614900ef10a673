import { afterAll, describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { Checkpoints } from "../../src/sessions/checkpoints/checkpoints.ts";
import { planRestore } from "../../src/sessions/checkpoints/plan.ts";
import { restore } from "../../src/sessions/checkpoints/restore.ts";
import { openThrowawayStore } from "../../src/store/open.ts";
import { assessInWorkspace } from "../../src/tools/builtin/shell/needs.ts";
import { scratch, writeFiles } from "../support/ab.ts";
import { COMMIT, contentsOf, shell } from "../support/trees.ts";

const store = await openThrowawayStore();
const cache = scratch();
afterAll(() => store.close());

/** A session in a project. Each call is a turn of its own. */
async function project(files = {}, setUp = "") {
  const root = fs.realpathSync(scratch(files));
  if (setUp) shell(root, setUp);
  const id = crypto.randomUUID();
  await store.sessions.create({ id, bundle: "b", user: "u", title: "", createdAt: 0, updatedAt: 0 });
  const layout = { root, hidden: [join(root, "private")], protected: [] };
  const workspace = { root, cache, layout: () => layout };
  const warnings = [];
  const checkpoints = new Checkpoints({ store, env: { HOME: cache }, log: (_, text) => warnings.push(text) });
  let sequence = 0;
  const begin = (writes = { files: [], isOpen: true }) =>
    checkpoints.begin(id, ++sequence, workspace, writes);
  const plan = async (before = 1) => planRestore(root, await store.checkpoints.since(id, before));
  const apply = (planned) => restore(store.checkpoints, id, planned, async () => ++sequence);
  return {
    root,
    id,
    begin,
    plan,
    apply,
    next: () => sequence + 1,
    async call(work, writes) {
      const end = await begin(writes);
      if (typeof work === "string") shell(root, work);
      else work();
      await end();
    },
    /** Gives what was left, with the reasons. */
    async undo(before = 1) {
      const planned = await plan(before);
      expect(await apply(planned)).toEqual(new Map());
      return Object.fromEntries(planned.left.map(({ path, reason }) => [path, reason]));
    },
    read: (path) => fs.readFileSync(join(root, path), "utf8"),
    async [Symbol.asyncDispose]() {
      await checkpoints.close();
      expect(warnings).toEqual([]);
    },
  };
}

const PATH = fc
  .array(fc.constantFrom("a", "b", "é\n"), { minLength: 1, maxLength: 3 })
  .map((p) => p.join("/"));
const CHANGE = fc.record({
  kind: fc.constantFrom("write", "write", "remove", "rename", "chmod", "link", "mkdir"),
  path: PATH,
  other: PATH,
  bytes: fc.uint8Array({ maxLength: 2 }),
  mode: fc.constantFrom(0o700, 0o755, 0o750),
});

function change(root, { kind, path, other, bytes, mode }) {
  const [file, target] = [join(root, path), join(root, other)];
  const acts = {
    write: () => fs.writeFileSync(file, bytes),
    remove: () => fs.rmSync(file, { recursive: true }),
    rename: () => fs.renameSync(file, target),
    chmod: () => fs.chmodSync(file, mode),
    link: () => fs.symlinkSync(other, file),
    mkdir: () => fs.mkdirSync(file),
  };
  try {
    fs.mkdirSync(dirname(file), { recursive: true });
    acts[kind]();
  } catch {
    // Such as renaming what is not there.
  }
}

test.each([
  ["without git", "", 150],
  ["with git", `git init -q && ${COMMIT}`, 25],
])("%s, going back to any point gives the tree as it was then", async (_, setUp, numRuns) => {
  const changes = fc.array(CHANGE, { maxLength: 5 });
  const steps = fc.array(fc.oneof(changes, changes, fc.nat()), { minLength: 3, maxLength: 8 });
  const property = fc.asyncProperty(steps, async (actions) => {
    await using p = await project({ "a/a": "1", "a/b/a": "2", b: "3" }, setUp);
    const points = [];
    for (const action of [[], ...actions, 0]) {
      points.push({ before: p.next(), tree: contentsOf(p.root) });
      if (typeof action !== "number") {
        await p.call(() => action.map((each) => change(p.root, each)));
        continue;
      }
      const { before, tree } = points[action % points.length];
      expect(await p.undo(before)).toEqual({});
      expect(contentsOf(p.root)).toEqual(tree);
    }
  });
  await fc.assert(property, { seed: 16, numRuns });
});

test("the user's edits stay, whether made later, between turns or while the question is open", async () => {
  await using p = await project({ later: "0", between: "0", asked: "0", mine: "0", plain: "0" });
  await p.call("mkdir new; for f in later between asked plain new/a; do echo 1 > $f; done");
  writeFiles(p.root, { between: "user", mine: "user", "new/b": "user" });
  await p.call("echo 2 > between");
  writeFiles(p.root, { later: "user" });
  const plan = await p.plan();
  writeFiles(p.root, { asked: "user" });
  expect([...(await p.apply(plan))]).toEqual([["asked", "it has just been changed"]]);
  expect(plan.left.map(Object.values)).toEqual([
    ["between", "editedBetween"],
    ["later", "edited"],
    ["new", "occupied"],
  ]);
  for (const path of ["later", "between", "asked", "mine", "new/b"]) expect(p.read(path)).toBe("user");
  expect([p.read("plain"), fs.readdirSync(join(p.root, "new"))]).toEqual(["0", ["b"]]);
});

test("what is not covered is named, is never stored, and is not deleted under another name", async () => {
  const kept = {
    ".env": "KEY=1",
    ".env.local": "KEY=2",
    "a.log": "log",
    "out/x": "x",
    "out/y": "y",
    "private/k": "k",
  };
  await using p = await project({ ...kept, ".gitignore": "*.log\nout/\n", big: "x".repeat(9 << 20) });
  await Bun.sleep(30);
  await p.call(
    "echo >> .env; mv .env.local plain; mv out/y y; echo >> big; echo >> private/k; rm .gitignore",
  );
  await p.call(() => writeFiles(p.root, { ".env": "KEY=3" }), {
    files: [join(p.root, ".env")],
    isOpen: false,
  });
  expect(await p.undo()).toEqual({
    ".env": "secret",
    ".env.local": "secret",
    big: "large",
    plain: "moved",
    y: "moved",
  });
  expect(["plain", "y", "a.log", "out/x", ".gitignore"].map(p.read)).toEqual([
    "KEY=2",
    "y",
    "log",
    "x",
    "*.log\nout/\n",
  ]);
  const states = (await store.checkpoints.since(p.id, 0)).flatMap(({ changes }) =>
    changes.filter(({ skip }) => !skip),
  );
  expect(states.map(({ path }) => path)).toEqual([".gitignore", ".gitignore"]);
});

test("a covered file or folder under a new name is not taken for a stranger", async () => {
  await using p = await project({ a: "a", b: "b", "x/c": "c" });
  const tree = contentsOf(p.root);
  await p.call("rm -r x; mkdir x");
  await Bun.sleep(30);
  await p.call("mv a a.bak; cp a.bak a; ln b b.link; mv x y");
  expect(await p.undo()).toEqual({});
  expect(contentsOf(p.root)).toEqual(tree);
});

test("a file that an ignored one was moved over comes back, and so does that one at a redo", async () => {
  const files = { ".gitignore": "out", "out/a": "built", a: "mine", ".env": "KEY=1", b: "B" };
  await using session = await project(files, "sleep 0.05");
  await session.call("mv out/a a; mv .env b");
  const undone = session.next();
  expect(await session.undo()).toEqual({ ".env": "secret", b: "moved" });
  expect([session.read("a"), session.read("b")]).toEqual(["mine", "KEY=1"]);
  await session.undo(undone);
  expect(session.read("a")).toBe("built");
});

test("deep in an ignored folder, only the files that git tracks are covered", async () => {
  const files = { ".gitignore": "out", "out/a/.gitignore": "!new", "out/a/kept": "old" };
  await using session = await project(files, `git init -q && git add -f out && ${COMMIT}`);
  await session.call("echo x > out/a/kept; echo x > out/a/new");
  expect(await session.undo()).toEqual({ "out/a/new": "ignored" });
  expect(session.read("out/a/kept")).toBe("old");
});

test("no link is followed out of the workspace", async () => {
  const outside = scratch({ a: "outside" });
  await using p = await project({ "one/a": "1", "two/a": "2", "three/a": "3" });
  await p.call(`rm -r one two/a three/a; ln -s ${outside} one`);
  shell(p.root, `rmdir two; ln -s ${outside} two`);
  const plan = await p.plan();
  shell(p.root, `rmdir three; ln -s ${outside} three`);
  expect([...(await p.apply(plan))]).toEqual([["three/a", "a link is in the way"]]);
  expect(plan.left).toEqual([{ path: "two/a", reason: "blocked" }]);
  expect(p.read("one/a")).toBe("1");
  expect([fs.readdirSync(outside), fs.readFileSync(join(outside, "a"), "utf8")]).toEqual([["a"], "outside"]);
});

test("folders that were made read-only are put back", async () => {
  await using p = await project({ "old/a": "a" });
  const tree = contentsOf(p.root);
  await p.call("echo > old/a; mkdir new; echo > new/b; chmod -R a-w old new");
  expect(await p.undo()).toEqual({});
  expect(contentsOf(p.root)).toEqual(tree);
});

test("calls that overlap lose nothing", async () => {
  await using p = await project({ a: "a", b: "b" });
  const tree = contentsOf(p.root);
  const first = await p.begin();
  shell(p.root, "echo 1 > a");
  await p.call("echo 2 > b");
  shell(p.root, "echo 3 > a; echo > c");
  await first();
  expect(await p.undo()).toEqual({});
  expect(contentsOf(p.root)).toEqual(tree);
});

describe("content that git holds", () => {
  const FILES = { "src/a.txt": "one\r\ntwo\r\n", "src/b.txt": "one\ntwo\n", "x.log": "tracked" };
  const ROT13 = "git config filter.r.clean 'tr a-z n-za-m'";
  const committed = (before, after = "true") => `${before} && sleep 0.02 && ${COMMIT} && ${after}`;

  test.each([
    ["a plain repository", committed("git init -q; echo '*.log' > .gitignore; git add -f x.log")],
    ["SHA-256", committed("git init -q --object-format=sha256")],
    ["an index of version 4", committed("git init -q", "git update-index --index-version 4")],
    ["autocrlf", committed("git init -q; git config core.autocrlf true")],
  ])("is not copied beforehand, and is exact: %s", async (_, setUp) => {
    await using p = await project(FILES, setUp);
    const tree = contentsOf(p.root);
    await p.call("rm -r src x.log");
    await p.undo();
    expect(contentsOf(p.root)).toEqual(tree);

    await using lost = await project(FILES, setUp);
    await lost.call("rm -r .git/objects/?? src/b.txt");
    expect(await lost.undo()).toEqual({ "src/b.txt": "uncopied" });
  });

  test.each([
    ["a filter", committed(`git init -q; ${ROT13}; echo '*.txt filter=r' > .gitattributes`)],
    [
      "a filter that the config names",
      committed(`git init -q; ${ROT13}; echo '* filter=r' > .git/a; git config core.attributesFile .git/a`),
    ],
    [
      "assume-unchanged",
      committed(
        "git init -q",
        "git update-index --assume-unchanged src/b.txt; printf 'ONE\\ntwo\\n' > src/b.txt; git status",
      ),
    ],
    [
      "an edit that keeps size and mtime",
      committed("git init -q", "cp -p src/b.txt t; printf 'ONE\\ntwo\\n' > src/b.txt; touch -r t src/b.txt"),
    ],
    ["a split index", committed("git init -q", "git update-index --split-index")],
    ["a broken index", committed("git init -q", "truncate -s 100 .git/index")],
  ])("is not taken for the file: %s", async (_, setUp) => {
    await using p = await project(FILES, setUp);
    const tree = contentsOf(p.root);
    await p.call("rm -r src");
    expect(await p.undo()).toEqual({});
    expect(contentsOf(p.root)).toEqual(tree);
  });

  test("outlives the repository, and is read without running what its config names", async () => {
    const mark = join(scratch(), "ran");
    const programs = ["core.fsmonitor", "core.pager", "core.sshCommand", "filter.x.smudge"];
    const config = programs.map((key) => `git config ${key} 'touch ${mark}'`).join("; ");
    await using p = await project(FILES, committed("git init -q", config));
    await p.call("rm src/b.txt");
    shell(p.root, "rm -rf .git");
    await p.undo();
    expect([p.read("src/b.txt"), fs.existsSync(mark)]).toEqual([FILES["src/b.txt"], false]);
  });

  test("is not guessed at when its line endings were mixed", async () => {
    await using p = await project({ a: "1\r\n2\n" }, committed("git init -q; git config core.autocrlf true"));
    await p.call("echo > a");
    expect(await p.undo()).toEqual({ a: "uncopied" });
  });
});

test("only a command that cannot write goes without a checkpoint", () => {
  const onlyReads = (line) => assessInWorkspace(line, { root: cache }, true).writes?.length === 0;
  expect(["wc -c a", "ls", "< a", "git diff HEAD~1 --stat"].filter((line) => !onlyReads(line))).toEqual([]);
  const writing = ["> a", "lsof", "PATH=. ls", "./ls", "git diff --output=a", "git diff $X", "sort -o a"];
  expect([...writing, "echo 1<a >/dev/stdout"].filter(onlyReads)).toEqual([]);
});
