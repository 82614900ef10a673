import { type ReactNode, useMemo, useState } from "react";
import { printable } from "../../../wire/text.ts";
import { Button } from "../button.tsx";
import { formatCount, formatJson } from "../format.ts";

/** A browser takes seconds to lay out megabytes, so the rest waits for a click. */
const SHOWN_CHARACTERS = 20_000;

const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

interface CodeProps {
  text: string;
  paint?(text: string): ReactNode;
}

export function Code({ text, paint }: CodeProps): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : text.length - SHOWN_CHARACTERS;
  const shown = printable(hidden > 0 ? text.slice(0, SHOWN_CHARACTERS) : text);
  return (
    <div className="code">
      <pre>{paint && !isWhole ? paint(shown) : shown}</pre>
      {hidden > 0 && (
        <Button onClick={() => setWhole(true)}>Show {formatCount(hidden, "more character")}</Button>
      )}
      <CopyButton text={text} />
    </div>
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

function CopyButton({ text }: { text: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  // A page on plain HTTP has no clipboard, unless it is on loopback.
  if (!navigator.clipboard) return null;
  return (
    <Button
      look="quiet"
      icon={isCopied ? "check" : "copy"}
      label="Copy"
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
      onBlur={() => setCopied(false)}
    />
  );
}
