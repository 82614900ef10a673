// Markdown from a bundle, a model or a tool. HTML in it stays text, and nothing that it names is fetched.
import { memo, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";
import { Boundary } from "../boundary.tsx";
import { reachableIfScrolling } from "../screen.ts";
import { asWritten } from "./as-written.ts";
import { splitBlocks } from "./blocks.ts";
import { Code } from "./code.tsx";

/** Parsing more at once would freeze the page, so a piece that cannot be cut smaller is shown as it was written. */
const MAX_PARSED_CHARACTERS = 200_000;

/** A piece that is being written is parsed whole each time, so the longer it gets the less often that is done. */
const CHARACTERS_PER_MS_OF_REST = 50;

// One tilde is a range or "about" far more often than it strikes out.
const PLUGINS: Options["remarkPlugins"] = [[remarkGfm, { singleTilde: false }], asWritten];
const REPLY_PLUGINS = [...PLUGINS, remarkBreaks];

/** Any other address would be resolved against this server, so it is left as text. */
export function OutsideLink({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: OutsideLink,
  img: ({ src, alt }) => <OutsideLink href={String(src)}>[image{alt && `: ${alt}`}]</OutsideLink>,
  input: ({ checked }) => <input type="checkbox" aria-label="Done" checked={checked} disabled />,
  ul: ({ children }) => <ul dir="auto">{children}</ul>,
  ol: ({ children, start, style }) => (
    <ol dir="auto" start={start} style={style}>
      {children}
    </ol>
  ),
  blockquote: ({ children }) => <blockquote dir="auto">{children}</blockquote>,
  table: ({ children }) => (
    <div className="table" dir="auto" ref={reachableIfScrolling}>
      <table>{children}</table>
    </div>
  ),
  pre({ node }) {
    const [code] = node?.children ?? [];
    if (code?.type !== "element") return null;
    const [text] = code.children;
    const language = /language-([^,]+)/.exec(String(code.properties.className))?.[1];
    return <Code text={text?.type === "text" ? text.value.trimEnd() : ""} language={language ?? ""} />;
  },
};

interface MarkdownProps {
  text: string;
  /** In a chat a line break is meant, where a file's lines are only wrapped. */
  isReply?: boolean;
}

const Parsed = memo(function Parsed({ text, isReply }: MarkdownProps): ReactNode {
  const plain = <Code text={text} />;
  if (text.length > MAX_PARSED_CHARACTERS) return plain;
  return (
    <Boundary fallback={plain}>
      <ReactMarkdown remarkPlugins={isReply ? REPLY_PLUGINS : PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    </Boundary>
  );
});

const Piece = memo(function Piece({ text, isReply }: MarkdownProps): ReactNode {
  const [settled, setSettled] = useState(text);
  const parsedAt = useRef(0);
  useEffect(() => {
    const due = parsedAt.current + text.length / CHARACTERS_PER_MS_OF_REST;
    const timer = setTimeout(() => {
      parsedAt.current = performance.now();
      setSettled(text);
    }, due - performance.now());
    return () => clearTimeout(timer);
  }, [text]);
  return <Parsed text={settled} isReply={isReply} />;
});

export const Markdown = memo(function Markdown({ text, isReply }: MarkdownProps): ReactNode {
  const pieces = useMemo(() => splitBlocks(text), [text]);
  return (
    <div className="markdown">
      {pieces.map((piece, place) => (
        <Piece key={place} text={piece} isReply={isReply} />
      ))}
    </div>
  );
});
