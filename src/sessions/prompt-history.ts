// What the user has typed to a bundle, for the Up key in later runs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../system/ids.ts";
import { writePrivateFile } from "../system/private-files.ts";

const VERSION = 2;
const MAX_PROMPTS = 100;
const MAX_LENGTH = 16_384;

export const historyPath = (home: string, bundle: string): string =>
  join(home, "history", `${sha256(bundle)}.json`);

interface Prompt {
  text: string;
  sessionId: string;
}

/** Oldest first. */
export function readPrompts(path: string): Prompt[] {
  try {
    const { version, prompts } = JSON.parse(readFileSync(path, "utf8"));
    return version === VERSION ? prompts.filter(({ text }: Prompt) => typeof text === "string") : [];
  } catch {
    // There is none yet, or it is damaged. The sessions still hold every prompt.
    return [];
  }
}

function writePrompts(path: string, prompts: Prompt[]): void {
  writePrivateFile(path, JSON.stringify({ version: VERSION, prompts: prompts.slice(-MAX_PROMPTS) }));
}

/** Reads the file again, as another chat may have added to it. */
export function savePrompt(path: string, prompt: Prompt): void {
  if (prompt.text.length > MAX_LENGTH) return;
  writePrompts(path, [...readPrompts(path).filter(({ text }) => text !== prompt.text), prompt]);
}

export function forgetPrompts(path: string, sessionId: string): void {
  const prompts = readPrompts(path);
  const kept = prompts.filter((prompt) => prompt.sessionId !== sessionId);
  if (kept.length < prompts.length) writePrompts(path, kept);
}
