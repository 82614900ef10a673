// Follows a page as its reader would: it writes the files, runs the commands on a terminal, and checks what they show.
import { readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { AB, cleanEnv, ROOT, runAb, scratch, spawnAb, until, writeFiles } from "../support/ab.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";

const CONSENT = "Run it? [y/N]";
const USUAL_ADDRESS = "127.0.0.1:18800";

/** PATH, with the compiled binary under both of its names, and no browser for `ab dev` to open. */
export function installedPath() {
  const bin = scratch({ open: "#!/bin/sh", "xdg-open": "#!/bin/sh" });
  for (const name of ["ab", "agent-bundle"]) symlinkSync(AB, join(bin, name));
  return bin + delimiter + process.env.PATH;
}

/** `addresses` lead to it, and hold no key: the page has to set that. `using` stops it. */
export function mockModel(replies) {
  const model = startMockModel(replies);
  const { ANTHROPIC_BASE_URL, OPENAI_BASE_URL } = model.env;
  return {
    ...model,
    addresses: { ANTHROPIC_BASE_URL, OPENAI_BASE_URL },
    [Symbol.dispose]: () => void model.stop(),
  };
}

/** The reader's own project, with one commit, and with room beside it. */
export async function repository(files, subject) {
  const cwd = writeFiles(join(scratch(), "project"), files);
  const script =
    'git init -q && git add . && git -c user.name=Ann -c user.email=ann@example.com commit -qm "$0"';
  await runAb(["-c", script, subject], { binary: "sh", cwd });
  return cwd;
}

/**
 * An `sh` block is a command, and a `text` block holds lines that the command before it shows. Any other block is a
 * file, whose path ends the sentence before it.
 */
function stepsOf(markdown) {
  const steps = [];
  for (const [, path, language, text] of markdown.matchAll(/(?:`([^`\n]+)`:\n\n)?^```(\w*)\n(.*?)^```$/gms)) {
    if (language === "sh") steps.push({ command: text.trim(), shown: [] });
    else if (language === "text") steps.at(-1).shown = text.trim().split("\n");
    else if (path) steps.push({ path, text });
    else throw new Error(`This block is no command, output or file:\n${text}`);
  }
  return steps;
}

/** Whole lines in this order, with others between them. `…` is any text, and columns may have any width. */
function patternOf(lines) {
  const words = (line) => line.trim().split(/ +/).map(RegExp.escape).join(" +").replaceAll("…", ".*");
  const each = lines.map((line) => `^ *${words(line.replace(USUAL_ADDRESS, "127.0.0.1:…"))} *$`);
  return new RegExp(each.join("[^]*"), "m");
}

function openTerminal(script, env) {
  let output = "";
  let isClosed = false;
  const decoder = new TextDecoder();
  const data = (_, bytes) => (output += decoder.decode(bytes, { stream: true }));
  const terminal = { cols: 200, rows: 50, data, exit: () => (isClosed = true) };
  const child = spawnAb(["-eo", "pipefail", "-c", script], { binary: "bash", cwd: env.PWD, env, terminal });
  const text = () => Bun.stripANSI(output).replace(/\r+\n?/g, "\n");
  const fail = (problem) => Promise.reject(new Error(`${script}\n${problem}:\n${text()}`));
  return {
    text,
    type: (keys) => child.terminal.write(keys),
    /** Takes a pattern, or a page's lines. */
    async sees(wanted) {
      const pattern = Array.isArray(wanted) ? patternOf(wanted) : wanted;
      await until(() => isClosed || pattern.test(text())).catch(() => {});
      return text().match(pattern) ?? fail(`did not show ${wanted}`);
    },
    async stop() {
      child.kill();
      await child.exited;
    },
    async succeeds() {
      await until(() => isClosed).catch(() => fail("did not end"));
      if ((await child.exited) !== 0) await fail("failed");
    },
  };
}

/**
 * - `fill`: what the reader puts in place of the page's text, such as a real token.
 * - `running`: for each command that does not end by itself, what the reader does meanwhile, given its terminal.
 * - `untested`: the reason for each block that is left out. Like `running`, it names a block by its last line.
 *
 * Gives the folder that the reader ends in.
 */
export async function follow(page, { cwd = scratch(), env, fill = {}, running = {}, untested = {} } = {}) {
  const markdown = Object.entries(fill).reduce(
    (text, pair) => text.replaceAll(...pair),
    readFileSync(join(ROOT, page), "utf8"),
  );
  const saved = join(scratch(), "env");
  let shell = cleanEnv({ PATH: installedPath(), PWD: cwd, TERM: "xterm-256color", AB_PORT: "0", ...env });
  let address = USUAL_ADDRESS;
  const unused = new Set(Object.keys({ ...running, ...untested }));
  await using left = new AsyncDisposableStack();

  for (const { path, text, command, shown } of stepsOf(markdown)) {
    if (path) {
      writeFiles(shell.PWD, { [path]: text });
      continue;
    }
    const last = command.split("\n").at(-1);
    unused.delete(last);
    if (untested[last]) continue;

    // The next block gets this one's folder and variables.
    const save = `env -0 > ${saved}`;
    const script = running[last]
      ? `${command.slice(0, -last.length)}${save}\nexec ${last}`
      : `${command}\n${save}`;
    const terminal = openTerminal(script.replaceAll(USUAL_ADDRESS, address), shell);
    left.defer(terminal.stop);
    if (shown.includes(`${CONSENT} y`)) await terminal.sees([CONSENT]).then(() => terminal.type("y\r"));
    if (!running[last]) await terminal.succeeds();
    await terminal.sees(shown);
    address = terminal.text().match(/listening on http:\/\/(\S+)/)?.[1] ?? address;
    await running[last]?.(terminal);
    const variables = readFileSync(saved, "utf8").split("\0").filter(Boolean);
    shell = Object.fromEntries(variables.map((entry) => entry.split(/=(.*)/s, 2)));
  }
  if (unused.size > 0) throw new Error(`${page} no longer has: ${[...unused].join(", ")}`);
  return shell.PWD;
}
