// How a tool call and its result look.

import { builtinOf, subjectOf } from "../../wire/builtin-tools.ts";
import { type ToolResult, textOf } from "../../wire/content.ts";
import type { Denial, Progress } from "../../wire/events.ts";
import { clip, counted } from "../../wire/text.ts";
import { type Block, oneLine, paint, paragraph, plain } from "./lines.ts";

const RESULT_LINES = 4;

export function callTitle(tool: string, args: unknown): string {
  const text = subjectOf(tool, args)?.text ?? JSON.stringify(args) ?? "";
  return `${paint("bold", oneLine(tool))} ${text === "{}" ? "" : oneLine(text.trim().replaceAll("\n", " ⏎ "))}`;
}

export function progressText({ completed, total, message = "" }: Progress): string {
  const share = completed === undefined ? "" : [completed, total].filter((n) => n !== undefined).join("/");
  return oneLine(`${share} ${message}`);
}

export function finishedCall(tool: string, title: string, result: ToolResult, denial?: Denial): Block {
  const heading = `${result.isError ? paint("red", "✗") : paint("green", "✓")} ${title}`;
  const text = denial === "user" ? "Not approved." : textOf(result.content).trimEnd();
  const lines = text.split("\n");
  const hasImage = result.content.some(({ type }) => type === "image");
  if (result.isError && lines.length === 1) {
    return (width) => [heading, ...paragraph(clip(text, 600), "dim", "  ")(width)];
  }
  const rows = text ? excerpt(tool, lines) : [hasImage ? "(an image)" : "(no output)"];
  const shown = rows.map((row) => `  ${paint("dim", plain(clip(row, 500)))}`);
  return () => [heading, ...shown];
}

/** A command's verdict is at its end, and a file that was read is the user's own. */
function excerpt(tool: string, lines: string[]): string[] {
  const kind = builtinOf(tool)?.kind;
  if (kind === "read") return [counted(lines.length, "line")];
  if (lines.length <= RESULT_LINES + 1) return lines;
  const more = `… ${lines.length - RESULT_LINES} more lines`;
  return kind === "execute" ? [more, ...lines.slice(-RESULT_LINES)] : [...lines.slice(0, RESULT_LINES), more];
}
