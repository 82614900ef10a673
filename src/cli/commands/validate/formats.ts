import { join, relative, sep } from "node:path";
import { CODES, isError } from "../../../bundle/diagnostics/codes.ts";
import { renderDiagnostic, sourceLines } from "../../../bundle/diagnostics/frame.ts";
import { isAddress } from "../../../bundle/remote/shown.ts";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { VERSION } from "../../../system/self.ts";
import type { Diagnostic } from "../../../wire/diagnostic.ts";
import { counted, printable } from "../../../wire/text.ts";
import { painter } from "../../output.ts";

export interface Report {
  ok: boolean;
  diagnostics: Diagnostic[];
  /** As the user named it. */
  path: string;
  /** Absent if the bundle could not be opened. */
  resolved?: ResolvedBundle;
  /** When each runs next, in its own time zone. */
  schedules?: { name: string; next: string[] }[];
}

export const FORMATS = {
  text: asText,
  json: ({ ok, diagnostics, schedules }: Report): string =>
    JSON.stringify({ ok, diagnostics, schedules }, null, 2),
  github: asAnnotations,
  sarif: asSarif,
};

function asText(report: Report): string {
  const paint = painter(1);
  const lineOf = sourceLines(report.resolved?.root ?? report.path);
  const frames = report.diagnostics.map((diagnostic) =>
    renderDiagnostic(diagnostic, lineOf(diagnostic), paint),
  );
  const times = report.schedules?.map(({ name, next }) => `${name} runs next at ${next.join(", ")}`);
  return [
    ...frames,
    ...(times ? [times.join("\n")] : []),
    paint(report.ok ? "green" : "red", summary(report)),
  ].join("\n\n");
}

function summary({ ok, diagnostics, path, resolved }: Report): string {
  const errors = diagnostics.filter(isError).length;
  const counts = {
    ...(ok && {
      skill: resolved?.skills.length,
      "MCP server": resolved?.mcpServers.length,
      tool: resolved?.tools.length,
      command: resolved?.commands.length,
      hook: resolved && resolved.hooks.length + resolved.commandHooks.length,
      subagent: resolved?.subagents.length,
      trigger: resolved?.triggers.length,
      channel: resolved?.channels.length,
    }),
    error: errors,
    warning: diagnostics.length - errors,
  };
  const parts = Object.entries(counts).flatMap(([noun, count]) => (count ? counted(count, noun) : []));
  const fault = errors > 0 ? "is not valid" : "fails --strict";
  const verdict = ok ? "is valid" : fault;
  const name = printable(resolved?.key ?? path).replaceAll("\n", " ");
  return `The bundle ${name} ${verdict}${parts.length > 0 ? ": " : ""}${parts.join(", ")}`;
}

/** CI services look for a file from the folder that the command runs in. */
const fromHere = (path: string, file: string): string =>
  (isAddress(path) ? file : relative(".", join(path, file))).replaceAll(sep, "/") || ".";

const withHint = ({ message, hint }: Diagnostic): string => (hint ? `${message}\n${hint}` : message);

/** GitHub's workflow commands. Escaping keeps a file's name or text from starting another command. */
function asAnnotations(report: Report): string {
  const escaped = (text: string, special: RegExp): string =>
    printable(text).replace(special, (character) => encodeURIComponent(character));
  const commands = report.diagnostics.map((diagnostic) => {
    const { severity, code, file, line, column } = diagnostic;
    const properties = Object.entries({ file: fromHere(report.path, file), line, col: column, title: code })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${escaped(String(value), /[%\n:,]/g)}`);
    return `::${severity} ${properties.join(",")}::${escaped(withHint(diagnostic), /[%\n]/g)}`;
  });
  return [...commands, summary(report)].join("\n");
}

function asSarif({ diagnostics, path }: Report): string {
  const rules = Object.entries(CODES).map(([name, [id, level]]) => ({
    id,
    name,
    shortDescription: { text: name.replaceAll("-", " ") },
    defaultConfiguration: { level },
  }));
  const results = diagnostics.map((diagnostic) => {
    const { code, severity, file, line, column } = diagnostic;
    const uri = fromHere(path, file).split("/").map(encodeURIComponent).join("/");
    const region = { startLine: line ?? 1, startColumn: column };
    return {
      ruleId: code,
      level: severity,
      message: { text: withHint(diagnostic) },
      locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
    };
  });
  const run = {
    tool: { driver: { name: "ab", version: VERSION, rules } },
    columnKind: "utf16CodeUnits",
    results,
  };
  const $schema = "https://json.schemastore.org/sarif-2.1.0.json";
  return JSON.stringify({ $schema, version: "2.1.0", runs: [run] }, null, 2);
}
