import { Type } from "@sinclair/typebox";
import { USES_SEATBELT } from "../../../sandbox/seatbelt/choice.ts";
import { errorResult, textResult } from "../../../wire/content.ts";
import { approves } from "../../../wire/events.ts";
import { Failure } from "../../../wire/failure.ts";
import { closed } from "../../../wire/schema.ts";
import { clip } from "../../../wire/text.ts";
import { defineBuiltin } from "../define.ts";

/** Linux takes no longer argument. */
const MAX_COMMAND_BYTES = 128 * 1024 - 1;
const HEAD_LENGTH = 16 * 1024 * 1024;
const TAIL_LENGTH = 64 * 1024;
const PROGRESS_MS = 250;

/** Holds the start and the end of what a command prints, however much that is. */
class Transcript {
  #head = "";
  #tail = "";
  #length = 0;

  add(text: string): void {
    this.#length += text.length;
    if (this.#head.length < HEAD_LENGTH) this.#head += text;
    else this.#tail = (text.length < TAIL_LENGTH ? this.#tail + text : text).slice(-TAIL_LENGTH);
  }

  toString(): string {
    const lost = this.#length - this.#head.length - this.#tail.length;
    return `${this.#head}${lost > 0 ? `\n[${lost} characters were not kept.]\n` : ""}${this.#tail}`;
  }
}

function lastLine(text: string): string {
  const end = text.slice(-1000).trimEnd();
  return clip(end.slice(end.lastIndexOf("\n") + 1), 200);
}

export const bash = defineBuiltin({
  name: "bash",
  description:
    "Run a bash command, with no input. Each call starts afresh in the workspace; start a server with & and " +
    "send its output to a file. A sandbox may withhold the network, the home folder and .env files, and " +
    `lets commands write only to the workspace and ${USES_SEATBELT ? "$TMPDIR" : "/tmp"}, but not to the settings of git or of agents.`,
  input: closed({
    command: Type.String({ minLength: 1 }),
    timeout: Type.Optional(Type.Integer({ minimum: 1, description: "In milliseconds (120000)" })),
  }),
  async assess({ command }, { workspace }) {
    if (command.includes("\0")) throw new Failure("COMMAND", "A command cannot hold a NUL character.");
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      throw new Failure("COMMAND", "The command is longer than 128 KiB. Write it to a file, and run that.");
    }
    const [{ assessInWorkspace }, isSandboxed] = await Promise.all([
      import("./needs.ts"),
      workspace.isSandboxed(),
    ]);
    return assessInWorkspace(command, workspace.layout(), isSandboxed);
  },
  async run({ command, timeout }, { workspace, signal, progress, ask }) {
    const { adviceOn, needsOf } = await import("./needs.ts");
    const transcript = new Transcript();
    let reportedAt = Date.now();
    function onOutput(text: string): void {
      transcript.add(text);
      if (Date.now() - reportedAt < PROGRESS_MS) return;
      reportedAt = Date.now();
      progress({ message: lastLine(text) });
    }
    async function confirm(question: string): Promise<boolean | undefined> {
      const answer = await ask({ questionType: "confirm", question });
      return answer === undefined ? undefined : approves(answer);
    }
    const needs = needsOf(command, workspace.layout());
    const { code, notes } = await workspace.run(command, {
      timeoutMs: timeout,
      signal,
      onOutput,
      needs,
      confirm,
    });
    const output = String(transcript).trimEnd();
    const status = code === undefined ? "The command did not finish." : `Exit status ${code}.`;
    const remarks = [...notes, ...adviceOn(output), ...(code === 0 ? [] : [status])].map(
      (remark) => `[${remark}]`,
    );
    const text = [output, ...remarks].filter(Boolean).join("\n") || "[No output.]";
    return code === 0 ? textResult(text) : errorResult(text);
  },
});
