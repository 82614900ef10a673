// Notices a model that goes round in circles: calls fail as they did before, and nothing is done in between.
import { withoutCapNote } from "../../tools/output-cap.ts";
import { type ToolCall, type ToolResult, textOf } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import { clip } from "../../wire/text.ts";
import { builtinOf, subjectOf } from "../../wire/tools/builtin-tools.ts";

/** Steps that only repeat earlier failures. */
const WARN_AT = 2;
const STOP_AT = 4;

/** Durations and times of day, by which two runs of one failure differ. */
const TIMES = /\b\d{1,9}(\.\d{1,9})? ?(ms|s|seconds)\b|\d\d:\d\d:\d\d(\.\d+)?/g;

const onlyLooks = ({ tool }: ToolCall): boolean => ["read", "search"].includes(builtinOf(tool)?.kind ?? "");

/** A command that sleeps is polling, and may well fail in the same way until what it waits for has happened. */
const waits = ({ tool, args }: ToolCall): boolean =>
  builtinOf(tool)?.pattern === "command" && /\bsleep\s/.test(subjectOf(tool, args)?.text ?? "");

/** Of one turn. */
export class Repeats {
  /** Digests of the failures since a call last did something. */
  readonly #failures = new Set<number | bigint>();
  #steps = 0;
  /** A failure that the current step has repeated. */
  #repeated?: { tool: string; error: string };
  #hasNews = false;

  beginStep(): void {
    this.#repeated = undefined;
    this.#hasNews = false;
  }

  note(call: ToolCall, { isError, content }: ToolResult): void {
    if (!isError && onlyLooks(call)) return;
    if (isError && !waits(call)) {
      const error = textOf(content);
      const digest = Bun.hash(
        JSON.stringify([call.tool, call.args, withoutCapNote(error).replace(TIMES, "")]),
      );
      if (this.#failures.has(digest)) {
        if (!this.#repeated && !this.#hasNews) this.#steps++;
        this.#repeated = { tool: call.tool, error };
        return;
      }
      this.#failures.add(digest);
    } else this.#failures.clear();
    this.#hasNews = true;
    this.#steps = 0;
  }

  /** For the end of a step. Gives a warning for the model, and throws once warnings have not helped. */
  check(): string | undefined {
    if (!this.#repeated || this.#steps < WARN_AT) return undefined;
    const tool = clip(this.#repeated.tool, 100);
    if (this.#steps < STOP_AT) {
      return `This call of ${tool} has failed in the same way before, and nothing has changed since. Try something else, or tell the user what is in the way. If you are waiting for something, sleep between tries. If you go on repeating it, you will be stopped.`;
    }
    const error = clip(this.#repeated.error.trim(), 300);
    throw new Failure(
      "REPEATED_FAILURE",
      `Stopped, because the model kept repeating a call of ${tool} that fails: ${error}`,
    );
  }
}
