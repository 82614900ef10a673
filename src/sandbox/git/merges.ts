// Whether a file is what git makes of versions that the user had, conflicts and all.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runGit } from "./run.ts";

const MAX_TRIES = 400;

const MARKER = /^([<>|])\1{6} .{0,200}$|^={7}$/;

/** A command chooses the text after a marker, and it must not be able to run, or to end a comment or a string. */
const unsafeInLabel = (name: string): RegExp => (/\.(json|md)$/.test(name) ? /`/ : /[`$*"'\\]/);

const linesOf = (content: Buffer): string[] => content.toString("latin1").split(/\r?\n/);

/** The file with every conflict settled for the one side, and for the other. Both say how it was merged. */
function sidesOf(content: Buffer): string {
  const sides: [string[], string[]] = [[], []];
  let part = ">";
  let hasConflict = false;
  for (const line of linesOf(content)) {
    if (MARKER.test(line)) {
      part = line.charAt(0);
      hasConflict ||= part !== "=";
    } else {
      if (part === ">" || part === "<") sides[0].push(line);
      if (part === ">" || part === "=") sides[1].push(line);
    }
  }
  return JSON.stringify([hasConflict, sides.map((side) => side.join("\n")).sort()]);
}

/** Indexes of one side, the base and the other side. The earlier versions are tried first. */
function* triples(count: number): Generator<number[]> {
  for (let last = 1; last < count; last++) {
    for (let a = 0; a <= last; a++) {
      for (let b = a + 1; b <= last; b++) {
        for (let base = 0; base <= last; base++) {
          if (base !== a && base !== b && (b === last || base === last)) yield [a, base, b];
        }
      }
    }
  }
}

export async function isMergeOf(name: string, content: Buffer, known: Buffer[]): Promise<boolean> {
  // Two sides that each add the file have an empty base.
  const versions = [Buffer.alloc(0), ...known];
  const lines = versions.map((version) => new Set(linesOf(version)));
  const { markers = [], wanted = [] } = Object.groupBy(linesOf(content), (line) =>
    MARKER.test(line) ? "markers" : "wanted",
  );
  if (markers.some((line) => unsafeInLabel(name).test(line))) return false;
  if (!wanted.every((line) => lines.some((each) => each.has(line)))) return false;
  const folder = mkdtempSync(join(tmpdir(), "ab-merge-"));
  try {
    for (const [index, version] of versions.entries()) writeFileSync(join(folder, `${index}`), version);
    let tries = 0;
    for (const triple of triples(versions.length)) {
      if (triple[0] === 0 || !wanted.every((line) => triple.some((index) => lines[index]?.has(line))))
        continue;
      if (++tries > MAX_TRIES) break;
      const merged = await runGit(["merge-file", "-p", ...triple.map((index) => join(folder, `${index}`))]);
      if (merged.output.length > 0 && sidesOf(merged.output) === sidesOf(content)) return true;
    }
    return false;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
