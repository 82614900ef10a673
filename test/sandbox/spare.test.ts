// The next sandbox starts ahead of its command, and is used only if it still covers what it should.
import { afterEach, expect, test } from "bun:test";
import { linkSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { childrenOf, readProc } from "../../src/sandbox/processes.ts";
import { startShell } from "../../src/sandbox/shell.ts";
import { makeBundle, until } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterEach(closeWorkspaces);

/** The first process of each sandbox in this folder whose shell is ready, which is when it has started its `cat`. */
const shellsIn = (root) =>
  readdirSync("/proc")
    .filter((pid) => readProc(`${pid}/cmdline`).includes(`--chdir\0${root}\0`))
    .flatMap((pid) => childrenOf(Number(pid)))
    .filter((pid) => childrenOf(pid).length > 0);

async function withSpare() {
  const files = { ".env": "KEY=canary", "src/a": "text", ".codex/a": "old", "vault/a": "canary" };
  const bundle = makeBundle({ "policies/approval.json": { deny: ["read(vault/**)", "read(**/*.key)"] } });
  const project = await inProject(files, { bundle });
  await project.bash("touch /dev/shm/left");
  await until(() => shellsIn(project.root).length === 1);
  const [shell] = shellsIn(project.root);
  const startOf = (stat) => stat.split(" ")[21];
  const started = startOf(readProc(`${shell}/stat`));
  async function run(command) {
    const [stat, ...lines] = (await project.bash(`cat /proc/1/stat; ${command}`)).split("\n");
    return { wasSpare: startOf(stat) === started, text: lines.join("\n") };
  }
  return { ...project, run };
}

describeWith("bwrap", "a spare sandbox", () => {
  test("runs the next command, has nothing of the last, and ends with the conversation", async () => {
    const { root, run } = await withSpare();
    writeFileSync(join(root, "src/a"), "new");
    expect(await run("ls /dev/shm; cat src/a")).toEqual({ wasSpare: true, text: "new" });
    await until(() => shellsIn(root).length === 1);
    await closeWorkspaces();
    expect(shellsIn(root)).toEqual([]);
  });

  const CHANGES = {
    added: (root) => writeFileSync(join(root, "src/.env"), "KEY=canary"),
    replaced(root) {
      writeFileSync(join(root, "draft"), "KEY=canary");
      renameSync(join(root, "draft"), join(root, ".env"));
    },
    "unlinked and linked again"(root) {
      linkSync(join(root, ".env"), join(root, "aside"));
      rmSync(join(root, ".env"));
      renameSync(join(root, "aside"), join(root, ".env"));
    },
  };
  test.each(Object.keys(CHANGES))("is not used once a secret file has been %s", async (change) => {
    const { root, run } = await withSpare();
    CHANGES[change](root);
    const { text } = await run("cat .env src/.env");
    expect(text).toContain("Permission denied");
    expect(text).not.toContain("canary");
  });

  test("is not used once a denied file has been added", async () => {
    const { root, run } = await withSpare();
    writeFileSync(join(root, "src/a.key"), "canary");
    expect((await run("cat src/a.key")).text).toContain("Permission denied");
  });

  // Had it been away while the spare started, the mount would be on a folder that bubblewrap made in its place.
  test("is not used once a denied folder has been away", async () => {
    const { root, run } = await withSpare();
    renameSync(join(root, "vault"), join(root, "aside"));
    renameSync(join(root, "aside"), join(root, "vault"));
    const text = expect.stringContaining("Permission denied");
    expect(await run("cat vault/a")).toEqual({ wasSpare: false, text });
  });

  test.each([".claude", ".codex"])("is not used once the protected folder %s is a new one", async (name) => {
    const { root, run } = await withSpare();
    rmSync(join(root, name), { recursive: true, force: true });
    mkdirSync(join(root, name));
    expect((await run(`touch ${name}/b`)).text).toContain("Read-only file system");
  });

  test("ends when it is killed while a helper is still making its mounts", async () => {
    const wrapper = ["bash", "--norc", "-c", 'sleep 300; exec "$@"', "bash"];
    const env = { PATH: process.env.PATH };
    const shell = startShell({ wrapper, hasNamespace: true, fds: [], cwd: "/", env, limits: {} });
    await until(() => childrenOf(shell.pid).length > 0);
    await shell.kill();
    expect(readProc(`${shell.pid}/stat`)).toBe("");
  });
});
