// The compiled chat in a real PTY, read through a terminal emulator as a person would see it.
import xterm from "@xterm/xterm";
import { AB, makeBundle, scratch, spawnAb, until } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";

export const CTRL_C = "\x03";
const CTRL_D = "\x04";
export const UP = "\x1b[A";
export const paste = (text) => `\x1b[200~${text}\x1b[201~`;

/** A bundle, a project and a HOME that last over several runs. */
export function setUpChat(replies, files = {}) {
  const model = startMockModel(replies);
  const place = { model, bundle: makeBundle(files), project: scratch(), home: scratch() };
  return {
    ...place,
    open: (args = ["--trust"], env = {}) => openChat(place, args, env),
    shell: () => openChat(place, [], {}, "/bin/bash"),
  };
}

/** With a shell, the test starts `$CHAT` itself. */
export function openChat({ model, bundle, project, home }, args, env, shell) {
  const screen = new xterm.Terminal({ cols: 80, rows: 24, scrollback: 20_000 });
  const chunks = [];
  const data = (_, bytes) => {
    chunks.push(Buffer.from(bytes));
    screen.write(chunks.at(-1));
  };
  const command = ["agent", ...(bundle ? ["--bundle", bundle, "--model", MODELS.anthropic] : []), ...args];
  const inShell = shell && { CHAT: [AB, ...command].join(" "), PS1: "shell> " };
  const child = spawnAb(shell ? ["--norc", "-i"] : command, {
    binary: shell,
    cwd: project,
    env: { ...model.env, HOME: home, TERM: "xterm-256color", ...inShell, ...env },
    terminal: { cols: 80, rows: 24, data },
  });

  function text() {
    const { active } = screen.buffer;
    return Array.from({ length: active.length }, (_, at) =>
      active.getLine(at).translateToString().trimEnd(),
    ).join("\n");
  }
  const type = (keys) => child.terminal.write(keys);
  const sees = (wanted) =>
    until(() => text().includes(wanted), 20_000).catch(() => {
      throw new Error(`"${wanted}" never appeared on:\n${text()}`);
    });
  const idle = () => until(() => text().includes("───") && !text().includes("Ctrl-C stops"));

  return {
    child,
    screen,
    text,
    type,
    sees,
    idle,
    raw: () => Buffer.concat(chunks).toString(),
    async send(line) {
      await idle();
      type(`${line}\r`);
    },
    async answer(word) {
      await sees("then Enter:");
      type(word);
      await sees(`then Enter: ${word}`);
      // An Enter that comes with the word counts as part of a paste.
      await Bun.sleep(30);
      type("\r");
      await until(() => !text().includes(`then Enter: ${word}`));
    },
    async exit() {
      await idle();
      type(CTRL_D);
      return child.exited;
    },
  };
}
