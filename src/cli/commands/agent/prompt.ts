import { fstatSync } from "node:fs";
import { within } from "../../../system/waiting.ts";
import { Failure } from "../../../wire/failure.ts";
import { usageError } from "../../flags.ts";
import { isTerminal, log } from "../../output.ts";

const MAX_INPUT_BYTES = 8 * 1024 * 1024;
const SILENCE_MS = 3000;
const SKIP = "If there is none, add `< /dev/null`.";

/** The `-p` text with any piped input after it. */
export async function readPrompt(given: string | undefined): Promise<string> {
  const piped = isTerminal(0) ? "" : await readPipe(Boolean(given));
  const prompt = [given, piped].filter((text) => text?.trim()).join("\n\n");
  if (prompt) return prompt;
  throw usageError(
    "there is no prompt",
    "Pass one with -p, pipe one in, or run `ab agent` in a terminal to chat.",
  );
}

async function readPipe(isOptional: boolean): Promise<string> {
  const reader = Bun.stdin.stream().getReader();
  const first = reader.read();
  const isSilent = isOptional && !(await within(SILENCE_MS, first));
  // A pipe's command may just be slow. Node gives each child a socket, which few parents think to close.
  if (isSilent && fstatSync(0).isSocket()) {
    log("warn", `no input came in ${SILENCE_MS / 1000} s, so the prompt is sent without it. ${SKIP}`);
    return "";
  }
  if (isSilent) log("warn", `waiting for piped input. ${SKIP}`);

  const chunks: Uint8Array[] = [];
  for (let bytes = 0, next = await first; next.value; next = await reader.read()) {
    bytes += next.value.length;
    if (bytes > MAX_INPUT_BYTES) throw new Failure("TOO_LARGE", "the piped input is larger than 8 MiB");
    chunks.push(next.value);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
