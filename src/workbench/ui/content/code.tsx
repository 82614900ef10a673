import { lazy, type ReactNode, Suspense, useMemo, useState } from "react";
import { printable } from "../../../wire/text.ts";
import { Boundary } from "../boundary.tsx";
import { Button } from "../controls/button.tsx";
import { formatCount, formatJson } from "../format.ts";
import { reachableIfScrolling } from "../screen.ts";

/** A browser takes seconds to lay out megabytes, so the rest waits for a click. */
const SHOWN_CHARACTERS = 20_000;

const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

const Highlighted = lazy(async () => ({ default: (await import("./highlight.tsx")).Highlighted }));

interface CodeProps {
  text: string;
  /** Gives it a heading, even if empty, and colours if the language is a common one. */
  language?: string;
  paint?(text: string): ReactNode;
}

export function Code({
  text,
  language,
  paint = (shown) => highlight(shown, language),
}: CodeProps): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : text.length - SHOWN_CHARACTERS;
  const shown = printable(hidden > 0 ? text.slice(0, SHOWN_CHARACTERS) : text);
  return (
    <div className="code">
      {language !== undefined && <div className="language clipped">{language || "text"}</div>}
      <pre ref={reachableIfScrolling}>{isWhole ? shown : paint(shown)}</pre>
      {hidden > 0 && (
        <Button onClick={() => setWhole(true)}>Show {formatCount(hidden, "more character")}</Button>
      )}
      <CopyButton text={text} />
    </div>
  );
}

function highlight(text: string, language?: string): ReactNode {
  if (!language) return text;
  return (
    <Boundary fallback={text}>
      <Suspense fallback={text}>
        <Highlighted text={text} language={language.toLowerCase()} />
      </Suspense>
    </Boundary>
  );
}

export function Json({ value }: { value: unknown }): ReactNode {
  const text = useMemo(() => formatJson(value), [value]);
  return <Code text={text} paint={paintJson} />;
}

function kindOf(token: string): string {
  if (token.endsWith(":")) return "key";
  return token.startsWith('"') ? "string" : "literal";
}

function paintJson(text: string): ReactNode {
  // Splitting on a group puts the tokens at the odd places.
  return text.split(JSON_TOKEN).map((piece, place) => {
    if (place % 2 === 0) return piece;
    return (
      <span key={place} className={`json-${kindOf(piece)}`}>
        {piece}
      </span>
    );
  });
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  // A page on plain HTTP has no clipboard, unless it is on loopback.
  if (!navigator.clipboard) return null;
  return (
    <Button
      look="quiet"
      icon={isCopied ? "check" : "copy"}
      label={label}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
      onBlur={() => setCopied(false)}
    />
  );
}
