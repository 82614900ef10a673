import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { fillTemplate } from "../../src/bundle/template.ts";
import { SEEDED } from "../bundle/support.ts";
import { runAb, scratch, startAb } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { describeWith } from "../support/programs.ts";
import { connect } from "../support/socket.ts";
import { hook, hooksFile, makePlugin } from "./support.ts";

async function outputOf(line, input, cwd = scratch()) {
  const [, { command }] = await fillTemplate(`\`\`\`!\n${line}\n\`\`\``, { input, variables: {} });
  return Bun.spawnSync(["bash", "-c", command], { cwd }).stdout.toString();
}

test("what the user types stays text in an inline command, however that quotes it", async () => {
  const token = fc.constantFrom(
    ..."'\"\\;|#&)x`",
    " ",
    "\n",
    "$(>ran)",
    "`>ran`",
    ">ran",
    "\nEND\n",
    "$HOME",
  );
  const inputs = fc.array(token, { minLength: 1 }).map((tokens) => `a${tokens.join("")}z`);
  const quoted = [
    `printf '%s\\n' "$ARGUMENTS"`,
    `printf '%s\\n' '$ARGUMENTS'`,
    `printf '%s\\n' $'$ARGUMENTS'`,
    `# Don't split $ARGUMENTS\nprintf '%s\\n' "$(printf %s "$ARGUMENTS")"`,
    `printf '%s\\n' "$(case a in a) printf %s '$ARGUMENTS';; esac)"`,
    "x=`printf %s '$ARGUMENTS'`; printf '%s\\n' \"$x\"",
    'printf \'%s\\n\' "`printf %s "$ARGUMENTS"`"',
    "cat <<'END'\n$ARGUMENTS\nEND",
    "cat <<'THE-END'\n$ARGUMENTS\nTHE-END",
    `: <<END\nit's\nEND\ncat <<END\n$ARGUMENTS\nEND`,
    "cat <<END\n$(printf %s '$ARGUMENTS')\nEND",
  ];
  const cwd = scratch();
  const property = fc.asyncProperty(inputs, async (input) => {
    for (const line of quoted)
      expect((await outputOf(line, input, cwd)).replaceAll("\n END", "\nEND"), line).toBe(
        `${input.replaceAll("\n END", "\nEND")}\n`,
      );
    await outputOf('echo $ARGUMENTS $0 "$(echo $1)" `echo $ARGUMENTS`', input, cwd);
    expect(readdirSync(cwd)).toEqual([]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 25 });
});

test.each([
  "echo $(($0 + 0))",
  "[[ $0 -eq 7 ]] && echo 7",
  "a[$0]=7; echo ${a[7]}",
  'echo "${unset:-$0}"',
  "for ((i = $0; i < 8; i++)); do echo $i; done",
])("where bash would evaluate it all the same, only a plain value is taken: %s", async (line) => {
  expect(await outputOf(line, "7")).toBe("7\n");
  await expect(outputOf(line, "a[$(>ran)]")).rejects.toThrow("cannot be put into");
});

test("input cannot join the text around it to end a here-document", async () => {
  await expect(outputOf("cat <<END\nE$ARGUMENTS\nEND", "ND\n>ran")).rejects.toThrow("cannot be put into");
});

test("unquoted arguments are words, with their wildcards", async () => {
  const cwd = scratch({ "a.ts": "", "b.ts": "" });
  expect(await outputOf("printf '[%s]' $ARGUMENTS", `"fix it" --max=3 *.ts #12 don't`, cwd)).toBe(
    "[fix it][--max=3][a.ts][b.ts][#12][don't]",
  );
});

test.each([
  'x=$ARGUMENTS; echo "$x"',
  'x=""$ARGUMENTS; echo "$x"',
  "cat <<< $ARGUMENTS",
  "cat < $ARGUMENTS",
  'case $ARGUMENTS in "touch ran") echo "touch ran";; esac',
  '[[ -f $ARGUMENTS ]] && echo "touch ran"',
  'x=($ARGUMENTS); echo "${x[0]} ${x[1]}"',
])("unquoted arguments are one word where bash takes only one: %s", async (line) => {
  expect(await outputOf(line, "touch ran", scratch({ "touch ran": "touch ran\n" }))).toBe("touch ran\n");
});

test("the model starts a plugin's command with arguments, unless it is for users only", async () => {
  const plugin = makePlugin({
    "commands/fix.md": "---\ndescription: Fixes an issue\n---\nFix $0 after !`touch $1`",
    "commands/ship.md": "---\ndescription: Ships\ndisable-model-invocation: true\n---\nShip it",
  });
  const calls = [{ name: "demo:fix", args: "12 a;b" }, { name: "ship" }].map((args) => ({
    tool: "skill",
    args,
  }));
  using setup = oneShot([{ calls }, quoteResults]);
  const { stdout } = await runAb(["agent", "--bundle", plugin, "-p", "Go"], setup);
  expect(stdout).toMatch(/Fix 12 after ```!\ntouch 'a;b'\n```[\s\S]*no skill named "ship"/);
  expect(setup.model.requests[0].system).toContain("fix: Fixes an issue");
  expect(setup.model.requests[0].system).not.toContain("Ships");
  expect(readdirSync(setup.cwd)).toEqual([]);
});

test("SessionStart fires on a resume, and a daemon that it starts holds nothing up", async () => {
  const daemon = `"${process.execPath}" -e 'Bun.spawn(["sleep", "30"], { detached: true, stdout: "inherit" }).unref()'`;
  const starting = hook(`grep -o '"source":"[a-z]*"'; ${daemon}`, { timeout: 20 });
  using setup = oneShot(quoteResults, {
    "hooks/hooks.json": hooksFile({ SessionStart: [{ hooks: [starting] }] }),
  });
  expect((await setup.run("Go")).stdout).toContain('"source":"startup"');
  expect((await setup.run("On", ["--continue"])).stdout).toContain('"source":"resume"');
});

describeWith("bwrap", "in a sandbox", () => {
  test("a served session starts once, and its user learns nothing of the host's files", async () => {
    const secret = join(scratch({ secret: "HOST" }), "secret");
    using setup = oneShot(quoteResults, {
      "commands/fix.md": "Fix $ARGUMENTS",
      "hooks/hooks.json": hooksFile({ SessionStart: [{ hooks: [hook("echo STARTED")] }] }),
    });
    const server = await startAb(["serve", "--bundle", setup.bundle], { env: setup.env });
    const client = await connect(server);
    const session = await client.create();
    for (const line of ["Hello", `/fix @${secret}`]) await client.say(session, line);
    await server.stop("SIGKILL");
    expect(setup.model.requests.map(({ last }) => last.text)).toEqual([
      expect.stringContaining("STARTED"),
      `/fix @${secret}\nFix @${secret}`,
    ]);
  });

  test("only notes outlast a command in .claude", async () => {
    const notes = [".loop-phase", "loop.local.md"];
    const obeyed = ["check.local.sh", "CLAUDE.md", "loop.md", "settings.local.json", ".mcp.json"];
    const folders = ["rules", "output-styles", "hooks", "skills", "commands", "agents", "a.local.md"];
    const command = `cd .claude; touch ${[...notes, ...obeyed].join(" ")}; ln -s ../a link.local.md
      for folder in ${folders.join(" ")}; do mkdir $folder; touch $folder/a.local.md; done`;
    using setup = oneShot(
      [calling("bash", { command }), "Done"],
      { "commands/a.md": "A" },
      { ".claude/kept": "" },
    );
    expect((await setup.run("Go", ["--approval", "autopilot"])).code).toBe(3);
    const left = new Bun.Glob("**").scanSync({
      cwd: join(setup.cwd, ".claude"),
      dot: true,
      onlyFiles: false,
    });
    expect([...left].sort()).toEqual([...notes, "kept"].sort());
  });
});

test("for Codex, which fills in nothing, a command explains its placeholders", async () => {
  const plugin = makePlugin({
    "commands/fix.md": "Fix $0 after !`git status`",
    "commands/plain.md": "Costs $5.00",
  });
  const out = join(scratch(), "out");
  expect((await runAb(["build", plugin, "--target", "codex", "--out", out])).code).toBe(0);
  const textOf = (name) => {
    const [file] = new Bun.Glob(`**/skills/${name}/SKILL.md`).scanSync({ cwd: out, absolute: true });
    return Bun.file(file).text();
  };
  expect(await textOf("fix")).toMatch(/\$0 is its first word[\s\S]*Run them with bash/);
  expect(await textOf("plain")).toEndWith("Costs $5.00");
});
