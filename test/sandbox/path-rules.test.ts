// A rule on a path holds for every tool, and in the sandbox's mounts, however many files it covers.
import { afterEach, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle } from "../support/ab.ts";
import { calling, oneShot } from "../support/agent.ts";
import { describeWith } from "../support/programs.ts";
import { closeWorkspaces, inProject, makeWorkspaces, toolsIn } from "../support/workspace.ts";
import { makeRepository, user } from "./repositories.ts";

afterEach(closeWorkspaces);

const denying = (...deny) => ({ "policies/approval.json": { deny } });

test.each([
  ["write(keep/*)", "edit", { path: "keep/a", old: "old", new: "new" }],
  ["edit(keep/*)", "write", { path: "keep/a", content: "new" }],
  ["read(keep/a)", "edit", { path: "keep/a", old: "old", new: "new" }],
  ["read(keep/a)", "grep", { path: "keep/a", pattern: "old" }],
  ["write(keep/*)", "bash", { command: "echo new >> ./keep/a" }],
  ["read(keep/a)", "bash", { command: "cat < keep/a" }],
])("%s stops %s", async (rule, tool, args) => {
  using agent = oneShot([calling(tool, args), ({ last }) => last.text], denying(rule), { "keep/a": "old" });
  const { stdout } = await agent.run("go", ["--approval", "autopilot"]);
  expect(stdout).toContain(`the rule "${rule}" denies it`);
});

describeWith("bwrap", "in the sandbox", () => {
  test("what may not be written is read-only, and cannot be moved or made", async () => {
    const bundle = makeBundle(denying("write(keep/*)", "edit(*.lock)", "write(later/*)"));
    const { bash, root } = await inProject(
      { "keep/a": "old", "sub/x.lock": "old", b: "new" },
      { bundle, ask: async () => true },
    );
    await bash("cp b keep/a; cp b keep/b; cp b sub/x.lock; mv keep k; mv sub s; git stash; cp b keep/a");
    expect(await bash("cat keep/* sub/*")).toBe("oldold");
    expect(await bash("cp b y.lock; mkdir later; cp b later/b; cp b c")).toContain("protected");
    expect(readdirSync(root).sort()).toEqual(["b", "c", "keep", "sub"]);
  });

  test("so it is in a private workspace, where nothing else is protected", async () => {
    const workspaces = await makeWorkspaces({ bundle: makeBundle(denying("write(*.lock)")) });
    const { bash, root } = await toolsIn(workspaces.open({ user: "ann", sessionId: "one" }));
    expect(await bash("touch a.lock .mcp.json")).toContain("[a.lock is protected");
    expect(readdirSync(root)).toEqual([".mcp.json"]);
  });

  test("what may not be read cannot be opened, and git does not take it for deleted", async () => {
    const bundle = makeBundle(denying("read(b.txt)", "read(pkg/*)", "read(*.pem)", "read(node_modules/x)"));
    const project = await makeRepository({ "a/b/c.pem": "canary", "node_modules/x": "canary", open: "" });
    const { bash } = await inProject({}, { bundle, project });
    expect(await bash("grep -rs -e canary -e line * ; cp b.txt pkg/a.txt /tmp 2>&1 | grep -c denied")).toBe(
      "2",
    );
    await bash("echo x > open; git add -A -- pkg open; git add open");
    expect(await user(project, "git diff --cached --name-status")).toBe("M\topen");
  });

  test.each([
    ["one folder", (index) => `${index}.env`],
    ["a folder each", (index) => `s ${index}/x.env`],
  ])("3,100 secret files in %s are all covered", async (_, name) => {
    const files = Object.fromEntries(Array.from({ length: 3100 }, (_, index) => [name(index), "canary"]));
    const { bash, root } = await inProject({ ...files, ".mcp.json": "old" });
    const attempt = `mv 's 7' t; mv 7.env u; echo new > .mcp.json; grep -rs canary .; echo $UID > ok`;
    expect(await bash(`{ ${attempt}; } 2>/dev/null; cat ok`)).toBe(`${process.getuid()}`);
    expect([name(7), ".mcp.json"].map((path) => readFileSync(join(root, path), "utf8"))).toEqual([
      "canary",
      "old",
    ]);
  });

  test(".env.d.ts is source code", async () => {
    const { bash, assess } = await inProject({ ".env.d.ts": "declare" });
    expect(await bash("cp -r . /tmp/copy && git init -q && git add -A && git show :.env.d.ts")).toBe(
      "declare",
    );
    expect((await assess("read", { path: ".env.d.ts" })).risk).toBe("low");
  });
});

describeWith("bwrap", "a private workspace of a bundle with code", () => {
  test("is protected, and its user cannot approve a plant", async () => {
    const bundle = makeBundle({ "hooks/stop.ts": "export default () => {}" });
    const workspace = (await makeWorkspaces({ bundle })).open({ user: "ann", sessionId: "one" });
    const { bash, root } = await toolsIn(workspace, [], async () => true);
    expect(await bash("git init -q && touch .git/hooks/post-checkout")).toContain("is protected");
    expect(readdirSync(join(root, ".git/hooks"))).not.toContain("post-checkout");
  });
});
