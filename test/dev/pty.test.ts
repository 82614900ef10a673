import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { addonTerminal, bunTerminal } from "../../src/dev/terminals/pty.ts";
import { signalGroup, stopGroup } from "../../src/system/children.ts";
import { scratch, until } from "../support/ab.ts";

const KINDS = [["Bun's terminal", bunTerminal()]];
if (process.platform === "linux") KINDS.push(["node-pty's addon", addonTerminal()]);

describe.each(KINDS)("%s", (_, open) => {
  function run(script, cwd = scratch()) {
    const chunks = [];
    const terminal = open({
      command: ["/bin/bash", "-c", script],
      cwd,
      env: { PATH: process.env.PATH, GREETING: "你好" },
      cols: 91,
      rows: 27,
      onOutput: (bytes) => chunks.push(Buffer.from(bytes)),
    });
    const text = () => Buffer.concat(chunks).toString();
    return { ...terminal, text, shows: (wanted) => until(() => text().includes(wanted)) };
  }

  test("gives the program a terminal, its folder and its variables, and reports its exit code", async () => {
    const cwd = scratch();
    const terminal = run('test -t 0 && echo "$GREETING $(pwd) $(stty size) [$HOME]"; exit 7', cwd);
    expect(await terminal.exited).toEqual({ exitCode: 7 });
    expect(terminal.text()).toBe(`你好 ${cwd} 27 91 []\r\n`);
  });

  test("passes input and a new size on", async () => {
    const terminal = run('read -r line; echo "got $line at $(stty size)"');
    terminal.resize({ cols: 500, rows: 1 });
    terminal.write("héllo\r");
    await terminal.exited;
    expect(terminal.text()).toContain("got héllo at 1 500");
  });

  test("delivers input larger than the terminal's buffer", async () => {
    const terminal = run("stty raw -echo; echo ready; sleep 0.1; head -c 200000 | wc -c");
    await terminal.shows("ready");
    for (let piece = 0; piece < 20; piece++) terminal.write("x".repeat(10_000));
    await terminal.exited;
    expect(terminal.text()).toContain("200000");
  });

  test("ends although its input was never read", async () => {
    const terminal = run("stty raw -echo; echo ready; sleep 0.1");
    await terminal.shows("ready");
    terminal.write("x".repeat(500_000));
    expect(await terminal.exited).toEqual({ exitCode: 0 });
  });

  test("loses none of the last output", async () => {
    const terminal = run("seq 1 50000");
    await terminal.exited;
    expect(terminal.text().trim().split("\r\n")).toHaveLength(50_000);
  });

  test("turns Ctrl-C into a signal", async () => {
    const terminal = run("echo ready; exec sleep 300");
    await terminal.shows("ready");
    terminal.write("\u0003");
    expect(await terminal.exited).toEqual({ signal: "SIGINT" });
  });

  test("stopping it ends its whole group", async () => {
    const terminal = run("nohup sleep 300 >/dev/null 2>&1 & echo ready; wait");
    await terminal.shows("ready");
    await stopGroup(terminal.pid, terminal.exited);
    expect(await terminal.exited).toEqual({ signal: "SIGTERM" });
    await until(() => !signalGroup(terminal.pid, 0));
  });

  test.if(process.platform === "linux")("keeps one terminal out of another's reach", async () => {
    const first = run("read -r line");
    const second = run("ls -l /proc/self/fd");
    await second.exited;
    first.write("\r");
    await first.exited;
    expect(second.text()).toContain("/dev/pts/");
    expect(second.text()).not.toContain("ptmx");
  });

  test.if(process.platform === "linux")("leaves no descriptor open", async () => {
    const count = () => readdirSync("/proc/self/fd").length;
    await run("true").exited;
    const before = count();
    for (let round = 0; round < 10; round++) await run("echo hi").exited;
    await until(() => count() <= before);
  });
});
