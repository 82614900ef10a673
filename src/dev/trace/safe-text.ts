// The trace and the logs end up in screenshots and bug reports, so text is made safe before it is kept.

import { readdirSync } from "node:fs";
import { stripANSI } from "bun";
import { maskSecretShapes, REDACTED, secretMasker } from "../../system/secrets.ts";
import { clip, printable } from "../../wire/text.ts";

/** Only what starts with one of these is a file's path. `/api/users/1` is not. */
const TOP_FOLDERS = new Set(["home", "Users", "private", "srv", "opt", "mnt", ...readdirSync("/")]);
const PATH = /(?<![\p{L}\p{N}_/.>~*-])\/([^\s/"'`<>]+)\/[^\s"'`),:]*/gu;

const PATTERNS: [RegExp, string][] = [
  [/<project>[\\/]\.agent-bundle[\\/]epochs[\\/]\w+/g, "<project>"],
  [/\bfile:\/\/\/[^\s"'`)]*/g, "<path>"],
  [/\b[A-Z]:\\[^\s"'`),:]*/g, "<path>"],
];

export class SafeText {
  readonly withoutSecrets: (text: string) => string;
  readonly #root: RegExp;

  constructor(projectRoot: string, secrets: string[] = []) {
    this.withoutSecrets = secretMasker(secrets, REDACTED);
    this.#root = new RegExp(`(?<![\\w.-])${RegExp.escape(projectRoot)}(?![\\w-]|\\.\\w)`, "g");
  }

  clean(text: string, maxLength: number): string {
    const known = this.withoutSecrets(stripANSI(text)).replace(this.#root, "<project>");
    const guessed = maskSecretShapes(clip(known, maxLength * 2));
    const masked = PATTERNS.reduce((rest, [from, to]) => rest.replace(from, to), guessed);
    const pathless = masked.replace(PATH, (path, top) => (TOP_FOLDERS.has(top) ? "<path>" : path));
    return clip(printable(pathless), maxLength);
  }
}
