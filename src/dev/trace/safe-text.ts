// The trace and the logs end up in screenshots and bug reports, so text is made safe before it is kept.

import { stripANSI } from "bun";
import { SECRET_NAME, secretMasker } from "../../system/secrets.ts";
import { clip, printable } from "../../wire/text.ts";

const MASK = "[redacted]";

const PATTERNS: [RegExp, string][] = [
  [/\b(Bearer|Basic) +[\w.~+/=-]{8,}/g, `$1 ${MASK}`],
  [/\b(?:sk-|ghp_|gho_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{12,}/g, MASK],
  [new RegExp(`(${SECRET_NAME}["']? ?[=:] ?["']?)(?!Bearer |Basic )[^\\s"'&,;]{6,}`, "gi"), `$1${MASK}`],
  [/(:\/\/)[^\s/@]{1,256}@/g, `$1${MASK}@`],
  [/<project>[\\/]\.agent-bundle[\\/]epochs[\\/]\w+/g, "<project>"],
  [/\bfile:\/\/\/[^\s"'`)]*/g, "<path>"],
  [/(?<![\p{L}\p{N}_/.>~*-])\/[^\s/"'`<>]+\/[^\s"'`),:]*/gu, "<path>"],
  [/\b[A-Z]:\\[^\s"'`),:]*/g, "<path>"],
];

export class SafeText {
  readonly withoutSecrets: (text: string) => string;
  readonly #root: RegExp;

  constructor(projectRoot: string, secrets: string[] = []) {
    this.withoutSecrets = secretMasker(secrets, MASK);
    this.#root = new RegExp(`(?<![\\w.-])${RegExp.escape(projectRoot)}(?![\\w-]|\\.\\w)`, "g");
  }

  clean(text: string, maxLength: number): string {
    const known = this.withoutSecrets(stripANSI(text)).replace(this.#root, "<project>");
    const masked = PATTERNS.reduce((rest, [from, to]) => rest.replace(from, to), clip(known, maxLength * 2));
    return clip(printable(masked), maxLength);
  }
}
