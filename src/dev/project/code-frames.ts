import { sourceLines } from "../../bundle/diagnostics/frame.ts";
import type { FramedDiagnostic } from "../../wire/dev/project.ts";
import type { Diagnostic } from "../../wire/diagnostic.ts";
import { clip } from "../../wire/text.ts";

const LINES_AROUND = 2;
const MAX_LINE = 400;
/** A collection of foreign skills can have thousands of warnings, and every save would read each file again. */
const MAX_FRAMED_WARNINGS = 100;

/** Adds the lines around each diagnostic, with their secrets masked. */
export function withFrames(root: string, diagnostics: Diagnostic[]): FramedDiagnostic[] {
  const lineOf = sourceLines(root);
  return diagnostics.map((diagnostic, index) => {
    const { line, severity } = diagnostic;
    if (!line || (severity === "warning" && index >= MAX_FRAMED_WARNINGS)) return diagnostic;
    const firstLine = Math.max(1, line - LINES_AROUND);
    const lines = Array.from({ length: line + LINES_AROUND + 1 - firstLine }, (_, offset) =>
      lineOf({ ...diagnostic, line: firstLine + offset }),
    ).flatMap((text) => (text === undefined ? [] : clip(text, MAX_LINE)));
    return lines.length > 0 ? { ...diagnostic, frame: { firstLine, lines } } : diagnostic;
  });
}
