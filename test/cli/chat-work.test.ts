import { expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until, writeFiles } from "../support/ab.ts";
import { calling, quoteResults } from "../support/agent.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";
import { CTRL_C, setUpChat } from "./terminal.ts";

const DOWN = "\x1b[B";
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const AUTOPILOT = ["--trust", "--approval", "autopilot"];
const said = ({ messages }) => messages.flatMap(({ role, text }) => (role === "user" ? text : [])).join("\n");

test("a message steers the turn, a command waits for its end, and a stop loses neither", async () => {
  const { promise: hold, resolve } = Promise.withResolvers();
  const { open, model, project } = setUpChat([
    { text: "Listing.", ...calling("todo", { list: "- [x] look\n- [ ] fix" }), hold },
    { text: "Half", hold: FOREVER },
    "Done.",
  ]);
  writeFiles(project, { "CLAUDE.md": "Use tabs." });
  const chat = open();
  await chat.sees("Follows CLAUDE.md");
  await chat.send("go");
  await chat.sees("Listing.");
  chat.type("use b\r");
  await chat.sees("queued: use b");
  resolve();
  await chat.sees("To do 1 of 2 done\n  ☑ look\n  ☐ fix\n\n› use b\n\nHalf");
  expect(model.requests[0].system).toContain("Use tabs.");
  expect(model.requests[1].messages.slice(-2)).toMatchObject([{ role: "tool" }, { text: "use b" }]);

  chat.type("and c\r!pwd\r");
  await chat.sees("queued: and c\n  queued: !pwd");
  chat.type(CTRL_C);
  await chat.sees("› and c\n\nStopped.");
  await until(() => /─\n› !pwd/.test(chat.text()));
  chat.type(CTRL_C);
  await chat.send("go on");
  await chat.sees("Done.");
  expect(said(model.requests.at(-1))).toMatch(/^go\nuse b\nand c\W+go on$/);
});

test("plan mode refuses every change, a subagent's too, and keeps the request's start", async () => {
  const tool = (risk) =>
    `export default { description: "x", risk: "${risk}", input: { type: "object" }, run: () => "ran ${risk}" };`;
  const write = { tool: "write", args: { path: "new.txt", content: "x" } };
  const calls = [
    write,
    { tool: "bash", args: { command: "echo x > new.txt" } },
    { tool: "remember", args: { content: "x" } },
    { tool: "change", args: {} },
    { tool: "mcp__all__toggle-simulated-logging", args: {} },
    { tool: "mcp__all__echo", args: { message: "hi" } },
    { tool: "look", args: {} },
    { tool: "bash", args: { command: "cat a.txt | wc -c" } },
    { tool: "task", args: { agent: "scout", prompt: "look" } },
  ];
  const { open, model, project } = setUpChat(
    (request) => {
      const { last, system } = request;
      if (system.includes("You scout."))
        return last.role === "tool" ? quoteResults(request) : { calls: [write] };
      if (last.role === "tool") return "Ended.";
      return last.text.endsWith("hello")
        ? "Hello."
        : { calls: last.text.endsWith("do it") ? [write] : calls };
    },
    {
      "tools/change.ts": tool("medium"),
      "mcp.json": { mcpServers: { all: { command: join(PROGRAMS_BIN, "mcp-server-everything") } } },
      "tools/look.ts": tool("low"),
      "subagents/scout.md": "---\ndescription: Looks\n---\nYou scout.",
    },
  );
  writeFiles(project, { "a.txt": "12345" });
  const chat = open(AUTOPILOT);
  await chat.send("hello");
  await chat.sees("Hello.");
  await chat.send("/plan think");
  await chat.sees("Ended.");
  await chat.sees("✓ task scout: look\n  │ ✗ write new.txt");
  await chat.sees("  plan mode · ");
  const { messages } = model.requests.at(-1);
  const results = messages
    .flatMap(({ calls }) => calls)
    .map(({ id }) => messages.find(({ callId }) => callId === id).text);
  const denied = expect.stringContaining("plan mode is on");
  expect(results).toEqual([denied, denied, denied, denied, denied, "Echo: hi", "ran low", "5", denied]);
  expect(existsSync(join(project, "new.txt"))).toBe(false);

  await chat.send("/plan ");
  await chat.send("do it");
  await chat.sees("✓ write new.txt");
  const [first, ...later] = model.requests.filter(({ system }) => !system.includes("You scout."));
  for (const { system, tools } of later)
    expect({ system, tools }).toEqual({ system: first.system, tools: first.tools });
  expect(said(later.at(-1))).toMatch(/Plan mode is on.*think.*Plan mode is off.*do it/s);
});

test("/model, /cost and /resume", async () => {
  const { open, model } = setUpChat(({ last }) => ({
    text: `Got ${last.text}.`,
    usage: { input: 1_000_000, output: 0 },
  }));
  const chat = open(["--trust", "--price", "input=2,output=0", "--context-window", "9000000"]);
  const steps = [
    ["/cost", "No model call"],
    ["first", "Got first."],
    ["/model nowhere/x", "error:"],
    ["/model ", "claude-sonnet-4-6, with a context of 9.0M"],
    ["/model openai-compatible/mock", "Switched to openai-compatible/mock"],
    ["more", "Got more."],
    ["/cost", "This session: at least $2.00"],
    ["/new", "new conversation"],
    ["second", "Got second."],
    ["/new", "Got second.\n\n› /new\n\nThis is a new"],
    ["/resume ", "Esc cancels"],
  ];
  for (const [line, answer] of steps) {
    await chat.send(line);
    await chat.sees(answer);
  }
  expect(model.requests.slice(0, 2).map(({ format }) => format)).toEqual(["anthropic", "chat"]);
  expect(chat.text()).toMatch(/second +just now\n +first +just now/);
  chat.type(`${DOWN}\r`);
  await until(() => /Resumed ses_.*Got first\..*Got more\./s.test(chat.text()));
  await chat.send("third");
  await chat.sees("Got third.");
  expect(said(model.requests.at(-1))).toBe("first\nmore\nthird");
});

