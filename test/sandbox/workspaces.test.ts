import { afterEach, expect, test } from "bun:test";
import { existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { defaultFolder, discardWorkspace } from "../../src/sandbox/private-folders.ts";
import { scratch, until, writeFiles } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";
import { closeWorkspaces, makeWorkspaces, markedSleep, toolsIn } from "../support/workspace.ts";

afterEach(closeWorkspaces);

const ANN = { user: "ann", sessionId: "one" };
const OWNERS = [ANN, { user: "ann", sessionId: "two" }, { user: "bob", sessionId: "one" }];

test.each([
  ["thread", 3],
  ["assistant", 2],
])(
  "the %s scope gives three conversations of two users %d folders, and opening makes none",
  async (scope, count) => {
    const home = scratch();
    const workspaces = await makeWorkspaces({ home, sandbox: { scope } });
    expect(new Set(OWNERS.map((owner) => workspaces.open(owner).root)).size).toBe(count);
    expect(readdirSync(home)).toEqual([]);
  },
);

test("no name forms a path, and one user cannot reach another's files", async () => {
  const folder = scratch();
  const workspaces = await makeWorkspaces({ folder });
  const ann = await toolsIn(workspaces.open(ANN));
  const odd = await toolsIn(workspaces.open({ user: "../../..\0", sessionId: "/".repeat(999) }));
  await ann.call("write", { path: "a", content: "canary" });
  expect(odd.workspace.enter()).toStartWith(folder);
  expect((await odd.call("read", { path: join(ann.root, "a") })).isError).toBe(true);
});

test("discarding deletes a private folder, but never a shared or a named one", async () => {
  const cases = [
    [{}, {}, false],
    [{ sandbox: { scope: "assistant" } }, {}, true],
    [{ sandbox: { scope: "assistant" } }, { throwaway: true }, false],
    [{ project: scratch(), sandbox: { ttl: 1 } }, {}, true],
    [{ project: scratch() }, { throwaway: true }, false],
  ];
  for (const [options, openOptions, stays] of cases) {
    const workspaces = await makeWorkspaces(options);
    const root = writeFiles(workspaces.open(ANN, openOptions).enter(), { a: "" });
    await workspaces.discard(ANN);
    expect(existsSync(join(root, "a"))).toBe(stays);
  }
});

test("a workspace can be deleted without its bundle", async () => {
  const home = scratch();
  const root = (await makeWorkspaces({ home })).open(ANN).enter();
  await discardWorkspace(defaultFolder(home), "test-agent", ANN);
  expect(existsSync(root)).toBe(false);
});

test("ttl stops processes and deletes the files with nobody asking", async () => {
  const workspaces = await makeWorkspaces({ sandbox: { ttl: 300 } });
  const { bash, root } = await toolsIn(workspaces.open(ANN));
  const sleep = markedSleep();
  await bash(`touch a; ${sleep.command} &`);
  await until(() => !existsSync(root) && !sleep.isRunning());
  expect(workspaces.open(ANN).takeNotice()).toContain("time to live");
});

test("what servers keep for a user outlasts a ttl and a session, but not a public session's own", async () => {
  const options = { folder: scratch(), sandbox: { scope: "assistant", ttl: 3_600_000 } };
  const workspaces = await makeWorkspaces(options);
  const owners = [ANN, { ...ANN, sessionId: "pub_1" }];
  const root = workspaces.open(ANN).enter();
  const kept = owners.map((owner) => writeFiles(workspaces.open(owner).userFolder(), { a: "" }));
  utimesSync(join(root, "../created"), 1, 1);
  workspaces.open(ANN).enter();
  for (const owner of owners) await discardWorkspace(options.folder, "test-agent", owner);
  expect(kept.map((folder) => existsSync(join(folder, "a")))).toEqual([true, false]);
});

test("each conversation that lost its files is told once, by whichever replica it reaches", async () => {
  const options = { folder: scratch(), sandbox: { scope: "assistant", ttl: 3_600_000 } };
  const [first, second] = [await makeWorkspaces(options), await makeWorkspaces(options)];
  const root = writeFiles(first.open(OWNERS[0]).enter(), { a: "" });
  expect(readdirSync(second.open(OWNERS[1]).enter())).toEqual(["a"]);
  expect(second.open(ANN).takeNotice()).toBeUndefined();

  utimesSync(join(root, "../created"), 1, 1);
  expect(readdirSync(second.open(ANN).enter())).toEqual([]);
  const told = (workspaces) => OWNERS.map((owner) => workspaces.open(owner).takeNotice() !== undefined);
  expect(told(first)).toEqual([true, true, false]);
  expect(told(second)).toEqual([false, false, false]);
});

test("a project that is not a folder is a usage error", async () => {
  await expect(makeWorkspaces({ project: join(scratch(), "none") })).rejects.toMatchObject({ code: "USAGE" });
});

const LOSS = "/tmp has been emptied";

describeWith("bwrap", "what commands leave behind", () => {
  test.each(["touch /tmp/a", "sleep 300 &"])(
    "after `%s`, the idle timeout is reported once",
    async (line) => {
      const folder = scratch();
      const workspaces = await makeWorkspaces({ folder, sandbox: { idleTimeout: 50 } });
      const [ann, bob] = [
        await toolsIn(workspaces.open(ANN)),
        await toolsIn(workspaces.open({ user: "bob", sessionId: "b" })),
      ];
      await Promise.all([ann.bash(line), bob.bash("touch a")]);
      await until(() => readdirSync(join(folder, "v1/tmp")).length === 0);
      expect(await ann.bash("true")).toContain(LOSS);
      expect([ann.workspace.takeNotice(), bob.workspace.takeNotice()]).toEqual([undefined, undefined]);
    },
  );

  test("a replica that takes over tells the model, and the first one lets go", async () => {
    const folder = scratch();
    const [first, second] = [await makeWorkspaces({ folder }), await makeWorkspaces({ folder })];
    const { bash, workspace } = await toolsIn(first.open(ANN));
    const sleep = markedSleep();
    await bash(`touch /tmp/a; ${sleep.command} &`);
    await until(sleep.isRunning);
    expect(workspace.takeNotice()).toBeUndefined();
    expect(second.open(ANN).takeNotice()).toContain(LOSS);
    expect(await bash("test -e /tmp/a || echo gone")).toBe("gone");
    await until(() => !sleep.isRunning());
  });
});
