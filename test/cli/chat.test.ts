import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../../src/store/open.ts";
import { NO_USAGE, textContent } from "../../src/wire/content.ts";
import { runAb, until, writeFiles } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";
import { CTRL_C, paste, setUpChat, UP } from "./terminal.ts";

const write = (path, content = "text\n") => ({ calls: [{ tool: "write", args: { path, content } }] });
const echo = ({ messages }) => `Reply ${messages.filter(({ role }) => role === "user").length}.`;

test("a prompt, an approval, Ctrl-C, exit and --continue", async () => {
  const edit = { tool: "edit", args: { path: "a.txt", old: "旧", new: "新" } };
  const { open, project } = setUpChat([
    { text: "I will **edit** it.", calls: [edit] },
    "改好了。",
    { text: "Half an answer", hold: FOREVER },
  ]);
  writeFiles(project, { "a.txt": "one\n旧\n" });
  const chat = open();
  await chat.send("请修改");
  await chat.sees("│ + 新");
  expect(chat.text()).toContain("I will edit it.");
  expect(chat.text()).toContain("│ - 旧");
  await chat.answer("y");
  await chat.sees("改好了。");
  await chat.sees("% of context");
  expect(readFileSync(join(project, "a.txt"), "utf8")).toBe("one\n新\n");

  await chat.send("more");
  await chat.sees("Half an answer");
  chat.type(CTRL_C);
  await chat.sees("Stopped.");
  expect(await chat.exit()).toBe(0);
  await chat.sees("\nStopped.\n\nTo go on: ab agent --resume ses_");
  expect(chat.screen.modes.bracketedPasteMode).toBe(false);

  const again = open(["--trust", "--continue"]);
  await again.sees("改好了。");
  expect(again.text()).toContain("✓ edit a.txt");
  again.type(UP + UP);
  await until(() => /─\n› 请修改/.test(again.text()));
  again.type(CTRL_C + CTRL_C + CTRL_C);
  expect(await again.child.exited).toBe(0);
});

test("keys typed ahead and pastes approve nothing, and reach the draft", async () => {
  const { open, project } = setUpChat([write("a.txt"), "Fine."]);
  const chat = open();
  await chat.send("go");
  await until(() => chat.type("y\r") && chat.text().includes("Allow?"));
  await chat.sees("then Enter:");
  chat.type(`${paste("yes")}\r`);
  await until(() => /› y*yes/.test(chat.text()));
  await chat.sees("then Enter:");
  chat.type("y\r\rand so on");
  await chat.sees("yand so on");
  await chat.answer("n");
  await chat.sees("Not approved.");
  expect(existsSync(join(project, "a.txt"))).toBe(false);
});

test("a long call is shown whole, and always lasts for the session", async () => {
  const lines = Array.from({ length: 200 }, (_, at) => `line ${at};`);
  const { open, project } = setUpChat([write("a.txt", lines.join("\n")), write("a.txt", "second"), "Twice."]);
  const chat = open();
  await chat.send("go");
  await chat.sees("Scroll up to read all of it");
  for (const line of lines) expect(chat.text()).toContain(`+ ${line}`);
  await chat.answer("always");
  await chat.sees("Twice.");
  expect(readFileSync(join(project, "a.txt"), "utf8")).toBe("second");
});

test("an approval that was open when the chat was killed is asked again", async () => {
  const { open, project } = setUpChat([write("a.txt"), "Written."]);
  const first = open();
  await first.send("go");
  await first.sees("Allow?");
  first.child.kill("SIGKILL");
  await first.child.exited;
  const chat = open(["--trust", "--continue"]);
  await chat.answer("y");
  await chat.sees("Written.");
  expect(existsSync(join(project, "a.txt"))).toBe(true);
});

test("the agent's question takes a typed answer", async () => {
  const ask = { calls: [{ tool: "ask", args: { question: "Which colour?" } }] };
  const chat = setUpChat([ask, ({ last }) => `Heard ${last.text}`]).open();
  await chat.send("go");
  await chat.sees("Type your answer");
  chat.type("blue\r");
  await chat.sees("Heard blue");
});