test("@ completes and attaches what may be read, and ! tells the model its output", async () => {
  const { open, model, project } = setUpChat(({ messages }) => `Reply ${messages.length}.`, {
    "policies/approval.json": { deny: ["read(private/**)", "bash(rm *)"] },
  });
  writeFiles(project, { "src/my notes.txt": "the notes", "notes.env": "KEY=1", "private/notes.txt": "hush" });
  writeFileSync(join(project, "dot.png"), PIXEL, "base64");
  symlinkSync("notes.env", join(project, "notes.link"));
  const chat = open();
  await chat.idle();
  chat.type("see @notes");
  await chat.sees("src/my notes.txt");
  expect(chat.text()).not.toMatch(/notes\.(env|link)|private/);
  chat.type("\t");
  await chat.sees('see @"src/my notes.txt"');
  chat.type("and @dot.png, @alice.\r");
  await chat.sees("attached src/my notes.txt\n  attached dot.png\n\nReply 1.");
  expect(model.requests[0].last).toMatchObject({
    text: expect.stringContaining("the notes"),
    images: 1,
  });

  const steps = [
    ["@notes.env ", "may hold secrets"],
    ["@private/notes.txt ", "read(private/**)"],
    ["!rm dot.png", "Denied"],
    ["!echo $((6 * 7)) | tee out.txt; exit 3", "  42\n  [Exit status 3.]"],
  ];
  for (const [line, answer] of steps) {
    await chat.send(line);
    await chat.sees(answer);
  }
  expect(readFileSync(join(project, "out.txt"), "utf8")).toBe("42\n");
  expect(model.requests).toHaveLength(1);
  await chat.send("why?");
  await until(() => model.requests.length === 2);
  expect(said(model.requests[1])).toMatch(/!echo.*<command-output>\n42\n.*why\?$/s);
  expect(said(model.requests[1])).not.toMatch(/hush|KEY=1/);
});

test("Ctrl-Z gives the shell its terminal, and fg brings the screen back", async () => {
  const chat = setUpChat("Hello there.").shell();
  chat.type("$CHAT --trust\r");
  await chat.send("hi");
  await chat.sees("Hello there.");
  await chat.idle();
  chat.type("a draft\x1a");
  await until(() => /Stopped.*shell>/s.test(chat.text()));
  chat.type("echo $((6 * 7)); fg\r");
  await until(() => /\n42\n.*Hello there\..*› a draft/s.test(chat.text()));
  chat.type(" more\r");
  await chat.sees("› a draft more\n\nHello there.");
  await chat.idle();
  chat.type("\x04");
  await until(() => /To go on.*shell>/s.test(chat.text()));
  chat.child.kill("SIGKILL");
});

test("a resumed session shows a subagent's steps and a ! command's output", async () => {
  const { open } = setUpChat(
    ({ system, last }) => {
      if (last.role === "tool") return "Ended.";
      const call = system.includes("You scout.")
        ? { tool: "glob", args: { pattern: "*.md" } }
        : { tool: "task", args: { agent: "scout", prompt: "look" } };
      return { calls: [call] };
    },
    { "subagents/scout.md": "---\ndescription: Looks\n---\nYou scout." },
  );
  const chat = open(AUTOPILOT);
  await chat.send("go");
  await chat.sees("\nEnded.");
  await chat.send("!echo $((6 * 7))");
  await chat.sees("\n  42");
  await chat.exit();
  const again = open([...AUTOPILOT, "-c"]);
  await again.sees("✓ task scout: look\n  │ ✓ glob *.md");
  await again.sees("› !echo $((6 * 7))\n  42");
});

test("a resize draws the window again, and leaves the scrollback alone", async () => {
  const rows = Array.from({ length: 40 }, (_, at) => `- row ${at}.`);
  const chat = setUpChat(rows.join("\n")).shell();
  const resize = async (columns) => {
    chat.screen.resize(columns, 24);
    chat.child.terminal.resize(columns, 24);
    await until(() => chat.text().match(/^─+$/gm)?.join() === Array(2).fill("─".repeat(columns)).join());
  };
  const times = (text) => chat.text().split(text).length - 1;
  chat.type("echo before-$((6 * 7)); $CHAT --trust\r");
  await chat.idle();
  await resize(90);
  expect([times("before-42"), times("/help")]).toEqual([1, 1]);
  await chat.send("go");
  await chat.sees("row 39.");
  await chat.idle();
  await resize(100);
  expect(["before-42", ...rows].filter((text) => times(text) !== 1)).toEqual([]);
  await resize(60);
  expect(["before-42", ...rows].filter((text) => times(text) === 0)).toEqual([]);
});

test("/cost says so when a prompt was not counted", async () => {
  const chat = setUpChat({ text: "Hello.", usage: { input: 0, output: 0 } }).open();
  await chat.send("hi");
  await chat.sees("Hello.");
  await chat.send("/cost");
  await chat.sees("This session: at least $");
});
