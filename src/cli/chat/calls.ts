// How a tool call and its result look.

import { type ToolResult, textOf } from "../../wire/content.ts";
import type { Denial, Progress, SubagentStep } from "../../wire/events.ts";
import { isRecord } from "../../wire/json.ts";
import { clip, counted } from "../../wire/text.ts";
import { builtinOf, subjectOf } from "../../wire/tools/builtin-tools.ts";
import { todoItems } from "../../wire/tools/todo.ts";
import { type Block, oneLine, paint, paragraph, plain } from "./lines.ts";

const RESULT_LINES = 4;
/** How many of a subagent's steps are shown while it works, and afterwards. */
const LIVE_STEPS = 4;
const KEPT_STEPS = 20;

/** The model is told more. */
const DENIALS: Partial<Record<Denial, string>> = {
  user: "Not approved.",
  timeout: "Not approved in time.",
  plan: "Not run: plan mode is on.",
};

function callTitle(tool: string, args: unknown): string {
  const subject = subjectOf(tool, args)?.text ?? JSON.stringify(args) ?? "";
  // Several tasks may run at once in the same subagent.
  const text = tool === "task" && isRecord(args) ? `${subject}: ${args.prompt}` : subject;
  return `${paint("bold", oneLine(tool))} ${text === "{}" ? "" : oneLine(text.trim().replaceAll("\n", " ⏎ "))}`;
}

export function progressText({ completed, total, message = "" }: Progress): string {
  const share = completed === undefined ? "" : [completed, total].filter((n) => n !== undefined).join("/");
  return oneLine(`${share} ${message}`);
}

const markOf = ({ isError }: ToolResult): string => (isError ? paint("red", "✗") : paint("green", "✓"));

/** One call of the agent's, from its start to its result. */
export class CallView {
  progress?: string;
  readonly #title: string;
  /** A subagent's remarks and calls, in order. Those still running have no mark. */
  readonly #steps: { text: string; callId?: string; mark?: string }[] = [];

  constructor(
    private readonly tool: string,
    private readonly args: unknown,
  ) {
    this.#title = callTitle(tool, args);
  }

  addStep(step: SubagentStep): void {
    const steps = this.#steps;
    if (step.type === "assistant.message") {
      steps.push({ text: paint("dim", oneLine(textOf(step.content))), mark: " " });
    } else if (step.type === "tool.call.started") {
      steps.push({ text: callTitle(step.tool, step.args), callId: step.callId });
    } else {
      const started = steps.findLast(({ callId }) => callId === step.callId);
      if (started) started.mark = markOf(step.result);
    }
  }

  running(spinner: string): string[] {
    const progress = this.progress && this.#steps.length === 0 ? [`  ${paint("dim", this.progress)}`] : [];
    return [`${spinner} ${this.#title}`, ...this.#stepRows(LIVE_STEPS, spinner), ...progress];
  }

  finished(result: ToolResult, denial?: Denial): Block {
    const { tool, args } = this;
    const list = tool === "todo" && !result.isError && subjectOf(tool, args)?.text;
    if (list) return todoList(list);
    const heading = [`${markOf(result)} ${this.#title}`, ...this.#stepRows(KEPT_STEPS, paint("dim", "-"))];
    const text = (denial && DENIALS[denial]) || textOf(result.content).trimEnd();
    const lines = text.split("\n");
    if (result.isError && lines.length === 1) {
      return (width) => [...heading, ...paragraph(clip(text, 600), "dim", "  ")(width)];
    }
    const hasImage = result.content.some(({ type }) => type === "image");
    const rows = text ? excerpt(tool, lines) : [hasImage ? "(an image)" : "(no output)"];
    const shown = rows.map((row) => `  ${paint("dim", plain(clip(row, 500)))}`);
    return () => [...heading, ...shown];
  }

  #stepRows(limit: number, unfinished: string): string[] {
    const rows = this.#steps.map(({ text, mark = unfinished }) => `${mark} ${text}`);
    const earlier =
      rows.length > limit ? [paint("dim", `… ${counted(rows.length - limit, "earlier step")}`)] : [];
    return [...earlier, ...rows.slice(-limit)].map((row) => paint("dim", "  │ ") + row);
  }
}

function todoList(list: string): Block {
  const items = todoItems(list);
  const done = items.filter(({ isDone }) => isDone).length;
  const next = items.find(({ isDone }) => !isDone);
  const rows = items.map((item) =>
    item.isDone
      ? paragraph(item.text, "dim", paint("green", "  ☑ "))
      : paragraph(item.text, item === next ? "bold" : undefined, "  ☐ "),
  );
  const heading = `${paint("bold", "To do")} ${paint("dim", `${done} of ${items.length} done`)}`;
  return (width) => [heading, ...rows.flatMap((row) => row(width))];
}

/** A command's verdict is at its end, and a file that was read is the user's own. */
function excerpt(tool: string, lines: string[]): string[] {
  const kind = builtinOf(tool)?.kind;
  if (kind === "read") return [counted(lines.length, "line")];
  if (lines.length <= RESULT_LINES + 1) return lines;
  const more = `… ${lines.length - RESULT_LINES} more lines`;
  return kind === "execute" ? [more, ...lines.slice(-RESULT_LINES)] : [...lines.slice(0, RESULT_LINES), more];
}
