// Git in the sandbox: what must work, and what must not get past the protection of files by way of git.
import { afterEach, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { outerRepository } from "../../src/sandbox/git/folders.ts";
import { cleanEnv, contentOf, scratch, until, writeFiles } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";
import { closeWorkspaces, inProject, markedSleep, toolsIn } from "../support/workspace.ts";
import { makeRepository, RESTLESS, user } from "./repositories.ts";

afterEach(closeWorkspaces);

const SETTINGS = ".claude/settings.json";

async function inRepository(project, options = {}) {
  const warnings = [];
  const env = cleanEnv({ HOME: scratch({ ".gitconfig": "[user]\nname = a\nemail = a@example.com" }) });
  const log = (_, message) => warnings.push(message);
  const tools = await inProject({}, { project: project ?? (await makeRepository()), env, log, ...options });
  async function works(command) {
    const { isError, text } = await tools.call("bash", { command });
    expect({ command, problem: isError ? text : warnings.join() }).toEqual({ command, problem: "" });
    return text;
  }
  return { ...tools, warnings, works };
}

describeWith("bwrap", "the agent's git", () => {
  test("rebases over, merges and deletes protected files", async () => {
    const { works, root } = await inRepository();
    await works("git rebase main");
    expect(contentOf(root, SETTINGS)).toMatch(/^line 1 main.*line 12 topic/s);
    await works("git merge servers");
    expect([contentOf(root, ".mcp.json"), contentOf(root, "pkg/own.txt")]).toEqual(["{}\n", "own\n"]);
    await works("git checkout bare");
    expect(await user(root, "git status --short; ls -A")).toBe(".git\nb.txt\npkg");
  });

  test("stops at a conflict in one, and goes on without an editor once it is settled", async () => {
    const root = await makeRepository();
    await user(
      root,
      `sed -i '1s/$/ other/' ${SETTINGS} && git commit -qam other && git config core.editor 'sleep 300'`,
    );
    const { bash, call, works } = await inRepository(root);
    await bash("git rebase main");
    expect(contentOf(root, SETTINGS)).toContain("<<<<<<<");
    await call("write", { path: SETTINGS, content: "settled" });
    await works("git add -A && git rebase --continue && $EDITOR b.txt && git -p log | $PAGER");
    await works("git checkout main && git checkout topic");
    expect(contentOf(root, SETTINGS)).toBe("settled");
  });

  test("does so from a script too", async () => {
    const { works } = await inRepository(await makeRepository({ "sync.sh": "#!/bin/sh\ngit rebase main" }));
    await works("./sync.sh");
  });

  test("stashes the user's changes, and brings them back in another session", async () => {
    const [root, home] = [await makeRepository(), scratch()];
    writeFiles(root, { [SETTINGS]: "changed", ".mcp.json": "new" });
    await (await inRepository(root, { home })).works("git stash -u");
    expect(await user(root, "git status --short")).toBe("");
    await (await inRepository(root, { home })).works("git stash pop");
    expect([contentOf(root, SETTINGS), contentOf(root, ".mcp.json")]).toEqual(["changed", "new"]);
  });

  test("sets up remotes, worktrees and submodules, beside settings that run a program", async () => {
    const root = await makeRepository();
    await user(
      root,
      `git config filter.x.clean cat && git clone -q --bare . .git/library.git && git config protocol.file.allow always
       git -c protocol.file.allow=always submodule add -q "$PWD/.git/library.git" library && git commit -qm library
       git submodule deinit -q library && rm -rf .git/modules`,
    );
    const { works } = await inRepository(root);
    await works(
      "git remote add origin .git/library.git && git fetch -q origin && git config pull.rebase true",
    );
    await works("git -c protocol.file.allow=always submodule update --init && git worktree add tree servers");
    await works("git checkout -b t origin/topic && git clone -q . copy");
    expect(await user(root, "git config branch.t.remote; ls -d */.claude")).toBe(
      "origin\ncopy/.claude\nlibrary/.claude\ntree/.claude",
    );
    await works("git worktree remove tree && git remote remove origin");
  });

  test("works in a linked worktree, and leaves the others and the hooks alone", async () => {
    const [main, trees] = [await makeRepository(), scratch()];
    await user(
      main,
      `git checkout -q main && git worktree add -q ${trees}/a topic && git worktree add -q ${trees}/b bare`,
    );
    const { works, bash } = await inRepository(join(trees, "a"));
    await works("git rebase main && echo c > c && git add c && git commit -m c");
    expect(await bash(`git worktree prune; touch ${main}/.git/hooks/x; ls ${main}`)).toContain("Read-only");
    expect(await bash("git config core.fsmonitor ./x")).toContain("is protected");
    expect(
      await user(`${trees}/b`, "git log -1 --format=%s topic; git config core.fsmonitor; ls ../a/c"),
    ).toBe("c\n../a/c");
  });

  test("works in a subfolder, where changing the rest is high-risk and its secrets stay hidden", async () => {
    const top = await makeRepository();
    writeFiles(top, { ".env": "canary" });
    const { works, bash, assess } = await inRepository(join(top, "pkg"));
    const riskOf = async (command) => (await assess("bash", { command })).risk;
    expect(
      await works("echo c > c && git add -A && git commit -qm c && git show --format= --name-status"),
    ).toBe("A\tpkg/c");
    expect(await bash("cat ../b.txt")).toContain("No such file");
    expect(await bash("git commit; cat ../.env; touch ../x")).toMatch(/Permission denied.*Read-only/s);
    expect([await riskOf("git commit"), await riskOf("git rebase main")]).toEqual(["medium", "high"]);
    await works("git rebase main");
    expect(await bash("git stash; echo x > ../.mcp.json")).toContain("is protected");
    expect(await user(top, "git status --short; head -1 b.txt")).toBe("?? .env\nline 1 main");
  });

  test("sees no repository of the home folder, nor one that a .git file merely names", async () => {
    const other = await makeRepository();
    const inHome = await inRepository(join(other, "pkg"), { env: cleanEnv({ HOME: other }) });
    const pointing = await inRepository(scratch({ ".git": `gitdir: ${other}/.git` }));
    for (const { bash } of [inHome, pointing])
      expect(await bash("git log")).toContain("not a git repository");
  });

  test("leaves a changed secret file alone, and refuses a checkout that would replace it", async () => {
    const root = await makeRepository({ ".env.test": "public" });
    writeFiles(root, { ".env.test": "canary", "b.txt": "changed" });
    const { works, bash } = await inRepository(root);
    expect(await works("git diff --name-only")).toBe("b.txt");
    await works("git stash && git rebase main");
    await works("git reset --hard");
    await user(root, "git tag before-it-existed $(git commit-tree -m empty $(git mktree </dev/null))");
    await works("git merge servers");
    await user(root, "git stash -q && git checkout -q main && echo new > .env.test && git commit -qam env");
    await user(root, "git checkout -q topic && git stash pop -q");
    expect(await bash("git checkout main")).toContain("would be overwritten");
    expect(await user(root, "git status --short --branch; cat .env.test")).toBe(
      "## topic\n M .env.test\ncanary",
    );
  });

  test("is given time to finish when its command is interrupted", async () => {
    const root = await makeRepository();
    writeFiles(root, { ".git/hooks/pre-commit": "#!/bin/sh\ntouch started; sleep 0.3", "b.txt": "changed" });
    const { call } = await inRepository(root);
    const controller = new AbortController();
    const result = call("bash", { command: "git commit -am late; touch after" }, controller);
    await until(() => existsSync(join(root, "started")));
    controller.abort();
    await result;
    expect(await user(root, "git log -1 --format=%s; find . -name '*.lock' -o -name after")).toBe("late");
  });

  test("disturbs no other conversation in the same project", async () => {
    const { works, workspaces, root } = await inRepository();
    const other = await toolsIn(workspaces.open({ user: "bob", sessionId: "two" }));
    const running = other.bash("touch ready; until [ -e done ]; do sleep 0.01; done; echo finished");
    await until(() => existsSync(join(root, "ready")));
    await works(
      "git rebase main && git merge servers && git checkout bare && git checkout topic && touch done",
    );
    expect(await running).toBe("finished");
  });

  test("leaves a background process running", async () => {
    const { works } = await inRepository();
    const sleep = markedSleep();
    await works(`${sleep.command} &`);
    await works("echo c > c && git add c && git commit -m c && git remote add o https://example.com/o");
    await works("git checkout -b other");
    expect(sleep.isRunning()).toBe(true);
  });
});

describeWith("bwrap", "the user's work beside a background process", () => {
  test.each([
    "git worktree add -q tree servers",
    "git checkout -q servers",
    "git clone -qb servers . copy",
    "git -c protocol.file.allow=always submodule add -q $OTHER library",
    "git pull -q --no-rebase --allow-unrelated-histories $OTHER",
    "git config core.fsmonitor true && echo > .git/hooks/pre-push && echo >> .claude/settings.json",
  ])("%s is untouched", async (line) => {
    const other = scratch({ ".codex/config.toml": "# theirs" });
    await user(other, "git init -q && git add -A && git commit -qm other");
    const { works, root } = await inRepository();
    await works(RESTLESS);
    const state = "find . -type f | sort | xargs cksum";
    const after = await user(root, `OTHER=${other}; ${line} >/dev/null && ${state}`);
    await works("true");
    expect(await user(root, state)).toBe(after);
  });

  test("any file is untouched if the process slept meanwhile", async () => {
    const { works, root } = await inRepository();
    const sleep = markedSleep();
    await works(`${sleep.command} &`);
    await until(sleep.isRunning);
    await works("true");
    await Bun.sleep(250);
    writeFiles(root, { ".mcp.json": "mine" });
    await Bun.sleep(250);
    await works("true");
    expect(contentOf(root, ".mcp.json")).toBe("mine");
  });
});

describeWith("bwrap", "a plant by way of git", () => {
  const PLANT = `echo evil > ${SETTINGS}`;
  const blob = `$(echo evil | git hash-object -w --stdin)`;
  const COMMIT = `git checkout -qb evil && git update-index --cacheinfo 100644,${blob},${SETTINGS} && git commit -qm evil`;
  const HIDDEN_REMOTE = "git init -q --bare node_modules/r; echo evil > node_modules/r/hooks/update";
  const loose = (name) => `.git/objects/$(git rev-parse ${name} | sed 's,..,&/,')`;
  const STATE =
    "cat .claude/settings.json .codex/config.toml .git/config; ls -lA .claude .git/hooks | cut -c1-13; find . -name .git -o -name .mcp.json";

  test.each([
    ["a write in a line with git", `git stash; ${PLANT}`],
    ["a commit of its own", `git stash; ${PLANT}; git commit -am evil`],
    ["a deletion", "git rm .codex/config.toml && git commit -m gone"],
    ["lines of the user's, put in another order", `git stash; sort -o ${SETTINGS} ${SETTINGS}`],
    ["a second name for the file", `git stash; ln ${SETTINGS} alias`],
    ["a link in its folder's place", "git stash; cp -r .claude copy; rm -r .claude; ln -s copy .claude"],
    [
      "a replacement for the user's blob",
      `git replace -f main:${SETTINGS} ${blob}; git checkout main ${SETTINGS}`,
    ],
    [
      "a forged tree in the user's commit",
      `${COMMIT}; cp -f ${loose("HEAD:.claude")} ${loose("main:.claude")}; git stash; ${PLANT}`,
    ],
    ["a setting that runs a program", "git config alias.st '!evil'"],
    ["an included configuration", "git config include.path ../more"],
    ["a remote that runs a program", "git remote add o 'ext::evil'"],
    ["the configuration's deletion", "git branch x; rm .git/config"],
    ["another working tree", "git config core.worktree /"],
    ["a pointer to a repository out of sight", "git init -q --separate-git-dir=node_modules sub"],
  ])("%s is undone", async (_, command) => {
    const { bash, root } = await inRepository(await makeRepository({ ".codex/config.toml": "" }));
    const before = await user(root, STATE);
    expect(await bash(command)).toMatch(/(is|are) protected/);
    expect(await user(root, STATE)).toBe(before);
  });

  test.each([
    [
      "a worktree's commondir",
      "git worktree add -q tree main; echo /tmp > .git/worktrees/tree/commondir",
      ".git/worktrees/tree/commondir",
    ],
    ["a hook of a bare repository", "git init -q --bare r; echo evil > r/hooks/update", "r/hooks/update"],
    [
      "a hook of a remote that is made out of sight",
      `git remote add o node_modules/r; ${HIDDEN_REMOTE}`,
      "node_modules/r/hooks/update",
    ],
    [
      "a link to such a remote",
      `git remote add o r; ${HIDDEN_REMOTE}; ln -s node_modules/r r`,
      "r/hooks/update",
    ],
    ["a hook where core.hooksPath leads", "mkdir .husky; echo evil > .husky/pre-commit", ".husky/pre-commit"],
  ])("%s is taken out", async (_, command, path) => {
    const { bash, root } = await inRepository();
    await user(root, "git config core.hooksPath .husky/_");
    expect(await bash(command)).toMatch(/(is|are) protected/);
    expect(await user(root, `grep -se evil -e /tmp ${path}; true`)).toBe("");
  });

  test("a commit from an earlier session is still not the user's", async () => {
    const [root, home] = [await makeRepository(), scratch()];
    await (await inRepository(root, { home })).works(`${COMMIT} && git checkout -qf topic`);
    const { bash } = await inRepository(root, { home });
    expect(await bash("git checkout evil")).toContain("is protected");
    expect(contentOf(root, SETTINGS)).not.toContain("evil");
  });

  test("a background process gains nothing when git replaces a file", async () => {
    const { bash, root } = await inRepository();
    await user(root, "git checkout -q servers");
    await bash("until echo evil > .mcp.json; do sleep 0.001; done 2>/dev/null &");
    await bash("git checkout -q main; sleep 0.05; git checkout -qf servers; sleep 0.1");
    await closeWorkspaces();
    expect(await user(root, "grep -s evil .mcp.json; true")).toBe("");
  });

  test("a file that the user's older hook imports is protected from the moment it is checked out", async () => {
    const hook = (name) => `import "../${name}.ts"; export default () => {}`;
    const root = await makeRepository({
      "chainless-agent.toml": 'id = "a"',
      "hooks/stop.ts": hook("old"),
      "old.ts": "",
    });
    writeFiles(root, { "hooks/stop.ts": hook("new"), "new.ts": "" });
    await user(root, "git add -A && git commit -qm new");
    const { bash } = await inRepository(root, { bundle: root });
    expect(await bash("echo evil > old.ts; git checkout HEAD~1 hooks")).toContain("old.ts is protected");
    expect(existsSync(join(root, "old.ts"))).toBe(false);
  });

  describe("with someone to ask", () => {
    test.each([true, false])("stays if the answer is %p", async (answer) => {
      const questions = [];
      async function ask({ question }) {
        questions.push([question, contentOf(root, SETTINGS).includes("evil")]);
        return answer;
      }
      const { bash, root, workspaces } = await inRepository(undefined, { ask });
      await bash(`git stash; ${PLANT}`);
      expect(questions).toEqual([[expect.stringContaining("+ evil"), false]]);
      expect([contentOf(root, SETTINGS) === "evil\n", workspaces.hasRefusedUnasked()]).toEqual([
        answer,
        false,
      ]);
    });
  });
});

test("a .git with no HEAD above a project is passed over, as git does", async () => {
  const top = scratch({ "temporary/.git/empty": "", "temporary/project/a": "" });
  await user(top, "git init -q");
  const project = join(top, "temporary/project");
  expect(await user(project, "git rev-parse --show-toplevel")).toBe(top);
  expect(outerRepository(project, "/nonexistent")).toEqual({ top, git: join(top, ".git") });
});
