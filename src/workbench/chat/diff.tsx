import { structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import type { FileChange } from "../../wire/events.ts";
import { printable } from "../../wire/text.ts";
import { Code } from "../ui/content/code.tsx";
import { reachableIfScrolling } from "../ui/screen.ts";
import { Notice } from "../ui/status.tsx";

/** A diff of more changed lines than this is slow to find, and nobody would read it. */
const MAX_EDITS = 2000;

const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

function diffLines({ path, before = "", after }: FileChange): string[] | undefined {
  const patch = structuredPatch(path, path, before, after, "", "", { context: 3, maxEditLength: MAX_EDITS });
  return patch?.hunks.flatMap(({ newStart, lines }) => [`@line ${newStart}`, ...lines]);
}

export function Diff({ change }: { change: FileChange }): ReactNode {
  const lines = useMemo(() => diffLines(change), [change]);
  if (!lines) {
    return (
      <>
        <Notice tone="warn">Too much changes for a diff. This is all of {printable(change.path)}:</Notice>
        <Code text={change.after} />
      </>
    );
  }
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <figure className="diff">
      <figcaption className="row">
        <code className="grow">{printable(change.path)}</code>
        {change.before === undefined && <span className="muted">new file</span>}
        <span className="toned ok">+{count("+")}</span>
        <span className="toned bad">−{count("-")}</span>
      </figcaption>
      <pre ref={reachableIfScrolling}>
        {lines.map((line, place) => (
          <span key={place} className={LINE_KINDS[line.charAt(0)]} data-margin={line.charAt(0)}>
            {printable(line.slice(1).replace(/\r$/, ""))}
          </span>
        ))}
      </pre>
    </figure>
  );
}
