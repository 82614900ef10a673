import type { Diagnostic } from "../../wire/diagnostic.ts";
import { clip } from "../../wire/text.ts";

/** Every kind of diagnostic. A code keeps its meaning for good, and docs/reference/diagnostics.md explains each. */
export const CODES = {
  "unreadable-file": ["AB1001", "error"],
  "wrong-file-type": ["AB1002", "error"],
  "over-limit": ["AB1003", "error"],
  "not-utf8": ["AB1004", "error"],
  "misnamed-file": ["AB1005", "warning"],
  "shadowed-file": ["AB1006", "warning"],
  "outward-symlink": ["AB1007", "warning"],
  "skipped-symlink": ["AB1008", "warning"],
  "unopenable-bundle": ["AB1009", "error"],
  "manifest-not-found": ["AB1010", "error"],
  "syntax-error": ["AB1011", "error"],
  "invalid-value": ["AB1012", "error"],
  "unknown-key": ["AB1013", "warning"],
  "unknown-restriction": ["AB1014", "error"],
  "duplicate-key": ["AB1015", "error"],
  "suspect-value": ["AB1016", "warning"],
  "malformed-rule": ["AB1020", "error"],
  "unknown-tool": ["AB1021", "warning"],
  "text-outside-section": ["AB1030", "warning"],
  "empty-section": ["AB1031", "warning"],
  "repeated-section": ["AB1032", "warning"],
  "unclosed-fence": ["AB1033", "warning"],
  "loose-yaml": ["AB1040", "warning"],
  "missing-field": ["AB1041", "warning"],
  "off-spec-skill": ["AB1042", "warning"],
  "duplicate-skill": ["AB1043", "warning"],
  "dangling-link": ["AB1044", "warning"],
  "incomplete-server": ["AB1050", "warning"],
  "unknown-transport": ["AB1051", "warning"],
  "mislabelled-server": ["AB1052", "warning"],
  "duplicate-name": ["AB1053", "error"],
  "written-secret": ["AB1054", "warning"],
  "suspect-variable": ["AB1055", "warning"],
  "dot-argument": ["AB1056", "warning"],
  "stdio-in-hosted": ["AB1057", "warning"],
  "code-in-hosted": ["AB1060", "error"],
  "invalid-name": ["AB1061", "error"],
  "no-default-export": ["AB1062", "error"],
  "misnamed-hook": ["AB1063", "error"],
  "unused-file": ["AB1064", "warning"],
  "unsearchable-document": ["AB1065", "warning"],
  "not-carried-over": ["AB1066", "warning"],
  "unrunnable-guard": ["AB1067", "error"],
  "probe-failed": ["AB1070", "error"],
  "probe-warning": ["AB1071", "warning"],
} as const satisfies Record<string, [string, Diagnostic["severity"]]>;

export type Kind = keyof typeof CODES;

export type Place = Pick<Diagnostic, "file" | "line" | "column">;

/** Messages quote the bundle, whose keys and names can be of any length. */
const MAX_TEXT = 2000;

export function diagnostic(kind: Kind, place: Place, message: string, hint?: string): Diagnostic {
  const [code, severity] = CODES[kind];
  return {
    code,
    severity,
    message: clip(message, MAX_TEXT),
    ...place,
    ...(hint && { hint: clip(hint, MAX_TEXT) }),
  };
}

export const isError = ({ severity }: Diagnostic): boolean => severity === "error";

/** Turns offsets in `text` into places. Each look-up goes on from the last, so ask in rising order. */
export function locator(file: string, text: string): (offset: number) => Place {
  let line = 1;
  let start = 0;
  let end = text.indexOf("\n");
  return (offset) => {
    while (end >= 0 && end < offset) {
      line++;
      start = end + 1;
      end = text.indexOf("\n", start);
    }
    return { file, line, column: offset - start + 1 };
  };
}
