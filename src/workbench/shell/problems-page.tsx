import { type ReactNode, use, useState } from "react";
import type { FramedDiagnostic } from "../../wire/dev/project.ts";
import { printable } from "../../wire/text.ts";
import { post } from "../client/api.ts";
import { ProjectContext } from "../client/project.ts";
import { Button } from "../ui/controls/button.tsx";
import { formatCount } from "../ui/format.ts";
import { Badge, Empty, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";

const PAGE_OF_PROBLEMS = 100;

export function ProblemsPage(): ReactNode {
  const diagnostics = use(ProjectContext).status?.source.diagnostics ?? [];
  const { error: errors = [], warning: warnings = [] } = Object.groupBy(diagnostics, (it) => it.severity);
  const [shown, setShown] = useState(PAGE_OF_PROBLEMS);
  const rebuild = useAction();
  return (
    <>
      <header className="bar">
        <h1>Problems</h1>
        <span className="grow muted">
          {formatCount(errors.length, "error")}, {formatCount(warnings.length, "warning")}
        </span>
        <Button icon="restart" onClick={() => rebuild.run(() => post("/api/project/rebuild"))}>
          Rebuild
        </Button>
      </header>
      <Notice>{rebuild.error}</Notice>
      {diagnostics.length === 0 ? (
        <Empty icon="check" title="No problems">
          <p>The folder is checked each time you save a file in it.</p>
        </Empty>
      ) : (
        <div className="scroll">
          <div className="reading">
            {[...errors, ...warnings].slice(0, shown).map((diagnostic, place) => (
              <Problem key={place} {...diagnostic} />
            ))}
            {diagnostics.length > shown && (
              <Button onClick={() => setShown(shown + PAGE_OF_PROBLEMS)}>Show more</Button>
            )}
          </div>
        </div>
      )}
    </>
  );
}

function Problem({ severity, code, message, file, line, column, hint, frame }: FramedDiagnostic): ReactNode {
  const tone = severity === "error" ? "bad" : "warn";
  return (
    <article className={`problem stack ${tone}`}>
      <header className="row">
        <Badge tone={tone}>{severity}</Badge>
        <h2 className="grow">{printable(message)}</h2>
        <code className="muted">{code}</code>
      </header>
      <figure className="diff">
        <figcaption className="mono">{printable([file, line, column].filter(Boolean).join(":"))}</figcaption>
        {frame && (
          <pre>
            {frame.lines.map((text, offset) => {
              const number = frame.firstLine + offset;
              return (
                <FrameLine
                  key={number}
                  number={number}
                  text={text}
                  column={number === line ? (column ?? 1) : 0}
                />
              );
            })}
          </pre>
        )}
      </figure>
      {hint && <p className="muted">{printable(hint)}</p>}
    </article>
  );
}

/** `column` is 0 on the lines around the one at fault. */
function FrameLine({ number, text, column }: { number: number; text: string; column: number }): ReactNode {
  const start = column > 0 ? column - 1 : text.length;
  return (
    <span data-margin={number} className={column > 0 ? "faulty" : undefined}>
      {printable(text.slice(0, start))}
      {column > 0 && <mark>{printable(text.slice(start))}</mark>}
    </span>
  );
}
