import { printable } from "../../wire/text.ts";
import { command } from "../command.ts";
import { isTerminal, painter, print, printJson, type Style } from "../output.ts";
import { examine } from "./doctor/checks.ts";
import type { Finding, NamedFinding } from "./doctor/finding.ts";
import { flags } from "./doctor/flags.ts";

const INDENT = 11;

const MARKS: Record<Finding["status"], [Style, string]> = {
  ok: ["green", "✓"],
  warning: ["yellow", "!"],
  error: ["red", "✗"],
};

function show({ name, status, message, fix }: NamedFinding): void {
  const paint = painter(1);
  const text = printable(fix ? `${message}\n${fix}` : message);
  const wrapped = isTerminal(1) ? Bun.wrapAnsi(text, Math.max(30, process.stdout.columns - INDENT)) : text;
  const indented = wrapped.replaceAll("\n", `\n${" ".repeat(INDENT)}`);
  print(`${paint(...MARKS[status])} ${paint("bold", name.padEnd(8))} ${indented}`);
}

export default command({
  name: "doctor",
  description: "Check this machine's keys, sandbox, hosts and store",
  flags,
  async run(values) {
    const checks: NamedFinding[] = [];
    for await (const check of examine(values)) {
      checks.push(check);
      if (!values.json) show(check);
    }
    const ok = checks.every(({ status }) => status !== "error");
    if (!ok) process.exitCode = 1;
    if (values.json) printJson({ ok, checks });
  },
});