test("first-run consent comes before the chat, once", async () => {
  const { open } = setUpChat(echo, { "hooks/stop.ts": "export default () => {};" });
  const refused = open([]);
  await refused.sees("hooks/stop.ts");
  refused.type("n\r");
  expect(await refused.child.exited).toBe(1);
  const agreed = open([]);
  await agreed.sees("Run it?");
  agreed.type("y\r");
  expect(await agreed.exit()).toBe(0);
  const later = open([]);
  await later.send("hi");
  await later.sees("Reply 1.");
  expect(later.text()).not.toContain("Run it?");
});

test("a paste is one message, tabs and all, and one sent during a turn follows it", async () => {
  const { promise: hold, resolve } = Promise.withResolvers();
  const { open, model } = setUpChat([{ text: "First.", hold }, echo]);
  const chat = open();
  const makefile = `all:\n${"\techo 好\n".repeat(30)}end`;
  await chat.send(paste(makefile.replaceAll("\n", "\r")));
  await chat.sees("First.");
  chat.type("next\r");
  await chat.sees("queued: next");
  resolve();
  await chat.sees("Reply 2.");
  expect(model.requests.map(({ last }) => last.text)).toEqual([makefile, "next"]);
});

test("a command's inline command is asked about, and its output reaches the model", async () => {
  const { open, model } = setUpChat(echo, { "commands/git/stamp.md": "Stamped !`echo $0 | tee stamp`" });
  const chat = open(["--trust", "--no-sandbox"]);
  await chat.sees("no sandbox");
  await chat.send(paste("/git:stamp now"));
  await chat.sees("echo now | tee stamp");
  await chat.answer("y");
  await chat.sees("Reply 1.");
  expect(model.requests[0].last.text).toEndWith("Stamped now");
});

test("commands, skills and MCP prompts, with a server that is down", async () => {
  const { open, model } = setUpChat(echo, {
    "USER.md": "## Style\nBe brief.\n",
    "skills/review/SKILL.md": "---\nname: review\ndescription: Look hard\n---\nInspect $ARGUMENTS now.",
    "mcp.json": {
      mcpServers: {
        all: { command: join(PROGRAMS_BIN, "mcp-server-everything") },
        gone: { command: "no-such" },
      },
    },
  });
  const chat = open(["--trust", "--no-sandbox"]);
  await chat.sees('MCP server "gone" is not available');
  await chat.sees("no sandbox");
  const steps = [
    ["/help", "Start a new conversation"],
    ["/skills", "Look hard"],
    ["/tools echo", "mcp__all__echo"],
    ["/memory", "Be brief."],
    ["/compact", "nothing to summarise"],
    ["/reveiw x", 'did you mean "/review"?'],
    ["/review $& a.ts", "Reply 1."],
    ['/all:args-prompt "New York" NY', "Reply 2."],
    ["/new", "This is a new conversation."],
  ];
  for (const [line, outcome] of steps) {
    await chat.send(paste(line));
    await chat.sees(outcome);
  }
  expect(model.requests[0].last.text).toContain("Inspect $& a.ts now.");
  expect(model.requests[1].last.text).toContain("New York, NY");
  await chat.send("fresh");
  expect((await until(() => model.requests[2])).messages).toHaveLength(1);
  await chat.idle();
  chat.type("/exi");
  await chat.sees("→ exit");
  chat.type("\r");
  expect(await chat.child.exited).toBe(0);
});

