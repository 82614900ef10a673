import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../src/store/open.ts";
import { runAb, scratch, until, writeFiles } from "../support/ab.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { COMMIT, contentsOf, shell } from "../support/trees.ts";
import { CTRL_C, setUpChat } from "./terminal.ts";

const ALLOWED = ["--trust", ...["bash", "edit", "write", "read"].flatMap((tool) => ["--allow", tool])];
const call = (tool, args) => ({ calls: [{ tool, args }] });
const bash = (command) => call("bash", { command });
const prompts = ({ messages }) =>
  `Heard ${messages.flatMap(({ role, text }) => (role === "user" ? text : []))}.`;

/** The mock picks a list's reply by the conversation's length, which a rewind takes back. */
const inOrder = (replies) => (request) => {
  const reply = replies.shift();
  return typeof reply === "function" ? reply(request) : reply;
};

/** Sends a command, agrees, and waits until it is done. */
async function confirm(chat, command) {
  const done = () => chat.text().split("Went back").length;
  const before = done();
  await chat.send(command);
  await chat.answer("y");
  await until(() => done() > before);
}

test("a bad change through edit and bash is shown, undone to the byte, and redone", async () => {
  const { open, project } = setUpChat(
    inOrder([
      "Hello.",
      call("edit", { path: "src/main.c", old: "return 0", new: "return 1" }),
      call("write", { path: "new/deep/file.txt", content: "new\n" }),
      bash(
        "rm -r docs; mv src/util.c src/tool.c; chmod -x run.sh; ln -sfn src link; printf '\\0\\1' >> logo.bin; " +
          "sed -i s/draft/spoilt/ notes.txt src/main.c; echo x > a.log",
      ),
      "All done.",
      prompts,
    ]),
  );
  writeFiles(project, {
    "src/main.c": "// draft\nreturn 0;\n",
    "src/util.c": "util\r\n",
    "docs/a/b.md": "文档",
  });
  shell(
    project,
    `git init -q; echo '*.log' > .gitignore; echo : > run.sh; chmod 750 run.sh; ln -s docs link;
    head -c 5000 /dev/urandom > logo.bin; sleep 0.02; ${COMMIT}; echo 1 >> run.sh;
    git -c user.name=t -c user.email=t@example.com stash -q; echo draft > notes.txt; git add notes.txt; echo 2 >> notes.txt`,
  );
  const [good, git] = [contentsOf(project), contentsOf(join(project, ".git"))];
  const chat = open(ALLOWED);
  await chat.send("/undo");
  await chat.sees("There is nothing to undo.");
  await chat.send("hi");
  await chat.sees("Hello.");
  await chat.send("wreck it");
  await chat.sees("All done.");
  const bad = contentsOf(project);

  await chat.send("/diff");
  await chat.sees("a.log: ignored");
  for (const shown of [
    "│ + return 1;",
    "logo.bin (binary)",
    "docs/a/b.md (deleted)",
    "link to docs → link to src",
  ]) {
    expect(chat.text()).toContain(shown);
  }
  await chat.send("/undo");
  await chat.sees('Go back to before "wreck it"?');
  expect(chat.text()).toMatch(/bring back +src\/util.c/);
  expect(chat.text()).toContain("Left as they are\n  a.log: ignored, so no copy is kept\n\n");
  await chat.answer("n");
  await chat.sees("Nothing was changed.");
  expect(contentsOf(project)).toEqual(bad);

  await confirm(chat, "/undo");
  expect(contentsOf(project)).toEqual({ ...good, "a.log": bad["a.log"] });
  await confirm(chat, "/redo");
  expect(contentsOf(project)).toEqual(bad);
  await confirm(chat, "/rewind 1");
  await chat.send("again");
  await chat.sees("Heard hi,again.");
  expect(contentsOf(join(project, ".git"))).toEqual(git);
});

test("a -p run is undone later, the user's edit stays unseen by the model, and deleting the session leaves nothing", async () => {
  const { open, project, model, bundle, home } = setUpChat(
    inOrder([
      call("read", { path: "b.txt" }),
      bash("echo agent | tee a.txt b.txt"),
      call("read", { path: "a.txt" }),
      "Done.",
      call("write", { path: "a.txt", content: "blind" }),
      ({ last }) => `Result: ${last.isError}`,
    ]),
  );
  writeFiles(project, { "a.txt": "A", "b.txt": "B" });
  const env = { ...model.env, HOME: home };
  const args = ["agent", "--bundle", bundle, "--model", MODELS.anthropic, ...ALLOWED, "-p", "change"];
  const run = await runAb([...args, "--output-format", "json"], { env, cwd: project });
  writeFiles(project, { "a.txt": "agent\n", "b.txt": "mine" });

  const chat = open([...ALLOWED, "-c"]);
  await chat.sees("Done.");
  await chat.send("/rewind");
  await chat.sees("Go back to before which?");
  chat.type("1\r");
  await chat.sees("b.txt: changed by someone else since");
  await chat.answer("y");
  await chat.sees("restored 1 path.");
  await chat.send("overwrite");
  await chat.sees("Result: true");
  expect(["a.txt", "b.txt"].map((name) => readFileSync(join(project, name), "utf8"))).toEqual(["A", "mine"]);
  await chat.exit();

  const { sessionId } = JSON.parse(run.stdout);
  const store = await openStore({ home: join(home, ".ab") });
  const [{ changes }] = await store.checkpoints.since(sessionId, 0);
  await runAb(["sessions", "delete", sessionId], { env });
  expect(await store.checkpoints.since(sessionId, 0)).toEqual([]);
  await expect(store.checkpoints.content(sessionId, changes[0].before.digest)).rejects.toThrow("no copy");
  await store.close();
});

