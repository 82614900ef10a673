import type { SuiteOptions } from "../../../evals/suite.ts";
import type { EvalMode } from "../../../wire/dev/evals.ts";
import { printable } from "../../../wire/text.ts";
import { isTerminal, tell } from "../../output.ts";

const CLEAR_LINE = "\r\u001b[K";

/** One changing line on a terminal. Elsewhere a line for each finished run, unless it is a quick replay. */
export function progressDisplay(mode: EvalMode): SuiteOptions["onProgress"] {
  if (isTerminal(2) && process.env.TERM !== "dumb") {
    return ({ done, total, running }) => {
      const line = printable(`${done}/${total} done, running ${running.join(", ")}`);
      const width = (process.stderr.columns || 80) - 1;
      process.stderr.write(CLEAR_LINE + (done < total ? Bun.sliceAnsi(line, 0, width) : ""));
    };
  }
  let told = 0;
  return ({ done, total }) => {
    if (mode !== "replay" && done > told) tell(`${done}/${total} done`);
    told = done;
  };
}