test("no text drives the terminal, and NO_COLOR is honoured", async () => {
  const hostile = "\x1b]0;title\x07\x1b[31m\u009b2J";
  const text = `${hostile} &#27;[31m [link](https://example.com/${hostile}) \`code\``;
  const { open, project } = setUpChat(
    [{ text, calls: [{ tool: "grep", args: { pattern: "title" } }] }, "End."],
    {
      "chainless-agent.toml": 'name = "a\\u001b]0;title\\u0007"',
    },
  );
  writeFiles(project, { "a.txt": hostile });
  const chat = open(["--trust", "--approval", "trusted"], { NO_COLOR: "1" });
  await chat.send("go");
  await chat.sees("End.");
  expect(chat.text()).toContain("a.txt:1:␛]0;title␇");
  for (const sequence of ["\x1b]0;", "\u009b", "\x1b]8;;h"]) expect(chat.raw()).not.toContain(sequence);
  expect(
    chat
      .raw()
      .split("\x1b")
      .filter((part) => /^\[[1-9][\d;]*m/.test(part)),
  ).toEqual([]);
});

test("a retry takes back the reply so far", async () => {
  let tries = 0;
  const chat = setUpChat(() => (tries++ ? "Good." : { text: "Void\n\nwords\n\nhere\n", cut: true })).open();
  await chat.send("go");
  await chat.sees("Good.");
  expect(chat.text()).not.toContain("Void");
});

test.each(["SIGTERM", "SIGHUP"])("%s during a turn restores the terminal", async (signal) => {
  const chat = setUpChat({ text: "Waiting", hold: FOREVER }).open();
  await chat.send("go");
  await chat.sees("Waiting");
  chat.child.kill(signal);
  expect(await chat.child.exited).toBe(130);
  await until(() => !chat.screen.modes.bracketedPasteMode);
  const [ICANON, ECHO] = process.platform === "linux" ? [0x2, 0x8] : [0x100, 0x8];
  expect(chat.child.terminal.localFlags & (ICANON | ECHO)).toBe(ICANON | ECHO);
});

test("closing the window during a turn still ends the session", async () => {
  const hook = 'export default ({ cwd }) => Bun.write(cwd + "/ended", "").then(() => {});';
  const { open, project } = setUpChat({ text: "Waiting", hold: FOREVER }, { "hooks/session/end.ts": hook });
  const chat = open();
  await chat.send("go");
  await chat.sees("Waiting");
  chat.child.terminal.close();
  expect(await chat.child.exited).toBe(130);
  expect(existsSync(join(project, "ended"))).toBe(true);
});

test("a summary is no warning", async () => {
  const chat = setUpChat(echo).open();
  await chat.send("one");
  await chat.sees("Reply 1.");
  await chat.send(paste("/compact"));
  await chat.sees("is now a summary");
  expect(chat.text()).toContain("\nSummarising the earlier");
  await chat.exit();
});

test("deleting a session takes its prompts out of the history, and no others", async () => {
  const { open, home } = setUpChat(echo);
  const ids = [];
  for (const prompt of ["private words", "other words"]) {
    const chat = open();
    await chat.send(prompt);
    await chat.sees("Reply 1.");
    await chat.exit();
    ids.push(await until(() => /ses_\w+/.exec(chat.text())?.[0]));
  }
  expect((await runAb(["sessions", "delete", ids[0]], { env: { HOME: home } })).code).toBe(0);
  const folder = join(home, ".ab/history");
  const history = readFileSync(join(folder, readdirSync(folder)[0]), "utf8");
  expect(history).toContain("other words");
  expect(history).not.toContain("private words");
});

test("--resume shows the end of 10,000 messages", async () => {
  const { open, home } = setUpChat(echo);
  const store = await openStore({ home });
  const id = "ses_long";
  await store.sessions.create({
    id,
    bundle: "test-agent",
    user: "operator",
    title: "",
    createdAt: 1,
    updatedAt: 1,
  });
  await store.sessions.claim(id);
  const events = Array.from({ length: 5000 }, (_, at) => [
    { type: "turn.started", content: textContent(`Question ${at}?`) },
    { type: "assistant.message", content: textContent(`Answer **${at}**.`), usage: NO_USAGE },
    { type: "assistant.final", content: "", usage: NO_USAGE },
  ]).flat();
  const stamped = events.map((event, at) => ({ ...event, sequence: at + 1, requestId: "r", timestamp: 1 }));
  await store.sessions.append(id, stamped, { release: true });
  await store.close();

  const chat = open(["--trust", "--resume", id], { AB_HOME: home });
  await chat.sees("Answer 4999.");
  expect(chat.text()).toContain("Earlier messages: ab sessions show");
});

test("a reply that is cut off says so", async () => {
  const chat = setUpChat({ text: "Half an", stop: "length" }).open();
  await chat.send("Go");
  await chat.sees("error: The reply was cut off");
  expect(await chat.exit()).toBe(0);
});
