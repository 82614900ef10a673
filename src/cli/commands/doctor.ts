import { printable } from "../../wire/text.ts";
import { command } from "../command.ts";
import { isTerminal, painter, print, printJson, type Style } from "../output.ts";
import { examine, type Finding } from "./doctor/checks.ts";
import { flags } from "./doctor/flags.ts";

const INDENT = 11;

const MARKS: Record<Finding["status"], [Style, string]> = {
  ok: ["green", "✓"],
  warning: ["yellow", "!"],
  error: ["red", "✗"],
};

export default command({
  name: "doctor",
  description: "Check this machine's keys, sandbox, hosts and store",
  flags,
  async run(values) {
    const checks = await examine(values);
    const ok = checks.every(({ status }) => status !== "error");
    if (!ok) process.exitCode = 1;
    if (values.json) return printJson({ ok, checks });

    const paint = painter(1);
    const indent = `\n${" ".repeat(INDENT)}`;
    const wrap = (text: string): string =>
      isTerminal(1) ? Bun.wrapAnsi(text, Math.max(30, process.stdout.columns - INDENT)) : text;
    for (const { name, status, message, fix } of checks) {
      const text = wrap(printable(fix ? `${message}\n${fix}` : message)).replaceAll("\n", indent);
      print(`${paint(...MARKS[status])} ${paint("bold", name.padEnd(8))} ${text}`);
    }
  },
});
