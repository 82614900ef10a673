// A headless host exits 0 after a refused call or prompt, and Claude Code does with a server down. So our processes
// inside it note these for the `ab` that started it.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import type { Attachment } from "./plugin/plugin.ts";

export interface Unasked {
  tool: string;
  /** The allow rules that would permit the call. */
  rules: string[];
}

export type Setback = Unasked | { failure: string };

export function noteSetback(attachment: Attachment | undefined, setback: Setback): void {
  if (attachment?.setbacksFile) appendFileSync(attachment.setbacksFile, `${JSON.stringify(setback)}\n`);
}

export function readSetbacks({ setbacksFile }: Attachment): Setback[] {
  if (!setbacksFile || !existsSync(setbacksFile)) return [];
  const lines = readFileSync(setbacksFile, "utf8").trimEnd().split("\n");
  return [...new Set(lines)].map((line) => JSON.parse(line));
}