test("a command that was stopped is undone too", async () => {
  const { open, project } = setUpChat([bash("rm a.txt; sleep 60")]);
  writeFiles(project, { "a.txt": "A" });
  const chat = open(ALLOWED);
  await chat.send("go");
  await until(() => !existsSync(join(project, "a.txt")));
  chat.type(CTRL_C);
  await chat.sees("Stopped.");
  await confirm(chat, "/undo");
  expect(readFileSync(join(project, "a.txt"), "utf8")).toBe("A");
  expect(chat.text()).toContain("restored 1 path.");
});

test("a bundle's tool and a hook that formats an edit get checkpoints", async () => {
  const writing = (name) => `require("node:fs").appendFileSync(\`\${PROJECT}/${name}\`, "more")`;
  const project = scratch({ "a.txt": "A", "b.txt": "B" });
  const top = `const PROJECT = ${JSON.stringify(project)};\n`;
  const { model, bundle, home } = setUpChat(
    [call("stamp", {}), call("write", { path: "c.txt", content: "C" }), "Done."],
    {
      "tools/stamp.ts": `${top}export default { description: "Stamps", input: { type: "object" }, run() { ${writing("a.txt")}; return "ok"; } };`,
      "hooks/tool/after.ts": `${top}export default ({ toolName }) => { if (toolName === "write") ${writing("b.txt")}; };`,
    },
  );
  const args = [
    "--bundle",
    bundle,
    "--model",
    MODELS.anthropic,
    ...ALLOWED,
    "--allow",
    "stamp",
    "--output-format",
    "json",
  ];
  const run = await runAb(["agent", ...args, "-p", "go"], {
    env: { ...model.env, HOME: home },
    cwd: project,
  });
  const store = await openStore({ home: join(home, ".ab") });
  const checkpoints = await store.checkpoints.since(JSON.parse(run.stdout).sessionId, 0);
  await store.close();
  expect(checkpoints.map(({ changes }) => changes.map(({ path }) => path))).toEqual([
    ["a.txt"],
    ["b.txt", "c.txt"],
  ]);
});

test("the list names all that will not come back, whatever changed it", async () => {
  const { open, project } = setUpChat(
    inOrder([
      call("edit", { path: "out/by-edit/a.txt", old: "A", new: "B" }),
      call("edit", { path: "big.txt", old: "start", new: "begin" }),
      bash("rm cache/deep/a.txt; echo B > src/a.txt"),
      bash("rm docs/a.txt; echo B > killed.txt; sleep 60"),
    ]),
  );
  const files = [
    "out/by-edit/a.txt",
    "cache/deep/a.txt",
    "still/a.txt",
    "src/a.txt",
    "docs/a.txt",
    "killed.txt",
  ];
  writeFiles(project, {
    ...Object.fromEntries(files.map((path) => [path, "A"])),
    ".gitignore": "out\ncache\nstill\n",
    "big.txt": `start${"x\n".repeat(5 << 20)}`,
  });
  const killed = open(ALLOWED);
  await killed.send("go");
  await until(() => readFileSync(join(project, "killed.txt"), "utf8") === "B\n");
  killed.child.kill("SIGKILL");
  await killed.child.exited;

  const chat = open([...ALLOWED, "-c"]);
  await chat.sees("The call was interrupted");
  await chat.send("/undo");
  await chat.sees("Go back to before");
  expect(/^Files\n.*?\n\n/ms.exec(chat.text())[0].trim().split("\n")).toEqual([
    "Files",
    "  restore     src/a.txt",
    "Left as they are",
    "  big.txt: larger than 8 MiB, so no copy is kept",
    "  out/by-edit/a.txt: ignored, so no copy is kept",
    "  cache/: ignored, so no copy is kept of what changed in it",
    "  docs/: something was removed from it, of which no copy is kept",
    "  killed.txt: changed by you, or by a process with no checkpoint",
    "  out/: ignored, so no copy is kept of what changed in it",
  ]);
});
